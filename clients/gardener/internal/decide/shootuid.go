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

// clockTolerance allows for clocks that differ between the garden cluster and bootstore.
const clockTolerance = time.Minute

// ClusterBelongsToOtherShoot reports whether the cluster in bootstore is that of another Shoot of the same name.
func ClusterBelongsToOtherShoot(state *State) bool {
	stored := state.StoredCluster.GetShootUid()
	return stored != "" && state.ShootUID() != "" && stored != state.ShootUID()
}

// MayReplaceShoot reports whether the Worker's Shoot takes over a cluster that belongs to another Shoot. It does if it
// is the newer one. A Worker that was left behind in some seed must not end the cluster of its Shoot's successor.
func MayReplaceShoot(state *State) bool {
	if state.Cluster == nil || isBeingDeleted(&state.Worker.Head) || shootIsBeingDeleted(&state.Cluster.Shoot) {
		return false
	}
	created := state.Cluster.Shoot.Metadata.CreationTimestamp
	return created.IsZero() || created.Add(clockTolerance).After(state.StoredCluster.GetCreateTime().AsTime())
}

// shootUIDWrite returns a write that changes no pool, if one is needed to tell bootstore the Shoot's UID, or to call
// off the release of a Shoot that has come from a seed with the same store.
func shootUIDWrite(state *State) []*bootstorev1.PoolWrite {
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
