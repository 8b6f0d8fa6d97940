package decide

import (
	"time"

	"github.com/bootstore/bootstore/clients/gardener/internal/worker"
)

// Role is what one of a seed's reconcilers is to a Worker.
type Role int

const (
	// RoleNone leaves the Worker to another reconciler.
	RoleNone Role = iota
	// RoleManage claims the Worker, and delivers its pools.
	RoleManage
	// RoleOptOut takes the Worker out of bootstore, because its Shoot is not selected.
	RoleOptOut
)

// Registration is what a reconciler's Lease says. A reconciler is known by its namespace selector, so the replicas
// of one share a registration, and a new selector makes a new one.
type Registration struct {
	// Name is the Lease's name.
	Name string
	// Holder names the registration that is responsible for the Workers that this one claimed: itself, or its successor.
	Holder string
	// Since is when the reconciler first ran, and Answered when it last showed a newer one that it still runs.
	Since, Answered time.Time
}

// RoleFor returns the role of the reconciler with the registration self. Selected says whether its selector matches
// the Worker's namespace. Holder is that of the registration that claimed the Worker, or "" if there is none.
func RoleFor(w *worker.Head, self, holder string, selected bool) Role {
	switch {
	case holder != "" && holder != self:
		return RoleNone
	case selected:
		return RoleManage
	case holder == "" && w.IsMarked():
		// Nothing says who changed the Worker, so it may belong to a reconciler that has yet to claim it.
		return RoleNone
	default:
		return RoleOptOut
	}
}

// answerTime is how long a new reconciler waits for the others in its namespace to show that they still run.
const answerTime = 10 * time.Second

// Register returns the registrations that the reconciler self must write, given all in its namespace. It also
// returns when to decide again even if none changes, or 0.
//
// This tells two reconcilers from one whose selector was changed. A running reconciler answers each newer one, once.
// One that never answered has been replaced by the newer one, which inherits its Workers.
func Register(self string, all []Registration, now time.Time) (writes []Registration, retryAfter time.Duration) {
	byName := map[string]Registration{}
	for _, registration := range all {
		byName[registration.Name] = registration
	}
	own := byName[self]
	if own.Holder != self {
		return []Registration{{Name: self, Holder: self, Since: now, Answered: now}}, 0
	}
	isSilent := func(other Registration) bool { return other.Name != self && other.Answered.Before(own.Since) }
	answer := own
	for _, other := range all {
		if other.Since.After(answer.Answered) {
			// The other's time is used, so that clocks need not agree.
			answer.Answered = other.Since
		}
		if other.Holder == self || !isSilent(other) || !isSilent(byName[other.Holder]) {
			continue
		}
		if remaining := answerTime - now.Sub(own.Since); remaining > 0 {
			retryAfter = remaining
			continue
		}
		other.Holder = self
		writes = append(writes, other)
	}
	if answer.Answered.After(own.Answered) {
		writes = append(writes, answer)
	}
	return writes, retryAfter
}
