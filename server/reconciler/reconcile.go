package reconciler

import (
	"context"
	"errors"
	"fmt"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

const (
	// settleTime is how long an operation annotation must have lain unclaimed
	// before an urgent patch joins it. A provider that is just picking it up would
	// remove the annotation and act on the spec before the patch.
	settleTime = 500 * time.Millisecond
	// shootPoll is how often a busy Shoot is looked at again. Clusters are too large to watch.
	shootPoll = 5 * time.Second
)

// errChanged says that the Worker changed while a job ran.
var errChanged = errors.New("the Worker changed meanwhile")

// Reconcile implements reconcile.Reconciler.
func (r *Reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	again, err := r.reconcile(ctx, request.NamespacedName)
	if errors.Is(err, errChanged) {
		return reconcile.Result{RequeueAfter: 10 * time.Millisecond}, nil
	}
	if err != nil {
		return reconcile.Result{}, err
	}
	return reconcile.Result{RequeueAfter: again}, nil
}

// reconcile returns when to look at the Worker again, or 0 for on the next change.
func (r *Reconciler) reconcile(ctx context.Context, key types.NamespacedName) (time.Duration, error) {
	if selected, err := r.selected(ctx, key.Namespace); err != nil || !selected {
		return 0, err
	}
	w, err := r.kube.worker(ctx, key)
	if err != nil || w == nil {
		r.memos.forget(key)
		return 0, err
	}
	if w.leaving() != "" {
		return 0, nil
	}
	j, err := r.newJob(ctx, w)
	if err != nil {
		return 0, err
	}
	again, err := j.run(ctx)
	if status.Code(err) == codes.FailedPrecondition {
		r.log.Info("bootstore refused the pools", "worker", key, "error", err)
	}
	return again, err
}

func (j *job) run(ctx context.Context) (time.Duration, error) {
	if err := j.adopt(ctx); err != nil {
		return 0, err
	}
	deliveries, err := j.deliveries(ctx)
	if err != nil {
		return 0, err
	}
	for _, p := range j.pools {
		if p.problem != "" {
			j.log.Warn("leaving a pool as it is", "worker", j.worker.key(), "pool", p.Name, "reason", p.problem)
		}
	}
	now, hold, err := j.decide(ctx, filter(deliveries, delivery.due))
	if err != nil || len(now) == 0 {
		return hold.retry, err
	}
	edits, err := j.prepare(ctx, now, j.placements(ctx, j.worker))
	if err == nil {
		err = j.push(ctx, edits)
	}
	if err == nil {
		j.log.Info("pushed", "worker", j.worker.key(), "pools", len(now))
	}
	return hold.retry, err
}

// hold is why deliveries wait, and when to try again if no event will say so.
type hold struct {
	reason string
	retry  time.Duration
}

// decide returns those of the due deliveries that may be pushed now.
func (j *job) decide(ctx context.Context, due []delivery) ([]delivery, hold, error) {
	w := j.worker
	if frozen := w.frozen(); frozen != "" || len(due) == 0 {
		return nil, hold{reason: frozen}, nil
	}
	urgent, h := filter(due, func(d delivery) bool { return d.urgent() }), hold{reason: w.busy()}
	if w.operation() != "" && len(urgent) > 0 {
		if h.retry = max(0, settleTime-j.memos.of(w.key()).pendingFor(w)); h.retry > 0 {
			return nil, h, nil
		}
	}
	if h.reason == "" && len(urgent) < len(due) {
		reason, err := j.shootBusy(ctx, w.Namespace)
		if reason == "" {
			return due, h, err
		}
		h = hold{reason, shootPoll}
	}
	return urgent, h, nil
}

func (r *Reconciler) selected(ctx context.Context, namespace string) (bool, error) {
	found := metadataOf("Namespace")
	if err := r.cache.Get(ctx, types.NamespacedName{Name: namespace}, found); err != nil {
		if err = ctrlclient.IgnoreNotFound(err); err != nil {
			err = fmt.Errorf("reading the namespace: %w", err)
		}
		return false, err
	}
	return r.config.NamespaceSelector.Matches(labels.Set(found.Labels)), nil
}
