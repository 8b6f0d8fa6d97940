package controller

import (
	"context"
	"errors"
	"time"

	"github.com/bootstore/bootstore/clients/gardener/internal/decide"
	"github.com/bootstore/bootstore/clients/gardener/internal/ownsecrets"
)

// cleanUpSecrets gives the Worker's Secrets their owner, and deletes those that have long been unused.
func (s *reconcileScope) cleanUpSecrets(ctx context.Context) error {
	if s.isOnHold() {
		return nil
	}
	secrets, err := s.cachedSecrets(ctx, s.key)
	if err != nil {
		return err
	}
	return errors.Join(
		s.secrets.SetOwner(ctx, decide.SecretsWithoutOwner(s.state, secrets)),
		s.deleteSecretsAfterDelay(ctx, decide.UnusedSecrets(s.state, secrets)),
	)
}

// cleanUpPools deletes from bootstore the pools that have left the Worker and its machine classes.
func (s *reconcileScope) cleanUpPools(ctx context.Context) error {
	removed, timer := decide.RemovedPools(s.state, s.settings, s.remembered.removedPools, time.Now())
	s.remembered.removedPools = timer
	s.requeueWithin(timer.Remaining)
	return s.Store.DeletePools(ctx, s.key.Namespace, decide.PoolsNotInMachineClasses(s.key.Namespace, removed, s.classes))
}

func (s *reconcileScope) deleteSecretsAfterDelay(ctx context.Context, unused []decide.Secret) error {
	expired, timer := decide.SecretsToDelete(unused, s.settings, s.remembered.unusedSecrets, time.Now())
	s.remembered.unusedSecrets = timer
	s.requeueWithin(timer.Remaining)
	return ownsecrets.Delete(ctx, s.Kube, expired)
}
