package decide

import (
	"slices"
	"time"

	"k8s.io/utils/ptr"
)

// A change is routine if it gives machines the same content in another form, and no revocation calls for it. A new
// boot URL, CA or link key, another delivery mode, and a version with other stubs are routine. They touch every
// Worker at once, so Workers take turns, and an operator can stop a bad change before it has reached them all.

// Pace is the state of those turns in a seed.
type Pace struct {
	// Interval is the time between two turns.
	Interval time.Duration
	Paused   bool
	// Next is the earliest time that no Worker has been given.
	Next time.Time
}

// Turn is a Worker's place in the queue for routine changes.
type Turn struct {
	// At is when the turn begins. It is zero if the Worker has none.
	At time.Time
	// WaitReason is set while routine changes must wait.
	WaitReason string
	// RetryAfter is when to decide again even if no event arrives, or 0.
	RetryAfter time.Duration
}

// TakeTurn returns the turn of a Worker that has routine changes to make, given its previous one. A Worker keeps its
// turn until it is done. A pause takes the turn away, so that Workers do not all start at once when it ends.
func (p *Pace) TakeTurn(previous Turn, now time.Time) Turn {
	if p.Paused {
		return Turn{WaitReason: "changes to all Workers are paused: run bootstore-gardener resume"}
	}
	turn := Turn{At: previous.At}
	if turn.At.IsZero() {
		turn.At = now
		if p.Next.After(now) {
			turn.At = p.Next
		}
		p.Next = turn.At.Add(p.Interval)
	}
	if turn.At.After(now) {
		turn.WaitReason = "a change to all Workers has yet to reach this one"
		turn.RetryAfter = turn.At.Sub(now)
	}
	return turn
}

// isRoutine reports whether putting the delivery into the Worker is a routine change.
func (d Delivery) isRoutine() bool {
	if !d.Pushed {
		return holdsSource(d.Stored) && d.wantsStub && !d.needsStubToBoot()
	}
	// A record without an epoch counts as one from before any revocation.
	revoked := ptr.Deref(d.Record.LinkEpoch, 0) != d.linkEpoch()
	return d.Record.Revision == d.Stored.GetRevision() && !d.SecretMissing && !revoked
}

// HasRoutineChanges reports whether the deliveries' machine classes, or the push, include a routine change.
func HasRoutineChanges(deliveries []Delivery, push Push) bool {
	for _, d := range deliveries {
		if len(d.ClassWrites(true)) > len(d.ClassWrites(false)) {
			return true
		}
	}
	return slices.ContainsFunc(push.Deliveries, Delivery.isRoutine)
}

// LimitToTurn returns the push without its routine changes, unless the Worker's turn has come.
func (p Push) LimitToTurn(turn Turn) Push {
	if turn.WaitReason == "" {
		return p
	}
	p.Deliveries = filter(p.Deliveries, func(d Delivery) bool { return !d.isRoutine() })
	p.WaitReason = turn.WaitReason
	return p
}
