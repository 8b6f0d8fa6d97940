package controller

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/bootstore/bootstore/clients/gardener/internal/decide"
	"github.com/bootstore/bootstore/clients/gardener/internal/delivery"
	"github.com/bootstore/bootstore/clients/gardener/internal/kube"
	"github.com/bootstore/bootstore/clients/gardener/internal/worker"
)

// claim marks the Worker as this reconciler's, and gives it the finalizer. That starts no provider. It returns
// worker.ErrChanged if it patched the Worker.
func (s *reconcileScope) claim(ctx context.Context) error {
	var patch worker.Patch
	patch.Claim(s.state.Worker, s.Registry.Lease, s.state.ShootUID())
	if len(patch) == 0 || s.isOnHold() {
		return nil
	}
	if err := s.Kube.PatchWorker(ctx, s.state.Worker, patch); err != nil {
		return s.recordFailure(ctx, "Cannot claim the Worker", err)
	}
	return worker.ErrChanged
}

// writeClasses puts urgent changes straight into the machine classes. It returns worker.ErrChanged if it did.
func (s *reconcileScope) writeClasses(ctx context.Context, deliveries []decide.Delivery, turn decide.Turn) error {
	if s.isOnHold() {
		return nil
	}
	written, err := s.builder.WriteClasses(ctx, s.Store, deliveries, turn)
	if err != nil {
		return s.recordFailure(ctx, "Cannot update the machine classes", err)
	}
	if len(written) == 0 {
		return nil
	}
	var names []string
	for _, d := range written {
		names = append(names, d.Name)
	}
	s.recordWrite(ctx, eventClassesUpdated, "Updated the machine classes of "+kube.Summarize(names))
	return worker.ErrChanged
}

// choosePush returns what may be put into the Worker now.
func (s *reconcileScope) choosePush(due []decide.Delivery) decide.Push {
	push := decide.NewPush(decide.PushInput{
		Worker:    &s.state.Worker.Head,
		Cluster:   s.state.Cluster,
		Due:       due,
		Operation: s.remembered.operation,
		Now:       time.Now(),
	})
	s.remembered.operation = push.Operation
	s.requeueWithin(push.Operation.Remaining)
	return push
}

// push puts deliveries into the Worker, and records the outcome as an event.
func (s *reconcileScope) push(ctx context.Context, deliveries []decide.Delivery) error {
	err := s.patchWorker(ctx, deliveries)
	if _, waits := errors.AsType[delivery.WaitError](err); waits {
		return worker.ErrChanged
	}
	if err != nil {
		return s.recordFailure(ctx, "Cannot push", err)
	}
	pushes.Inc()
	s.requeueWithin(afterPatchDelay)
	var revisions []string
	for _, d := range deliveries {
		revisions = append(revisions, fmt.Sprintf("%s@%d", d.Name, d.Stored.GetRevision()))
	}
	s.recordWrite(ctx, eventPushed, "Pushed "+kube.Summarize(revisions))
	return nil
}

func (s *reconcileScope) patchWorker(ctx context.Context, deliveries []decide.Delivery) error {
	w := s.state.Worker
	patch, err := s.builder.FetchAndPatch(ctx, s.Store, deliveries, w)
	if err != nil {
		return err
	}
	patch.RequestReconcile(w)
	return delivery.Apply(ctx, s.Kube, w, patch)
}
