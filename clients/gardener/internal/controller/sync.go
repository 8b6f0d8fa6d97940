package controller

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/bootstore/bootstore/clients/gardener/internal/decide"
	"github.com/bootstore/bootstore/clients/gardener/internal/store"
	"github.com/bootstore/bootstore/clients/gardener/internal/worker"
)

// refusalDelay is how often a Worker that bootstore refused is tried again.
const refusalDelay = 5 * time.Minute

// syncWithExtension is sync, and then puts the outcome into the Shoot's Extension.
func (s *reconcileScope) syncWithExtension(ctx context.Context) error {
	s.remembered.hasReportedMigration = false
	err := s.sync(ctx)
	if errors.Is(err, worker.ErrChanged) {
		return err
	}
	if store.IsFailure(err) {
		s.state.SetClasses(s.classes)
		s.health = decide.StoreUnavailable(decide.ModeOf(s.state))
	}
	return cmp.Or(s.updateExtension(ctx), err)
}

// sync brings a Worker, its machine classes and its pools in bootstore in step. A step that writes to the Worker or
// to a machine class ends the reconcile, and the next one goes on from what is there then.
func (s *reconcileScope) sync(ctx context.Context) error {
	deliveries, err := s.observeDeliveries(ctx)
	if err != nil {
		return s.handleRefusal(ctx, err)
	}
	// A step that fails does not hold up the next, which may still get a change to the machines.
	claimErr := s.claim(ctx)
	if errors.Is(claimErr, worker.ErrChanged) {
		return claimErr
	}
	push := s.choosePush(decide.Due(deliveries))
	turn := s.takeTurn(deliveries, push)
	push = push.LimitToTurn(turn)
	classErr := s.writeClasses(ctx, deliveries, turn)
	if errors.Is(classErr, worker.ErrChanged) {
		return classErr
	}
	if len(push.Deliveries) > 0 {
		return s.push(ctx, push.Deliveries)
	}
	if err := errors.Join(claimErr, classErr); err != nil {
		return err
	}
	if s.isOnHold() {
		return s.report(ctx, deliveries, push.WaitReason)
	}
	return errors.Join(
		s.createMissingSecrets(ctx, decide.ExactlyRecreatable(s.state, deliveries)),
		s.report(ctx, deliveries, push.WaitReason),
		s.cleanUpSecrets(ctx),
		s.cleanUpPools(ctx),
	)
}

// observeDeliveries adopts the Worker's sources, and returns what each pool should hold, with its machine classes.
func (s *reconcileScope) observeDeliveries(ctx context.Context) ([]decide.Delivery, error) {
	// The classes are read first, so that none holds anything newer than what bootstore then says.
	classes, err := s.Kube.MachineClasses(ctx, s.key.Namespace)
	if err != nil {
		return nil, err
	}
	s.classes = classes
	if err := s.adopt(ctx); err != nil {
		return nil, err
	}
	s.state.SetClasses(classes)
	deliveries, err := s.builder.Deliveries(ctx)
	if err != nil {
		return nil, err
	}
	return deliveries, s.Store.ReadHistories(ctx, s.key.Namespace, deliveries)
}

func (s *reconcileScope) adopt(ctx context.Context) error {
	timer, err := s.builder.Adopt(ctx, s.Store, s.Log, s.remembered.admission)
	s.remembered.admission = timer
	if err != nil {
		return err
	}
	s.requeueWithin(timer.Remaining)
	hotfixImport, err := s.builder.ImportHotfixes(ctx, s.Store, s.extension)
	if err != nil {
		return err
	}
	s.hotfixImport = &hotfixImport
	return nil
}

// handleRefusal turns a refusal by bootstore into an event and a slow retry. It returns any other error.
func (s *reconcileScope) handleRefusal(ctx context.Context, err error) error {
	reason, refused := store.Refusal(err)
	if !refused {
		return err
	}
	s.recordEvent(ctx, s.state.Worker, eventRefused, "Leaving the Worker as it is: "+reason)
	s.health = decide.Refused(reason)
	s.requeueWithin(refusalDelay)
	return nil
}
