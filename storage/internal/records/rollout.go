package records

import (
	"cmp"
	"slices"

	recordv1 "github.com/bootstore/bootstore/gen/bootstore/record/v1"
	"github.com/bootstore/bootstore/internal/digest"
	"github.com/bootstore/bootstore/storage/internal/txn"
)

// A pool's record holds its rollout, with the candidate revision and a slot for each machine that got it. So one
// transaction decides who gets a slot, on any number of replicas. In all these functions the caller saves the pool.

// HasRunningRollout reports whether machines may get a candidate.
func (p Pool) HasRunningRollout() bool {
	return p.GetRollout().GetState() == recordv1.Rollout_STATE_RUNNING
}

// Candidate returns the revision that is on trial or was withdrawn, or nil. It is not among the pool's other revisions.
func (p Pool) Candidate() *recordv1.Revision {
	if candidate := p.GetRollout().GetCandidate(); candidate.GetDigest() != nil {
		return candidate
	}
	return nil
}

// WithCandidate adds the pool's candidate, if it has one, to revisions that are sorted newest first.
func WithCandidate(pool Pool, revisions []*recordv1.Revision) []*recordv1.Revision {
	if pool.Candidate() == nil {
		return revisions
	}
	revisions = append(revisions, pool.Candidate())
	slices.SortFunc(revisions, func(a, b *recordv1.Revision) int { return cmp.Compare(b.GetNumber(), a.GetNumber()) })
	return revisions
}

// StartRollout gives the rollout's candidate its number and time. The content of an earlier one stays until keepUntil.
func StartRollout(tx *txn.Tx, pool Pool, rollout *recordv1.Rollout, keepUntil int64) error {
	if err := DropCandidate(tx, pool, keepUntil); err != nil {
		return err
	}
	rollout.State = recordv1.Rollout_STATE_RUNNING
	rollout.Candidate.Number = pool.HighestRevision() + 1
	rollout.Candidate.Time = tx.Now
	pool.LastRevision = rollout.GetCandidate().GetNumber()
	pool.Rollout = rollout
	tx.Emit(RevisionEvent(recordv1.Event_KIND_ROLLOUT_STARTED, pool, pool.Candidate()))
	return NoteNewHolder(tx, digest.FromBytes(pool.Candidate().GetDigest()))
}

// PromoteRollout makes the candidate of a running rollout current.
func PromoteRollout(tx *txn.Tx, pool Pool, reason string) error {
	candidate := pool.Candidate()
	endRollout(pool, recordv1.Rollout_STATE_PROMOTED, reason)
	tx.Emit(RevisionEvent(recordv1.Event_KIND_ROLLOUT_PROMOTED, pool, candidate))
	pool.Rollout.Candidate = &recordv1.Revision{Number: candidate.GetNumber()}
	return makeCurrent(tx, pool, candidate)
}

// AbortRollout withdraws the candidate, if a rollout is running.
func AbortRollout(tx *txn.Tx, pool Pool, reason string) {
	if !pool.HasRunningRollout() {
		return
	}
	endRollout(pool, recordv1.Rollout_STATE_ABORTED, reason)
	tx.Emit(RevisionEvent(recordv1.Event_KIND_ROLLOUT_ABORTED, pool, pool.Candidate()))
}

func endRollout(pool Pool, state recordv1.Rollout_State, reason string) {
	rollout := pool.GetRollout()
	rollout.Started, rollout.Succeeded = Progress(rollout)
	rollout.Slots = nil
	rollout.State = state
	rollout.Reason = reason
}

// Progress returns how many machines have got the candidate, and how many of them have succeeded.
func Progress(rollout *recordv1.Rollout) (started, succeeded uint32) {
	if rollout.GetState() != recordv1.Rollout_STATE_RUNNING {
		return rollout.GetStarted(), rollout.GetSucceeded()
	}
	for _, slot := range rollout.GetSlots() {
		if slot.GetSucceeded() {
			succeeded++
		}
	}
	return uint32(len(rollout.GetSlots())), succeeded
}

// DropCandidate makes the pool forget the content of its candidate, which stays until keepUntil.
func DropCandidate(tx *txn.Tx, pool Pool, keepUntil int64) error {
	candidate := pool.Candidate()
	if candidate == nil {
		return nil
	}
	AbortRollout(tx, pool, "the pool was deleted or replaced")
	pool.Rollout.Candidate = &recordv1.Revision{Number: candidate.GetNumber()}
	return MarkForCollection(tx, digest.FromBytes(candidate.GetDigest()), keepUntil)
}

// Slot returns a machine's place in the running rollout, or nil.
func (p Pool) Slot(machine uint64) *recordv1.Slot {
	for _, slot := range p.GetRollout().GetSlots() {
		if slot.GetMachine() == machine {
			return slot
		}
	}
	return nil
}

// HasFreeSlot reports whether one more machine may get the candidate.
func (p Pool) HasFreeSlot() bool {
	return p.HasRunningRollout() && len(p.GetRollout().GetSlots()) < int(p.GetRollout().GetSize())
}

// HasSilentMachine reports whether a machine has had the candidate for too long without saying how its boot ended.
func (p Pool) HasSilentMachine(now int64) bool {
	return slices.ContainsFunc(p.GetRollout().GetSlots(), func(slot *recordv1.Slot) bool {
		return !slot.GetSucceeded() && now >= slot.GetTime()+p.GetRollout().GetTimeout()
	})
}

// RevisionEvent returns an event about one of a pool's revisions.
func RevisionEvent(kind recordv1.Event_Kind, pool Pool, revision *recordv1.Revision) *recordv1.Event {
	return &recordv1.Event{Kind: kind, Name: pool.Name, Revision: revision.GetNumber(), Digest: revision.GetDigest()}
}
