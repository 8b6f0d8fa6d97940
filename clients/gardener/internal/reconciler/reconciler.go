// Package reconciler runs the controller and the webhooks in one process. It only wires them together.
//
// The other packages of this module, from the bottom up:
//
//   - worker and secretpack describe a Worker, and the Secrets that bootstore makes for it.
//   - decide holds every decision, as functions without I/O.
//   - kube, source, ownsecrets, registry, extension and store read and write Kubernetes and bootstore.
//   - delivery has the steps that build a Worker's patch, or undo it.
//   - controller, webhook, plan, status and uninstall each observe, ask decide, and act.
//   - seedsetup stands apart. It makes the keys and certificates that a seed lacks.
package reconciler

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/rest"
	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/bootstore/bootstore/clients/client"
	"github.com/bootstore/bootstore/clients/gardener/internal/controller"
	"github.com/bootstore/bootstore/clients/gardener/internal/decide"
	"github.com/bootstore/bootstore/clients/gardener/internal/extension"
	"github.com/bootstore/bootstore/clients/gardener/internal/kube"
	"github.com/bootstore/bootstore/clients/gardener/internal/registry"
	"github.com/bootstore/bootstore/clients/gardener/internal/source"
	"github.com/bootstore/bootstore/clients/gardener/internal/store"
	"github.com/bootstore/bootstore/clients/gardener/internal/webhook"
)

// Config is what the controller and the webhooks work with.
type Config struct {
	Kube  *kube.Client
	Store *client.Client
	// Extensions is nil if Shoots opt in only by the namespace selector.
	Extensions        *extension.Client
	NamespaceSelector labels.Selector
	Settings          decide.Settings
	// Webhook has no effect unless its CertDir is set.
	Webhook webhook.Config
	// WebhookStoreTimeout bounds each call to bootstore during an admission.
	WebhookStoreTimeout time.Duration
	LeaderElect         bool
	LeaseNamespace      string
	// MetricsAddr is where /metrics and /healthz are served, or "" for nowhere.
	MetricsAddr string
	Log         *slog.Logger
}

// Run runs the controller and the webhooks until ctx ends.
func Run(ctx context.Context, config Config) error {
	mgr, err := newManager(ctx, config)
	if err != nil {
		return fmt.Errorf("setting up the controller: %w", err)
	}
	return mgr.Start(ctx)
}

func newManager(ctx context.Context, config Config) (manager.Manager, error) {
	const metricsOff = "0"
	mgr, err := manager.New(config.Kube.Config, manager.Options{
		Scheme:         extension.NewScheme(),
		MapperProvider: func(*rest.Config, *http.Client) (meta.RESTMapper, error) { return extension.NewMapper(), nil },
		Cache:          controller.CacheOptions(),
		NewClient:      newUncachedClient,
		Logger:         logr.FromSlogHandler(config.Log.Handler()),
		Metrics:        metricsserver.Options{BindAddress: cmp.Or(config.MetricsAddr, metricsOff)},

		LeaderElection:                config.LeaderElect,
		LeaderElectionID:              kube.UserAgent,
		LeaderElectionNamespace:       config.LeaseNamespace,
		LeaderElectionReleaseOnCancel: true,
	})
	if err != nil {
		return nil, err
	}
	reconcilers := registry.New(config.Kube, config.LeaseNamespace, config.NamespaceSelector)
	err = controller.Add(mgr, controller.Config{
		Registry:          reconcilers,
		Kube:              config.Kube,
		Store:             store.Client{API: config.Store},
		NamespaceSelector: config.NamespaceSelector,
		Extensions:        config.Extensions,
		SeedSettings:      config.Settings,
		Log:               config.Log,
	})
	if err != nil {
		return nil, err
	}
	if config.Extensions != nil {
		if err := extension.AddControllers(mgr, store.Client{API: config.Store}, config.LeaseNamespace); err != nil {
			return nil, err
		}
	}
	ready := healthz.Ping
	if config.Webhook.CertDir != "" {
		ready, err = addWebhooks(ctx, mgr, config, reconcilers)
		if err != nil {
			return nil, err
		}
	}
	return mgr, mgr.AddMetricsServerExtraHandler("/healthz", healthz.CheckHandler{Checker: ready})
}

// newUncachedClient makes the client of Gardener's controllers. With a cache they would hold every Cluster object.
func newUncachedClient(config *rest.Config, options ctrlclient.Options) (ctrlclient.Client, error) {
	options.Cache = nil
	return ctrlclient.New(config, options)
}

// addWebhooks returns a check that passes once the webhooks are being served.
func addWebhooks(
	ctx context.Context, mgr manager.Manager, config Config, reconcilers *registry.Registry,
) (healthz.Checker, error) {
	server, err := webhook.NewServer(config.Webhook)
	if err != nil {
		return nil, err
	}
	server.Register("/mutate-worker", &admission.Webhook{Handler: &webhook.WorkerHandler{
		Kube:              config.Kube,
		Cache:             mgr.GetCache(),
		SourceDigests:     source.NewVersionedCache(),
		Registry:          reconcilers,
		Store:             store.Client{API: config.Store, Timeout: config.WebhookStoreTimeout},
		NamespaceSelector: config.NamespaceSelector,
		Extensions:        config.Extensions,
		SeedSettings:      config.Settings,
		Log:               config.Log,
	}})
	// A replica that does not lead runs no controller, but its webhook needs the cache of Secrets.
	if _, err := mgr.GetCache().GetInformer(ctx, kube.MetadataOf("Secret")); err != nil {
		return nil, err
	}
	return server.StartedChecker(), mgr.Add(server)
}
