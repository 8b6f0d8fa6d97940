package controller

import (
	"context"
	"time"

	"github.com/bootstore/bootstore/clients/gardener/internal/decide"
	"github.com/bootstore/bootstore/clients/gardener/internal/worker"
)

// migrationTimeout keeps a store that hangs from holding up a migration.
const migrationTimeout = 5 * time.Second

// finalize lets a deleted Worker go, after its pools. The pools of a Worker that has opted out stay.
func (s *reconcileScope) finalize(ctx context.Context, w *worker.Worker, role decide.Role) error {
	if role == decide.RoleManage {
		release, err := s.releaseFor(ctx, &w.Head)
		if err != nil {
			return err
		}
		// A release that fails and does not hold the Worker is tried again by releaseIfSeenDeleted.
		if err := s.sendRelease(ctx, &w.Head, release); err != nil && release.HoldsWorker() {
			s.recordEvent(ctx, w, eventNotWritten, "The Worker stays until its pools can be deleted: "+err.Error())
			return err
		}
	}
	var patch worker.Patch
	patch.RemoveFinalizer(w)
	return s.Kube.PatchWorker(ctx, w, patch)
}

// cleanUpAfterWorker removes what is left of a Worker that does not exist.
func (s *reconcileScope) cleanUpAfterWorker(ctx context.Context, selected bool) error {
	s.remembered.setPoolCounts(nil)
	secrets, err := s.cachedSecrets(ctx, s.key)
	if err != nil {
		return err
	}
	if err := s.deleteSecretsAfterDelay(ctx, secrets); err != nil {
		return err
	}
	if err := s.releaseIfSeenDeleted(ctx, selected); err != nil {
		return err
	}
	if s.requeueAfter == 0 {
		s.workers.forget(s.key)
	}
	return nil
}

// releaseIfSeenDeleted covers a Worker that went before its release, as in a migration, or because an operator
// removed the finalizer.
func (s *reconcileScope) releaseIfSeenDeleted(ctx context.Context, selected bool) error {
	deleted := s.remembered.deleted.Load()
	if deleted == nil {
		return nil
	}
	role, err := s.roleFor(ctx, deleted, selected)
	if err != nil {
		return err
	}
	if role == decide.RoleManage {
		if err := s.release(ctx, deleted); err != nil {
			return err
		}
	}
	s.remembered.deleted.CompareAndSwap(deleted, nil)
	return nil
}

func (s *reconcileScope) release(ctx context.Context, w *worker.Head) error {
	release, err := s.releaseFor(ctx, w)
	if err != nil {
		return err
	}
	return s.sendRelease(ctx, w, release)
}

func (s *reconcileScope) releaseFor(ctx context.Context, w *worker.Head) (decide.Release, error) {
	cluster, err := s.Kube.Cluster(ctx, w.Namespace)
	if err != nil {
		return decide.Release{}, err
	}
	return decide.ReleaseFor(w, cluster), nil
}

func (s *reconcileScope) sendRelease(ctx context.Context, w *worker.Head, release decide.Release) error {
	if release.AfterGracePeriod && s.remembered.hasReportedMigration {
		return nil
	}
	if !release.HoldsWorker() {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, migrationTimeout)
		defer cancel()
	}
	if err := s.Store.Release(ctx, w, release); err != nil {
		return err
	}
	s.remembered.hasReportedMigration = release.AfterGracePeriod
	return nil
}
