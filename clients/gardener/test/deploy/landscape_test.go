//go:build integration

package deploy_test

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	resourcemanagerv1alpha1 "github.com/gardener/gardener/pkg/apis/config/resourcemanager/v1alpha1"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	operatorv1alpha1 "github.com/gardener/gardener/pkg/apis/operator/v1alpha1"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	"github.com/gardener/gardener/pkg/chartrenderer"
	"github.com/gardener/gardener/pkg/client/kubernetes"
	fakekubernetes "github.com/gardener/gardener/pkg/client/kubernetes/fake"
	"github.com/gardener/gardener/pkg/gardenlet/controller/controllerinstallation/controllerinstallation"
	"github.com/gardener/gardener/pkg/resourcemanager/controller/managedresource"
	"github.com/gardener/gardener/pkg/resourcemanager/predicate"
	"github.com/gardener/gardener/pkg/utils"
	operatorutils "github.com/gardener/gardener/pkg/utils/gardener/operator"
	"github.com/gardener/gardener/pkg/utils/kubernetes/health"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	fakeclient "sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/yaml"

	"github.com/bootstore/bootstore/clients/gardener/test/seed"
	"github.com/bootstore/bootstore/test/rig"
)

// installCRDs installs the CRDs of the chart's objects and of the registration, from Gardener's Go module.
func installCRDs(t *testing.T, kube *seed.Seed) {
	list := rig.Command{Args: []string{"go", "list", "-m", "-f", "{{.Dir}}", "github.com/gardener/gardener"}}
	module := strings.TrimSpace(list.Output(t))
	kinds := []string{
		"Extension", "ManagedResource", "VerticalPodAutoscaler", "ServiceMonitor", "PrometheusRule",
		"Gateway", "VirtualService", "DestinationRule",
	}
	var crds []*apiextensionsv1.CustomResourceDefinition
	for _, file := range []string{
		"example/operator/10-crd-operator.gardener.cloud_extensions.yaml",
		"example/seed-crds/10-crd-extensions.gardener.cloud_extensions.yaml",
		"example/seed-crds/10-crd-resources.gardener.cloud_managedresources.yaml",
		"example/seed-crds/10-crd-autoscaling.k8s.io_verticalpodautoscalers.yaml",
		"example/seed-crds/10-crd-monitoring.coreos.com_servicemonitors.yaml",
		"example/seed-crds/10-crd-monitoring.coreos.com_prometheusrules.yaml",
		"pkg/component/networking/istio/charts/istio/istio-crds/crd-all.gen.yaml",
	} {
		for document := range strings.SplitSeq(rig.ReadFile(t, filepath.Join(module, file)), "\n---\n") {
			// Parsing Istio's other CRDs would take seconds under the race detector.
			isWanted := func(kind string) bool { return strings.Contains(document, "\n    kind: "+kind+"\n") }
			if slices.ContainsFunc(kinds, isWanted) {
				crd := &apiextensionsv1.CustomResourceDefinition{}
				require.NoError(t, yaml.Unmarshal([]byte(document), crd))
				crds = append(crds, crd)
			}
		}
	}
	kube.Install(crds...)
}

func extensionManifest(t *testing.T) string {
	return rig.ReadFile(t, rig.Path("deploy", "extension.yaml"))
}

// readExtension returns the manifest, with further values merged into its own.
func readExtension(t *testing.T, values string) *operatorv1alpha1.Extension {
	extension := &operatorv1alpha1.Extension{}
	require.NoError(t, yaml.UnmarshalStrict([]byte(extensionManifest(t)), extension))
	deployment := extension.Spec.Deployment.ExtensionDeployment
	var own, further map[string]any
	require.NoError(t, json.Unmarshal(deployment.Values.Raw, &own))
	require.NoError(t, yaml.Unmarshal([]byte(values), &further))
	merged, err := json.Marshal(utils.MergeMaps(own, further))
	require.NoError(t, err)
	deployment.Values.Raw = merged
	return extension
}

// packageChart returns the archive that a user would push.
func packageChart(t *testing.T) []byte {
	dir := t.TempDir()
	args := []string{rig.Tool(t, "helm"), "package", rig.Path("deploy", "helm", "bootstore"), "--destination", dir}
	rig.Command{Args: args}.Output(t)
	ref := *readExtension(t, "").Spec.Deployment.ExtensionDeployment.Helm.OCIRepository.Ref
	_, version, _ := strings.Cut(ref, ":")
	archive, err := os.ReadFile(filepath.Join(dir, "bootstore-"+version+".tgz"))
	require.NoError(t, err, "the manifest must name the chart's version")
	return archive
}

// landscape runs the code by which gardenlet and gardener-resource-manager install an extension, one step at a time.
// The seed is a real API server, and the garden cluster is in memory.
type landscape struct {
	*seed.Seed
	t               *testing.T
	client          client.Client
	garden          client.Client
	gardenlet       *controllerinstallation.Reconciler
	resourceManager *managedresource.Reconciler
	archive         []byte
	installation    *gardencorev1beta1.ControllerInstallation
}

const (
	seedName      = "seed-1"
	ingressDomain = "ingress.seed-1.example.com"
)

func newLandscape(t *testing.T) *landscape {
	l := &landscape{Seed: seed.Start(t, seed.RefOnly), t: t, archive: packageChart(t)}
	installCRDs(t, l.Seed)
	var err error
	l.client, err = client.New(l.Config, client.Options{Scheme: kubernetes.SeedScheme})
	require.NoError(t, err)
	require.NoError(t, l.client.Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "garden"}}))

	l.garden = fakeclient.NewClientBuilder().
		WithScheme(kubernetes.GardenScheme).
		WithStatusSubresource(&gardencorev1beta1.ControllerInstallation{}).
		WithObjects(&gardencorev1beta1.Seed{
			ObjectMeta: metav1.ObjectMeta{Name: seedName},
			Spec: gardencorev1beta1.SeedSpec{
				Ingress:  &gardencorev1beta1.Ingress{Domain: ingressDomain},
				Settings: &gardencorev1beta1.SeedSettings{Scheduling: &gardencorev1beta1.SeedSettingScheduling{}},
			},
			Status: gardencorev1beta1.SeedStatus{ClusterIdentity: new(seedName)},
		}).
		Build()
	renderer, err := chartrenderer.NewForConfig(l.Config)
	require.NoError(t, err)
	l.gardenlet = &controllerinstallation.Reconciler{
		GardenClient:    l.garden,
		SeedClientSet:   fakekubernetes.NewClientSetBuilder().WithClient(l.client).WithChartRenderer(renderer).Build(),
		Clock:           clock.RealClock{},
		Identity:        &gardencorev1beta1.Gardener{Version: "v1.155.2"},
		GardenNamespace: "garden",
	}
	l.resourceManager = &managedresource.Reconciler{
		SourceClient:                  l.client,
		TargetClient:                  l.client,
		TargetScheme:                  l.client.Scheme(),
		TargetRESTMapper:              l.client.RESTMapper(),
		Clock:                         clock.RealClock{},
		ClassFilter:                   predicate.NewClassFilter("seed"),
		RequeueAfterOnDeletionPending: new(time.Second),
		Config: resourcemanagerv1alpha1.ManagedResourceControllerConfig{
			SyncPeriod:          &metav1.Duration{Duration: time.Minute},
			ManagedByLabelValue: new("gardener"),
		},
	}
	return l
}

// register puts into the garden what the operator makes of the manifest, and a ControllerInstallation of this name.
func (l *landscape) register(name, values string) {
	l.setValues(values)
	l.installation = &gardencorev1beta1.ControllerInstallation{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec: gardencorev1beta1.ControllerInstallationSpec{
			RegistrationRef: corev1.ObjectReference{Name: "bootstore"},
			DeploymentRef:   &corev1.ObjectReference{Name: "bootstore"},
			SeedRef:         &corev1.ObjectReference{Name: seedName},
		},
	}
	require.NoError(l.t, l.garden.Create(l.t.Context(), l.installation))
}

func (l *landscape) setValues(values string) {
	registration, deployment := operatorutils.ControllerRegistrationForExtension(readExtension(l.t, values))
	deployment.Helm.RawChart = l.archive // In place of a registry.
	for _, object := range []client.Object{registration, deployment} {
		require.NoError(l.t, client.IgnoreNotFound(l.garden.Delete(l.t.Context(), object)))
		require.NoError(l.t, l.garden.Create(l.t.Context(), object))
	}
}

func (l *landscape) runGardenlet() error {
	request := reconcile.Request{NamespacedName: client.ObjectKeyFromObject(l.installation)}
	_, err := l.gardenlet.Reconcile(l.t.Context(), request)
	return err
}

func (l *landscape) managedResourceKey() types.NamespacedName {
	return types.NamespacedName{Namespace: "garden", Name: l.installation.Name}
}

func (l *landscape) runResourceManager() error {
	_, err := l.resourceManager.Reconcile(l.t.Context(), reconcile.Request{NamespacedName: l.managedResourceKey()})
	return err
}

// render runs gardenlet, and returns the objects that it hands to the resource manager.
func (l *landscape) render() seed.Chart {
	require.NoError(l.t, l.runGardenlet())
	var resource resourcesv1alpha1.ManagedResource
	require.NoError(l.t, l.client.Get(l.t.Context(), l.managedResourceKey(), &resource))
	secret, err := l.Kube.CoreV1().Secrets("garden").Get(l.t.Context(), resource.Spec.SecretRefs[0].Name, metav1.GetOptions{})
	require.NoError(l.t, err)
	chart := seed.Chart{}
	for _, file := range secret.Data {
		maps.Copy(chart, seed.ParseChart(l.t, string(file)))
	}
	return chart
}

// install renders the chart, and has the resource manager apply it.
func (l *landscape) install() seed.Chart {
	chart := l.render()
	// A run that has deleted an old object applies nothing. The next one does.
	rig.Eventually(l.t, func(t *assert.CollectT) {
		require.NoError(t, l.runResourceManager())
		var resource resourcesv1alpha1.ManagedResource
		require.NoError(t, l.client.Get(l.t.Context(), l.managedResourceKey(), &resource))
		require.NoError(t, health.CheckManagedResourceApplied(&resource))
	})
	return chart
}

// unregister removes the installation, until gardenlet has asked for the deletion of its namespace.
func (l *landscape) unregister() {
	ctx := l.t.Context()
	require.NoError(l.t, l.garden.Delete(ctx, l.installation))
	require.NoError(l.t, l.runGardenlet())
	rig.Eventually(l.t, func(t *assert.CollectT) {
		require.NoError(t, l.runResourceManager())
		// The API server runs without the garbage collector that would end a foreground deletion.
		var deployments appsv1.DeploymentList
		require.NoError(t, l.client.List(ctx, &deployments))
		for _, deployment := range deployments.Items {
			deployment.Finalizers = nil
			require.NoError(t, l.client.Update(ctx, &deployment))
		}
		err := l.client.Get(ctx, l.managedResourceKey(), &resourcesv1alpha1.ManagedResource{})
		require.True(t, apierrors.IsNotFound(err), "the ManagedResource is still there")
	})
	require.NoError(l.t, l.runGardenlet())
	require.True(l.t, l.isDeleted("extension-"+l.installation.Name))
}

func (l *landscape) isDeleted(namespace string) bool {
	object, err := l.Kube.CoreV1().Namespaces().Get(l.t.Context(), namespace, metav1.GetOptions{})
	require.NoError(l.t, err)
	return object.DeletionTimestamp != nil
}

// secrets returns the files of each Secret in bootstore's namespace.
func (l *landscape) secrets() map[string]map[string]string {
	list, err := l.Kube.CoreV1().Secrets(seed.ChartNamespace).List(l.t.Context(), metav1.ListOptions{})
	require.NoError(l.t, err)
	secrets := map[string]map[string]string{}
	for _, secret := range list.Items {
		secrets[secret.Name] = map[string]string{}
		for key, data := range secret.Data {
			secrets[secret.Name][key] = string(data)
		}
	}
	return secrets
}
