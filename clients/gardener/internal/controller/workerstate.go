package controller

import (
	"sync"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/types"

	"github.com/bootstore/bootstore/clients/gardener/internal/decide"
	"github.com/bootstore/bootstore/clients/gardener/internal/kube"
	"github.com/bootstore/bootstore/clients/gardener/internal/worker"
)

// workerState is what the controller remembers about a Worker between reconciles. Losing it is safe: some things
// wait longer, and some are not deleted. Reconciles of one Worker never overlap, so it needs no lock.
type workerState struct {
	// Each timer belongs to one decision.
	operation, admission, unusedSecrets, removedPools decide.Timer
	// turn is the Worker's place in the queue for routine changes.
	turn decide.Turn
	// hasReportedMigration says that bootstore knows that the Shoot has left. A second report would schedule the
	// cluster's release again, after a new seed with the same store has called it off.
	hasReportedMigration bool
	// hasCaughtUpOnBoots says that earlier failed boots were looked for. The watch of bootstore tells of later ones.
	hasCaughtUpOnBoots bool
	// lastEvents holds the latest message of each kind of event.
	lastEvents map[kube.EventKind]string
	// poolCounts is the Worker's share of the pool gauge.
	poolCounts poolCounts
	// deleted is the last state of a Worker whose deletion was seen. The watch of Workers sets it.
	deleted atomic.Pointer[worker.Head]
}

// setPoolCounts replaces the Worker's share of the pool gauge.
func (w *workerState) setPoolCounts(counts poolCounts) {
	for _, state := range poolStates {
		poolGauge.WithLabelValues(string(state)).Add(float64(counts[state] - w.poolCounts[state]))
	}
	w.poolCounts = counts
}

// workerStates holds a *workerState for each types.NamespacedName.
type workerStates struct{ byKey sync.Map }

func (s *workerStates) get(key types.NamespacedName) *workerState {
	state, _ := s.byKey.LoadOrStore(key, &workerState{lastEvents: map[kube.EventKind]string{}})
	return state.(*workerState)
}

func (s *workerStates) forget(key types.NamespacedName) {
	if state, found := s.byKey.LoadAndDelete(key); found {
		state.(*workerState).setPoolCounts(nil)
	}
}
