package controller

import (
	"context"
	"maps"
	"time"

	"golang.org/x/time/rate"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/bootstore/bootstore/clients/gardener/internal/decide"
	"github.com/bootstore/bootstore/clients/gardener/internal/kube"
	"github.com/bootstore/bootstore/clients/gardener/internal/worker"
)

const (
	// These bound the events for failed boots in the whole seed.
	bootEventsPerSecond = 2
	bootEventBurst      = 50
	// bootEventsTimeout bounds the work for one pool.
	bootEventsTimeout = 30 * time.Second
)

var eventBootFailed = kube.EventKind{Type: corev1.EventTypeWarning, Reason: "BootFailed"}

// poolKey names a pool in bootstore.
type poolKey struct{ cluster, name string }

// bootReporter turns failed boots into events on Workers. It has a queue and a goroutine of its own, so that no
// number of failures holds up a delivery.
type bootReporter struct {
	Config
	cache ctrlclient.Reader
	// queue holds the pools that may have new failed boots.
	queue  workqueue.TypedDelayingInterface[poolKey]
	pools  map[poolKey]*decide.FailedBoots
	budget *rate.Limiter
}

func newBootReporter(config Config, cache ctrlclient.Reader) *bootReporter {
	return &bootReporter{
		Config: config,
		cache:  cache,
		queue:  workqueue.NewTypedDelayingQueue[poolKey](),
		pools:  map[poolKey]*decide.FailedBoots{},
		budget: rate.NewLimiter(bootEventsPerSecond, bootEventBurst),
	}
}

// Start implements manager.Runnable.
func (r *bootReporter) Start(ctx context.Context) error {
	context.AfterFunc(ctx, r.queue.ShutDown)
	for ctx.Err() == nil {
		key, isShutDown := r.queue.Get()
		if isShutDown {
			break
		}
		err := r.report(ctx, key)
		if err != nil && status.Code(err) != codes.NotFound {
			r.Log.Warn("cannot report failed boots yet", "cluster", key.cluster, "pool", key.name, "error", err)
			r.queue.AddAfter(key, decide.FailedBootInterval)
		}
		r.queue.Done(key)
	}
	return nil
}

func (r *bootReporter) report(ctx context.Context, key poolKey) error {
	ctx, cancel := context.WithTimeout(ctx, bootEventsTimeout)
	defer cancel()
	now := time.Now()
	maps.DeleteFunc(r.pools, func(_ poolKey, pool *decide.FailedBoots) bool { return pool.IsObsolete(now) })
	if r.pools[key] == nil {
		r.pools[key] = decide.NewFailedBoots()
	}
	pool := r.pools[key]
	allowance := pool.Allowance(now)
	if allowance < 1 {
		r.queue.AddAfter(key, decide.FailedBootInterval)
		return nil
	}
	w, err := r.ownWorker(ctx, key)
	if err != nil || w == nil {
		return err
	}
	page, err := r.Store.FailedBoots(ctx, key.cluster, key.name, pool.Position, allowance)
	if err != nil {
		return err
	}
	for _, event := range pool.Events(page, now) {
		if err := r.budget.Wait(ctx); err != nil {
			return err
		}
		r.Kube.RecordEventOnce(ctx, r.Log, w, eventBootFailed, event.ID, event.Message)
	}
	return nil
}

// ownWorker returns the Worker that a pool was adopted from, or nil unless this reconciler manages that.
func (r *bootReporter) ownWorker(ctx context.Context, key poolKey) (*worker.Head, error) {
	name, err := r.Store.WorkerOf(ctx, key.cluster, key.name)
	if err != nil || name == "" {
		return nil, err
	}
	var head worker.Head
	if err := r.cache.Get(ctx, types.NamespacedName{Namespace: key.cluster, Name: name}, &head); err != nil {
		return nil, ctrlclient.IgnoreNotFound(err)
	}
	if claimant, _ := head.Claimant(); claimant.Name != r.Registry.Lease.Name {
		return nil, nil
	}
	return &head, nil
}

// catchUpOnFailedBoots queues the pools whose boots may have failed while no reconciler was watching.
func (s *reconcileScope) catchUpOnFailedBoots() {
	if s.remembered.hasCaughtUpOnBoots {
		return
	}
	s.remembered.hasCaughtUpOnBoots = true
	for _, pool := range s.state.Pools {
		if pool.Stored.GetBoots().GetFailed() > 0 {
			s.boots.queue.Add(poolKey{cluster: s.key.Namespace, name: pool.Name})
		}
	}
}
