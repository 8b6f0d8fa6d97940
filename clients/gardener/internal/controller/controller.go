// Package controller keeps each Worker in step with its pools in bootstore. Start reading at reconcile.go.
package controller

import (
	"log/slog"
	"time"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/util/workqueue"
	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"
	ctrlcontroller "sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/bootstore/bootstore/clients/gardener/internal/decide"
	"github.com/bootstore/bootstore/clients/gardener/internal/extension"
	"github.com/bootstore/bootstore/clients/gardener/internal/kube"
	"github.com/bootstore/bootstore/clients/gardener/internal/registry"
	"github.com/bootstore/bootstore/clients/gardener/internal/source"
	"github.com/bootstore/bootstore/clients/gardener/internal/store"
)

const (
	concurrentReconciles = 4
	reconcileTimeout     = 2 * time.Minute
	// resyncPeriod is how often every Worker is reconciled, in case a change was missed.
	resyncPeriod = time.Hour
)

// Config is what the controller works with.
type Config struct {
	Kube              *kube.Client
	Store             store.Client
	Registry          *registry.Registry
	Extensions        *extension.Client
	NamespaceSelector labels.Selector
	// SeedSettings apply where a Shoot makes no choice of its own.
	SeedSettings decide.Settings
	Log          *slog.Logger
}

// controller holds what all reconciles share.
type controller struct {
	Config
	// cache has the heads of Workers, and the metadata of namespaces and of bootstore's Secrets.
	cache         ctrlclient.Reader
	sourceDigests *source.WatchedCache
	workers       workerStates
	pace          sharedPace
	boots         *bootReporter
}

// Add adds the controller to a manager, whose cache must have CacheOptions.
func Add(mgr manager.Manager, config Config) error {
	c := &controller{Config: config, cache: mgr.GetCache(), sourceDigests: source.NewWatchedCache()}
	c.boots = newBootReporter(config, mgr.GetCache())
	if err := mgr.Add(c.boots); err != nil {
		return err
	}
	c.pace.state.Interval = config.SeedSettings.Pace
	backoff := workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](50*time.Millisecond, time.Minute)
	runner, err := ctrlcontroller.New("worker", mgr, ctrlcontroller.Options{
		Reconciler:              c,
		MaxConcurrentReconciles: concurrentReconciles,
		ReconciliationTimeout:   reconcileTimeout,
		SkipNameValidation:      new(true),
		RateLimiter:             backoff,
	})
	if err != nil {
		return err
	}
	return c.addWatches(mgr, runner)
}
