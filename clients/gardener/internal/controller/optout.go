package controller

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/bootstore/bootstore/clients/gardener/internal/decide"
	"github.com/bootstore/bootstore/clients/gardener/internal/delivery"
	"github.com/bootstore/bootstore/clients/gardener/internal/worker"
)

// optOut gives the Worker back what Gardener wrote. A later reconcile removes bootstore's Secrets. The pools stay
// in bootstore.
func (s *reconcileScope) optOut(ctx context.Context) error {
	w := s.state.Worker
	if !w.IsMarked() {
		return s.cleanUpSecrets(ctx)
	}
	mayPatch, timer := decide.MayPatch(&w.Head, s.remembered.operation, time.Now())
	s.remembered.operation = timer
	if !mayPatch {
		s.requeueWithin(timer.Remaining)
		return nil
	}
	err := delivery.Restore(ctx, s.Kube, s.state)
	if reason, waits := errors.AsType[delivery.WaitError](err); waits {
		return s.awaitRestore(ctx, string(reason))
	}
	if _, permanent := errors.AsType[delivery.PermanentError](err); permanent {
		s.recordEvent(ctx, w, eventNotWritten, fmt.Sprintf("Cannot restore Worker %s: %s", s.key, err))
		return s.removeFinalizer(ctx)
	}
	if err != nil {
		return err
	}
	s.recordEvent(ctx, w, eventRestoreWaits, "")
	s.recordWrite(ctx, eventRestored, "Restored the userData that Gardener wrote")
	s.requeueWithin(afterPatchDelay)
	// Opting out must work without bootstore, so a failure here is not retried.
	if err := s.Store.ClearDeliveries(ctx, &w.Head); err != nil {
		s.Log.Warn("bootstore still shows the pools as delivered", "worker", s.key.String(), "error", err)
	}
	return nil
}

// awaitRestore looks after a Worker that has opted out, but whose Shoot is not settled. Its machines still boot what
// bootstore delivered, so a revocation or a rollback must still reach them.
func (s *reconcileScope) awaitRestore(ctx context.Context, reason string) error {
	s.recordEvent(ctx, s.state.Worker, eventRestoreWaits, "Restoring what Gardener wrote has to wait: "+reason)
	if err := s.removeFinalizer(ctx); err != nil {
		return err
	}
	deliveries, err := s.observeDeliveries(ctx)
	if err != nil {
		return s.handleRefusal(ctx, err)
	}
	if err := s.writeClasses(ctx, deliveries, s.takeTurn(deliveries, decide.Push{})); err != nil {
		return err
	}
	return s.report(ctx, deliveries, reason)
}

// removeFinalizer returns worker.ErrChanged if it patched the Worker.
func (s *reconcileScope) removeFinalizer(ctx context.Context) error {
	if !s.state.Worker.HasFinalizer() || s.isOnHold() {
		return nil
	}
	if err := delivery.RemoveFinalizer(ctx, s.Kube, s.state.Worker); err != nil {
		return err
	}
	return worker.ErrChanged
}
