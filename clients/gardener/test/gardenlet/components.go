package gardenlet

import (
	"fmt"
	"strings"
	"time"

	"github.com/Masterminds/semver/v3"
	"github.com/gardener/gardener/imagevector"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"github.com/gardener/gardener/pkg/component/extensions/extension"
	"github.com/gardener/gardener/pkg/component/extensions/operatingsystemconfig"
	"github.com/gardener/gardener/pkg/component/extensions/worker"
	imagevectorutils "github.com/gardener/gardener/pkg/utils/imagevector"
	fakesecretsmanager "github.com/gardener/gardener/pkg/utils/secrets/manager/fake"
	"github.com/go-logr/logr"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/bootstore/bootstore/test/rig"
)

// extensionSevereThreshold is how long an Extension may report an error before the flow fails.
const extensionSevereThreshold = 3 * time.Second

// The components keep state for one flow, so each flow makes them anew, as gardenlet does.

func (s *Shoot) extensionComponent() extension.Interface {
	values := &extension.Values{Namespace: s.Namespace, Extensions: map[string]extension.Extension{}}
	for _, wanted := range s.Object.Spec.Extensions {
		spec := extensionsv1alpha1.DefaultSpec{Type: wanted.Type, ProviderConfig: wanted.ProviderConfig}
		values.Extensions[wanted.Type] = extension.Extension{
			Extension: extensionsv1alpha1.Extension{
				ObjectMeta: metav1.ObjectMeta{Namespace: s.Namespace, Name: wanted.Type},
				Spec:       extensionsv1alpha1.ExtensionSpec{DefaultSpec: spec},
			},
			Timeout: rig.Patience,
		}
	}
	return extension.New(logr.Discard(), s.Seed.Client, values, pollInterval, extensionSevereThreshold, rig.Patience)
}

func (s *Shoot) operatingSystemComponent() operatingsystemconfig.Interface {
	images, err := imagevectorutils.FindImages(imagevector.Containers(), []string{
		imagevector.ContainerImageNamePauseContainer,
		imagevector.ContainerImageNameGardenerNodeAgent,
	})
	require.NoError(s.t, err)
	images[imagevector.ContainerImageNameGardenerNodeAgent].WithOptionalTag(fmt.Sprintf("v1.155.%d", s.gardenletRelease))
	values := &operatingsystemconfig.Values{
		Namespace:         s.Namespace,
		KubernetesVersion: semver.MustParse(s.Object.Spec.Kubernetes.Version),
		Workers:           s.Object.Spec.Provider.Workers,
		InitValues:        operatingsystemconfig.InitValues{APIServerURL: "https://api.example.com"},
		OriginalValues: operatingsystemconfig.OriginalValues{
			CABundle:               strings.Join(s.authorities, ""),
			ClusterDNSAddresses:    []string{"10.3.0.10"},
			ClusterDomain:          gardencorev1beta1.DefaultDomain,
			Images:                 images,
			MachineTypes:           cloudProfile.Spec.MachineTypes,
			NodeMonitorGracePeriod: metav1.Duration{Duration: 40 * time.Second},
			PrimaryIPFamily:        gardencorev1beta1.IPFamilyIPv4,
		},
	}
	if s.Object.Status.Credentials != nil {
		values.CredentialsRotationStatus = s.Object.Status.Credentials.Rotation
	}
	secrets := fakesecretsmanager.New(s.Seed.Client, s.Namespace)
	return operatingsystemconfig.New(logr.Discard(), s.Seed.Client, secrets, values, pollInterval, rig.Patience, rig.Patience)
}

func (s *Shoot) workerComponent() worker.Interface {
	values := &worker.Values{
		Namespace:         s.Namespace,
		Name:              s.WorkerName,
		Type:              s.Object.Spec.Provider.Type,
		Region:            s.Object.Spec.Region,
		Workers:           s.Object.Spec.Provider.Workers,
		KubernetesVersion: semver.MustParse(s.Object.Spec.Kubernetes.Version),
		MachineTypes:      cloudProfile.Spec.MachineTypes,
	}
	return worker.New(logr.Discard(), s.Seed.Client, values, pollInterval, rig.Patience, rig.Patience)
}
