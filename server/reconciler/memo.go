package reconciler

import (
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
)

// memo is what the controller remembers of a Worker between jobs. Losing it costs
// only time. Jobs on one Worker never overlap, so it needs no lock.
type memo struct {
	// pendingGeneration was first seen with an operation annotation at pendingSince.
	pendingGeneration int64
	pendingSince      time.Time
}

// pendingFor returns how long the Worker is known to have waited for its provider.
func (m *memo) pendingFor(w *worker) time.Duration {
	if m.pendingGeneration != w.Generation {
		m.pendingGeneration, m.pendingSince = w.Generation, time.Now()
	}
	return time.Since(m.pendingSince)
}

type memos struct{ byWorker sync.Map }

func (m *memos) of(key types.NamespacedName) *memo {
	found, _ := m.byWorker.LoadOrStore(key, &memo{})
	return found.(*memo)
}

func (m *memos) forget(key types.NamespacedName) { m.byWorker.Delete(key) }
