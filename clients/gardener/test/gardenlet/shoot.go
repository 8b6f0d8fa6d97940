package gardenlet

import (
	"fmt"
	"testing"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/uuid"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/bootstore/bootstore/clients/gardener/test/seed"
	"github.com/bootstore/bootstore/test/rig"
)

// The pools of a new Shoot.
const (
	// RollingPool replaces its machines when its hash changes. It has two zones.
	RollingPool = "rolling"
	// InPlacePool updates its machines in place.
	InPlacePool = "in-place"
)

// ExtensionType is the type of the Extension by which a Shoot opts in.
const ExtensionType = "bootstore"

// Shoot is a Shoot, and the gardenlet that is responsible for it.
type Shoot struct {
	// ControlPlane is the namespace in Seed. Both change when the Shoot migrates.
	*seed.ControlPlane
	Seed *Seed
	// Object is the Shoot in the garden cluster. A change of its spec takes effect with the next flow.
	Object *gardencorev1beta1.Shoot
	// AfterStep, if set, is called after each step of a flow.
	AfterStep func(step Step)

	t testing.TB
	// gardenletRelease counts the upgrades of gardenlet.
	gardenletRelease int
	// authorities are the PEM certificates that machines trust. There are two during a rotation.
	authorities     []string
	seedAnnotations map[string]string
	// garden only holds the ShootState, so it needs no API server.
	garden client.Client
}

// NewShoot returns a Shoot that has its namespace, but has not been reconciled. It has not opted in.
func (s *Seed) NewShoot(t testing.TB, name string) *Shoot {
	t.Helper()
	inPlace := NewPool(InPlacePool, "a")
	inPlace.UpdateStrategy = new(gardencorev1beta1.AutoInPlaceUpdate)
	shoot := &Shoot{
		t:           t,
		authorities: []string{newAuthority(t)},
		Object: &gardencorev1beta1.Shoot{
			ObjectMeta: metav1.ObjectMeta{
				Namespace:         "garden-dev",
				Name:              name,
				UID:               uuid.NewUUID(),
				CreationTimestamp: metav1.Now(),
			},
			Spec: gardencorev1beta1.ShootSpec{
				Region:     "local",
				SeedName:   new(s.Name),
				Kubernetes: gardencorev1beta1.Kubernetes{Version: "1.33.0"},
				Networking: &gardencorev1beta1.Networking{IPFamilies: []gardencorev1beta1.IPFamily{"IPv4"}},
				Provider: gardencorev1beta1.Provider{
					Type:    "local",
					Workers: []gardencorev1beta1.Worker{NewPool(RollingPool, "a", "b"), inPlace},
				},
			},
			Status: gardencorev1beta1.ShootStatus{TechnicalID: "shoot--dev--" + name},
		},
	}
	shoot.moveTo(s)
	return shoot
}

// NewPool returns a pool that replaces its machines, with one to three of them in each zone.
func NewPool(name string, zones ...string) gardencorev1beta1.Worker {
	return gardencorev1beta1.Worker{
		Name: name,
		Machine: gardencorev1beta1.Machine{
			Type:         "local",
			Image:        &gardencorev1beta1.ShootMachineImage{Name: "local", Version: new("1.0.0")},
			Architecture: new("amd64"),
		},
		CRI:            &gardencorev1beta1.CRI{Name: gardencorev1beta1.CRINameContainerD},
		Zones:          zones,
		Minimum:        int32(len(zones)),
		Maximum:        int32(3 * len(zones)),
		MaxSurge:       new(intstr.FromInt32(1)),
		MaxUnavailable: new(intstr.FromInt32(0)),
	}
}

var cloudProfile = &gardencorev1beta1.CloudProfile{
	ObjectMeta: metav1.ObjectMeta{Name: "local"},
	Spec: gardencorev1beta1.CloudProfileSpec{
		Type: "local",
		MachineTypes: []gardencorev1beta1.MachineType{
			{Name: "local", CPU: resource.MustParse("2"), Memory: resource.MustParse("8Gi")},
		},
		ProviderConfig: &runtime.RawExtension{Raw: []byte(`{
			"apiVersion": "local.provider.extensions.gardener.cloud/v1alpha1", "kind": "CloudProfileConfig",
			"machineImages": [{"name": "local", "versions": [{"version": "1.0.0", "image": "node"}]}]}`)},
	},
}

func newAuthority(t testing.TB) string { return rig.ReadFile(t, rig.NewCertificate(t).CA) }

// Config returns the providerConfig that chooses "copy" or "stub".
func Config(deliver string) string {
	return fmt.Sprintf(`{"apiVersion":"bootstore.extensions.gardener.cloud/v1alpha1","kind":"Config","deliver":%q}`, deliver)
}

// OptIn puts bootstore into the Shoot's spec, with a providerConfig unless that is "".
func (s *Shoot) OptIn(providerConfig string) {
	extension := gardencorev1beta1.Extension{Type: ExtensionType}
	if providerConfig != "" {
		extension.ProviderConfig = &runtime.RawExtension{Raw: []byte(providerConfig)}
	}
	s.Object.Spec.Extensions = []gardencorev1beta1.Extension{extension}
}

// OptOut takes bootstore out of the Shoot's spec.
func (s *Shoot) OptOut() { s.Object.Spec.Extensions = nil }
