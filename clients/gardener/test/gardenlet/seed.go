// Package gardenlet takes Shoots through their life with Gardener's own code, on a real kube-apiserver.
//
// The components of gardenlet, the controllers of provider-local and the seed's validation are real. This package
// supplies only the order of gardenlet's flows, and stand-ins for machine-controller-manager and for Kubernetes'
// namespace controller.
package gardenlet

import (
	"context"
	"net"
	"strconv"
	"testing"
	"time"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"github.com/gardener/gardener/pkg/client/kubernetes"
	"github.com/gardener/gardener/pkg/component/extensions/operatingsystemconfig"
	"github.com/gardener/gardener/pkg/component/extensions/operatingsystemconfig/original/components"
	gardenletfeatures "github.com/gardener/gardener/pkg/gardenlet/features"
	localv1alpha1 "github.com/gardener/gardener/pkg/provider-local/apis/local/v1alpha1"
	localosc "github.com/gardener/gardener/pkg/provider-local/controller/operatingsystemconfig"
	localworker "github.com/gardener/gardener/pkg/provider-local/controller/worker"
	"github.com/gardener/gardener/pkg/resourcemanager/webhook/extensionvalidation"
	gardenerretry "github.com/gardener/gardener/pkg/utils/retry"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/webhook"

	"github.com/bootstore/bootstore/clients/gardener/test/seed"
	"github.com/bootstore/bootstore/test/rig"
)

// pollInterval replaces Gardener's wait intervals of 5 s.
const pollInterval = 100 * time.Millisecond

func init() {
	gardenletfeatures.RegisterFeatureGates()
	untilTimeout := gardenerretry.UntilTimeout
	gardenerretry.UntilTimeout = func(ctx context.Context, _, timeout time.Duration, check gardenerretry.Func) error {
		return untilTimeout(ctx, pollInterval, timeout, check)
	}
	// A pool's second OperatingSystemConfig is for nodes that have booted. None of it is userData, and it is large.
	operatingsystemconfig.OriginalConfigFn = func(components.Context) ([]extensionsv1alpha1.Unit, []extensionsv1alpha1.File, error) {
		return nil, nil, nil
	}
}

// Eventually is rig.Eventually for a check that makes many requests, and so is repeated less often.
func Eventually(t testing.TB, check func(t *assert.CollectT)) {
	t.Helper()
	require.EventuallyWithT(t, check, rig.Patience, 2*pollInterval)
}

// Seed is an API server with provider-local and the seed's validation.
type Seed struct {
	*seed.Seed
	Name   string
	Client client.Client

	// hasExtensions says whether the seed has the Extension CRD.
	hasExtensions bool
	providerRuns  *activeRuns
}

// StartSeed starts a seed with seed.Current or seed.CurrentWithoutExtensions.
func StartSeed(t testing.TB, name string, schema seed.Schema) *Seed {
	t.Helper()
	s := &Seed{Seed: seed.Start(t, schema), Name: name, providerRuns: &activeRuns{}}
	certificate := rig.NewCertificate(t)
	address := rig.Address(t)
	mgr := s.newManager(t, address, certificate)
	s.Client = mgr.GetClient()
	_, err := mgr.GetRESTMapper().KindFor(seed.Resource("extensions"))
	s.hasExtensions = err == nil

	ctx := t.Context()
	workerOptions := localworker.AddOptions{Controller: controller.Options{NewQueue: s.providerRuns.newQueue}}
	require.NoError(t, localworker.AddToManagerWithOptions(ctx, mgr, workerOptions))
	require.NoError(t, localosc.AddToManager(ctx, mgr))
	require.NoError(t, extensionvalidation.AddToManager(mgr))
	require.NoError(t, addMachineController(mgr))
	stopped := make(chan error, 1)
	go func() { stopped <- mgr.Start(ctx) }()
	t.Cleanup(func() { assert.NoError(t, <-stopped) })

	s.registerValidation(t, "https://"+address, certificate)
	return s
}

func (s *Seed) newManager(t testing.TB, webhookAddress string, certificate *rig.Certificate) manager.Manager {
	scheme := runtime.NewScheme()
	require.NoError(t, kubernetes.AddSeedSchemeToScheme(scheme))
	require.NoError(t, localv1alpha1.AddToScheme(scheme))
	host, portText, err := net.SplitHostPort(webhookAddress)
	require.NoError(t, err)
	port, err := strconv.Atoi(portText)
	require.NoError(t, err)
	mgr, err := manager.New(s.Config, manager.Options{
		Scheme:        scheme,
		Metrics:       metricsserver.Options{BindAddress: "0"},
		WebhookServer: webhook.NewServer(webhook.Options{Host: host, Port: port, CertDir: certificate.Dir}),
		Controller:    config.Controller{SkipNameValidation: new(true), MaxConcurrentReconciles: 50},
		// The flows here run far faster than a real seed's, so they would outrun a cache.
		NewClient: func(restConfig *rest.Config, options client.Options) (client.Client, error) {
			options.Cache = nil
			return client.New(restConfig, options)
		},
	})
	require.NoError(t, err)
	return mgr
}

// registerValidation returns once the API server calls gardener-resource-manager's validation.
func (s *Seed) registerValidation(t testing.TB, url string, certificate *rig.Certificate) {
	configuration := &admissionregistrationv1.ValidatingWebhookConfiguration{
		ObjectMeta: metav1.ObjectMeta{Name: "gardener-resource-manager"},
	}
	for resource, path := range map[string]string{
		"extensions":             extensionvalidation.WebhookPathExtension,
		"operatingsystemconfigs": extensionvalidation.WebhookPathOperatingSystemConfig,
		"workers":                extensionvalidation.WebhookPathWorker,
	} {
		configuration.Webhooks = append(configuration.Webhooks, admissionregistrationv1.ValidatingWebhook{
			Name: resource + ".validation.gardener.cloud",
			ClientConfig: admissionregistrationv1.WebhookClientConfig{
				URL:      new(url + path),
				CABundle: []byte(rig.ReadFile(t, certificate.CA)),
			},
			Rules: []admissionregistrationv1.RuleWithOperations{{
				Operations: []admissionregistrationv1.OperationType{"CREATE", "UPDATE"},
				Rule: admissionregistrationv1.Rule{
					APIGroups:   []string{extensionsv1alpha1.SchemeGroupVersion.Group},
					APIVersions: []string{extensionsv1alpha1.SchemeGroupVersion.Version},
					Resources:   []string{resource},
				},
			}},
			SideEffects:             new(admissionregistrationv1.SideEffectClassNone),
			AdmissionReviewVersions: []string{"v1"},
			TimeoutSeconds:          new(int32(30)),
		})
	}
	require.NoError(t, s.Client.Create(t.Context(), configuration))
	Eventually(t, func(c *assert.CollectT) {
		invalid := &extensionsv1alpha1.Worker{
			ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "without-a-type"},
			Spec:       extensionsv1alpha1.WorkerSpec{Pools: []extensionsv1alpha1.WorkerPool{}},
		}
		assert.ErrorContains(c, s.Client.Create(t.Context(), invalid, client.DryRunAll), "denied the request")
	})
}
