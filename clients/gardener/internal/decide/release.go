package decide

import (
	"time"

	"github.com/bootstore/bootstore/clients/gardener/internal/worker"
	bootstorev1 "github.com/bootstore/bootstore/gen/bootstore/v1"
)

// ShootUID returns the UID of the Worker's Shoot, or "" if it is not known.
func (s *State) ShootUID() string {
	if s.Cluster != nil && s.Cluster.Shoot.Metadata.UID != "" {
		return string(s.Cluster.Shoot.Metadata.UID)
	}
	return s.Worker.Annotations[worker.ShootUIDAnnotation]
}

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

// clockTolerance allows for clocks that differ between the garden cluster and bootstore.
const clockTolerance = time.Minute

// IsOtherShoots reports whether the cluster in bootstore belongs to another Shoot of the same name.
func IsOtherShoots(state *State) bool {
	stored := state.StoredCluster.GetShootUid()
	return stored != "" && state.ShootUID() != "" && stored != state.ShootUID()
}

// MayReplaceShoot reports whether the Worker's Shoot takes over a cluster that IsOtherShoots. It does if it is the
// newer one. A Worker that was left behind in some seed must not end the cluster of its Shoot's successor.
func MayReplaceShoot(state *State) bool {
	if state.Cluster == nil || isBeingDeleted(&state.Worker.Head) || shootIsBeingDeleted(&state.Cluster.Shoot) {
		return false
	}
	created := state.Cluster.Shoot.Metadata.CreationTimestamp
	return created.IsZero() || created.Add(clockTolerance).After(state.StoredCluster.GetCreateTime().AsTime())
}

// claimingWrite returns a write that changes no pool, if one is needed to tell bootstore the Shoot's UID, or to call
// off the release of a Shoot that has come from a seed with the same store.
func claimingWrite(state *State) []*bootstorev1.PoolWrite {
	lacksUID := state.ShootUID() != "" && state.StoredCluster.GetShootUid() == ""
	if !lacksUID && state.StoredCluster.GetReleaseTime() == nil {
		return nil
	}
	for _, pool := range state.ActivePools() {
		if pool.Stored.GetSource() != nil {
			return []*bootstorev1.PoolWrite{optionsWrite(pool)}
		}
	}
	return nil
}

// MayDeletePools reports whether the pools of a cluster in bootstore can be those of a deleted Worker.
func MayDeletePools(w *worker.Head, stored *bootstorev1.Cluster) bool {
	uid := w.Annotations[worker.ShootUIDAnnotation]
	return uid == "" || stored.GetShootUid() == "" || uid == stored.GetShootUid()
}
