package decide

import (
	"github.com/bootstore/bootstore/clients/gardener/internal/worker"
	bootstorev1 "github.com/bootstore/bootstore/gen/bootstore/v1"
)

// Release is what leaves bootstore with a deleted Worker.
type Release struct {
	// Pools deletes the pools that were adopted from the Worker.
	Pools bool
	// ShootUID, if set, also ends the tokens, the region and the settings that the cluster had for this Shoot.
	ShootUID string
	// AfterGracePeriod is for a Shoot that migrates. Its cluster is released unless the next seed uses the same store.
	AfterGracePeriod bool
}

// HoldsWorker reports whether a deleted Worker must stay until the release has succeeded. That of a migration does
// not: a Shoot must be able to leave a seed whose store is down.
func (r Release) HoldsWorker() bool { return !r.AfterGracePeriod }

// ReleaseFor decides what goes with a Worker that is deleted, or has migrated. Cluster is nil if the namespace has none.
func ReleaseFor(w *worker.Head, cluster *worker.Cluster) Release {
	uid := w.Annotations[worker.ShootUIDAnnotation]
	switch {
	case IsMigrating(w):
		return Release{ShootUID: uid, AfterGracePeriod: true}
	case cluster == nil || shootIsBeingDeleted(&cluster.Shoot):
		return Release{Pools: true, ShootUID: uid}
	case uid != "" && uid != string(cluster.Shoot.Metadata.UID):
		// The pools of this name may be the new Shoot's by now, so only the UID may decide what goes.
		return Release{ShootUID: uid}
	case shootIsMigrating(&cluster.Shoot):
		return Release{ShootUID: uid, AfterGracePeriod: true}
	default:
		return Release{Pools: true}
	}
}

// LeavesWithShoot reports whether a Worker that is no longer selected stays managed to its end. Gardener deletes a
// Shoot's Extension along with its Worker, and that must not pass for opting out, which leaves the pools in place.
func LeavesWithShoot(w *worker.Head, cluster *worker.Cluster) bool {
	if _, claimed := w.Claimant(); claimed && IsMigrating(w) {
		return true // Some providers remove all finalizers.
	}
	if !w.HasFinalizer() {
		return false
	}
	if cluster == nil {
		return w.Annotations[worker.ShootUIDAnnotation] != ""
	}
	return shootIsBeingDeleted(&cluster.Shoot) || shootIsMigrating(&cluster.Shoot)
}

// MayDeletePools reports whether the pools of a cluster in bootstore can be those of a deleted Worker.
func MayDeletePools(w *worker.Head, stored *bootstorev1.Cluster) bool {
	uid := w.Annotations[worker.ShootUIDAnnotation]
	return uid == "" || stored.GetShootUid() == "" || uid == stored.GetShootUid()
}
