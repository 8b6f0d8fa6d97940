package storage

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	recordv1 "github.com/bootstore/bootstore/gen/bootstore/record/v1"
	"github.com/bootstore/bootstore/internal/bootlink"
	"github.com/bootstore/bootstore/internal/digest"
	"github.com/bootstore/bootstore/internal/errdefs"
	"github.com/bootstore/bootstore/storage/internal/records"
	"github.com/bootstore/bootstore/storage/internal/txn"
)

// Rollouts runs the trials that Write.Canary starts.
type Rollouts interface {
	// Choose returns the link that a boot should fetch. For a following link, that is one pinned to the candidate if
	// the machine has a place in a rollout, or gets one now. Otherwise it is the link itself, also if the backend is
	// out of reach. BootID is as in BootReport. Only a machine that will report may ask.
	Choose(ctx context.Context, link bootlink.Link, bootID string) bootlink.Link
	// Promote makes the candidate current. It must have this number, unless that is 0. A repeat does nothing.
	Promote(ctx context.Context, cluster, pool string, number uint32, author string) (Pool, error)
	// Abort is like Promote, but withdraws the candidate.
	Abort(ctx context.Context, cluster, pool string, number uint32, author string) (Pool, error)
	// AbortSilent withdraws the candidates with a machine that has stayed silent for too long. It looks at the
	// rollouts that this replica has met since its start, in an event, a read or a fetch.
	AbortSilent(ctx context.Context) error
}

// RolloutState says whether a rollout has ended, and how.
type RolloutState int

// The states of a rollout.
const (
	Running  = RolloutState(recordv1.Rollout_STATE_RUNNING)
	Promoted = RolloutState(recordv1.Rollout_STATE_PROMOTED)
	Aborted  = RolloutState(recordv1.Rollout_STATE_ABORTED)
)

// Rollout is the trial of a candidate revision.
type Rollout struct {
	Canary
	State RolloutState
	// Revision is the candidate's number.
	Revision uint32
	// Started counts the machines that have got the candidate.
	Started, Succeeded uint32
	// Reason says why the rollout has ended.
	Reason string
}

func rolloutOf(record *recordv1.Rollout) *Rollout {
	if record == nil {
		return nil
	}
	rollout := &Rollout{
		Canary:   Canary{Machines: record.GetSize(), Timeout: time.Duration(record.GetTimeout()) * time.Millisecond},
		State:    RolloutState(record.GetState()),
		Revision: record.GetCandidate().GetNumber(),
		Reason:   record.GetReason(),
	}
	rollout.Started, rollout.Succeeded = records.Progress(record)
	return rollout
}

// poolIDSet is a set that is safe for concurrent use. Its zero value is empty.
type poolIDSet struct{ ids sync.Map }

func (s *poolIDSet) add(id poolID) { s.ids.Store(id, struct{}{}) }

// take empties the set, and returns what it had.
func (s *poolIDSet) take() []poolID {
	var taken []poolID
	for id := range s.ids.Range {
		s.ids.Delete(id)
		taken = append(taken, id.(poolID))
	}
	return taken
}

type rollouts struct {
	*links
	onEnd func(Pool)
}

// slotOf tells machines apart. A machine with a link of its own keeps its place across boots.
func slotOf(link bootlink.Link, bootID string) uint64 {
	if link.Machine != "" {
		bootID = ""
	}
	return bootKey(link, bootID)
}

func (r rollouts) Choose(ctx context.Context, link bootlink.Link, bootID string) bootlink.Link {
	if !link.Follow {
		return link
	}
	state, err := r.check(ctx, link)
	if err != nil || !state.hasCandidate {
		return link
	}
	// A one-time link that has ended must take no place, where it would stay silent.
	if link.Nonce != 0 {
		if err := r.useOnce(ctx, link); err != nil {
			return link
		}
	}
	machine := slotOf(link, bootID)
	needsSlot := func(pool records.Pool) bool { return pool.HasFreeSlot() && pool.Slot(machine) == nil }
	pool, err := r.updateIf(ctx, poolID{link.Cluster, link.Pool}, needsSlot, func(tx *txn.Tx, pool records.Pool) error {
		pool.Rollout.Slots = append(pool.Rollout.Slots, &recordv1.Slot{Machine: machine, Time: tx.Now})
		return nil
	})
	if err != nil || pool.Slot(machine) == nil {
		return link
	}
	link.Follow = false
	link.Digest = digest.FromBytes(pool.Candidate().GetDigest())
	link.Epoch = max(link.Epoch, records.PinnedEpoch(pool.GetLinks(), link.Digest))
	return link
}

// countOutcome applies the end of a boot to the pool's rollout, if the machine has a place in that.
func (r rollouts) countOutcome(ctx context.Context, link bootlink.Link, report BootReport) error {
	machine := slotOf(link, report.BootID)
	hasSlot := func(pool records.Pool) bool { return pool.Slot(machine) != nil }
	_, err := r.updateIf(ctx, poolID{link.Cluster, link.Pool}, hasSlot, func(tx *txn.Tx, pool records.Pool) error {
		slot := pool.Slot(machine)
		switch {
		case !bytes.Equal(pool.Candidate().GetDigest(), report.Content[:]):
			// The machine got the current revision after all, from a replica that could not reach the backend.
			isUnused := func(other *recordv1.Slot) bool { return other == slot && !slot.GetSucceeded() }
			pool.Rollout.Slots = slices.DeleteFunc(pool.Rollout.Slots, isUnused)
			return nil
		case report.State == BootFailed:
			records.AbortRollout(tx, pool, fmt.Sprintf("machine %q failed with exit status %d", report.Machine, report.ExitStatus))
			return nil
		}
		slot.Succeeded = true
		if _, succeeded := records.Progress(pool.GetRollout()); succeeded < pool.GetRollout().GetSize() {
			return nil
		}
		return records.PromoteRollout(tx, pool, "every canary succeeded")
	})
	return err
}

func (r rollouts) AbortSilent(ctx context.Context) error {
	var failures []error
	// With a condition that never holds, updateIf only aborts a rollout that has a silent machine.
	never := func(records.Pool) bool { return false }
	for _, id := range r.runningRollouts.take() {
		if r.ready(id.cluster) != nil {
			r.runningRollouts.add(id)
			continue
		}
		pool, err := r.updateIf(ctx, id, never, nil)
		if err != nil || pool.HasRunningRollout() {
			r.runningRollouts.add(id)
		}
		failures = append(failures, err)
	}
	return cmp.Or(failures...)
}

// updateIf changes a pool's running rollout if a condition holds, and returns the pool as it then is. A rollout with
// a silent machine is aborted instead. Most calls find nothing to do, and cost one read.
func (r rollouts) updateIf(
	ctx context.Context, id poolID, condition func(records.Pool) bool, change func(*txn.Tx, records.Pool) error,
) (records.Pool, error) {
	ctx, cancel := context.WithTimeout(ctx, bootPathTimeout)
	defer cancel()
	pool, err := records.LoadPool(r.db.Unpinned(ctx, id.cluster), id.pool)
	if err != nil || !condition(pool) && !pool.HasSilentMachine(r.db.Now()) {
		return pool, err
	}
	type outcome struct {
		pool  records.Pool
		ended *Pool
	}
	// A full store must not keep a bad candidate in service.
	options := txn.Options{Prefetch: records.PoolKeys(id.pool), AllowWhenFull: true}
	result, err := txn.Update(ctx, r.db, id.cluster, options, func(tx *txn.Tx) (outcome, error) {
		pool, err := records.LoadPool(tx.Reader, id.pool)
		switch {
		case err != nil:
		case pool.HasSilentMachine(tx.Now):
			timeout := rolloutOf(pool.GetRollout()).Timeout
			records.AbortRollout(tx, pool, fmt.Sprintf("a machine did not report the end of its boot within %s", timeout))
		case condition(pool):
			err = change(tx, pool)
		default:
			return outcome{pool: pool}, nil
		}
		if err != nil {
			return outcome{}, err
		}
		if pool.HasRunningRollout() {
			records.SavePoolQuietly(tx, pool)
			return outcome{pool: pool}, nil
		}
		records.SavePool(tx, pool, recordv1.Event_KIND_POOL_CHANGED)
		return outcome{pool: pool, ended: new(r.poolOf(pool, tx.Cluster))}, nil
	})
	if result.ended != nil && r.onEnd != nil {
		r.onEnd(*result.ended)
	}
	return result.pool, err
}

func (r rollouts) Promote(ctx context.Context, cluster, name string, number uint32, author string) (Pool, error) {
	return r.end(ctx, Target{Cluster: cluster, Pool: name}, number, Promoted, func(tx *txn.Tx, pool records.Pool) error {
		return records.PromoteRollout(tx, pool, "promoted by "+author)
	})
}

func (r rollouts) Abort(ctx context.Context, cluster, name string, number uint32, author string) (Pool, error) {
	return r.end(ctx, Target{Cluster: cluster, Pool: name}, number, Aborted, func(tx *txn.Tx, pool records.Pool) error {
		records.AbortRollout(tx, pool, "aborted by "+author)
		return nil
	})
}

func (r rollouts) end(
	ctx context.Context, target Target, number uint32, want RolloutState, change func(*txn.Tx, records.Pool) error,
) (Pool, error) {
	options := txn.Options{AllowWhenFull: true}
	return updatePool(ctx, r.db, target, options, func(tx *txn.Tx, pool records.Pool) (Pool, error) {
		rollout := rolloutOf(pool.GetRollout())
		switch {
		case rollout == nil:
			return Pool{}, errdefs.Refused.Errorf("pool %q has no rollout", pool.Name)
		case number != 0 && number != rollout.Revision:
			return Pool{}, errdefs.Stale.Errorf("the candidate of pool %q is revision %d, not %d", pool.Name, rollout.Revision, number)
		case rollout.State == want:
			return r.poolOf(pool, tx.Cluster), nil
		case rollout.State != Running:
			return Pool{}, errdefs.Refused.Errorf("the rollout of revision %d has ended: %s", rollout.Revision, rollout.Reason)
		}
		if err := change(tx, pool); err != nil {
			return Pool{}, err
		}
		records.SavePool(tx, pool, recordv1.Event_KIND_POOL_CHANGED)
		return r.poolOf(pool, tx.Cluster), nil
	})
}
