package api

import (
	"errors"

	"github.com/bootstore/bootstore/internal/errdefs"
	"github.com/bootstore/bootstore/storage"
)

// explainOwnerError words a storage.OwnerError for users, since in this API every owner is a Gardener Worker.
// It returns any other error as it is.
func explainOwnerError(err error) error {
	if errors.Is(err, errdefs.OtherOwner) {
		return errdefs.OtherOwner.Errorf("the cluster belongs to another Shoot of the same name: release or delete it first")
	}
	refusal, ok := errors.AsType[*storage.OwnerError](err)
	if !ok {
		return err
	}
	switch refusal.Rule {
	case storage.OneOwner:
		return errdefs.Refused.Errorf("pool %q belongs to Worker %q", refusal.Pool, refusal.Owner)
	case storage.OwnerSetsOptions:
		return errdefs.Refused.Errorf(
			"pool %q is adopted, so its autoscaler options follow clusterAutoscaler in Worker %q: change them in the Shoot",
			refusal.Pool, refusal.Owner)
	case storage.NoCanary:
		return errdefs.Refused.Errorf(
			"pool %q can have no canary: Gardener delivers it through Worker %q, and its machines get one pinned revision, "+
				"not a following stub", refusal.Pool, refusal.Owner)
	case storage.NoRollbackPastSource:
		return errdefs.Refused.Errorf(
			"revision %d of pool %q is older than what Gardener wrote at revision %d, "+
				"and may hold an old CA or name a node-agent Secret that is gone: "+
				"use force to roll back all the same", refusal.Revision, refusal.Pool, refusal.SourceRevision)
	}
	return err
}
