package gc

import (
	"bytes"
	"context"
	"maps"
	"slices"

	recordv1 "github.com/bootstore/bootstore/gen/bootstore/record/v1"
	"github.com/bootstore/bootstore/internal/digest"
	"github.com/bootstore/bootstore/internal/errdefs"
	"github.com/bootstore/bootstore/storage/internal/records"
	"github.com/bootstore/bootstore/storage/internal/schema"
	"github.com/bootstore/bootstore/storage/internal/txn"
)

// maxRoundSize bounds the candidates that one round keeps in memory.
const maxRoundSize = 250_000

// round collects some of a cluster's blobs:
//
//  1. It reads the candidates that are due, each with its token.
//  2. It streams all revisions, and finds the candidates that none of them holds.
//  3. It condemns those, after which no new delta takes one as its base.
//  4. It re-encodes the blobs that have one as their base.
//  5. It removes them.
//
// A revision that holds a blob throughout is found in step 2. Any other has gained or lost the
// blob since step 1, which changed the candidate's token. Steps 3 and 5 skip such a candidate.
type round struct {
	*Collector
	cluster   string
	skipGrace bool
	// mayPostpone lets a full round leave bases to a later one, which may remove their dependents too.
	mayPostpone bool

	// tokens holds the token of each candidate that the round is working on.
	tokens map[digest.Digest]uint64
	// isFull says that more candidates are due than the round has taken.
	isFull bool
	// nextDue is the earliest time at which a candidate that the round leaves is due, or 0.
	nextDue int64
	// settled counts the candidates that the round has deleted, and removed those whose blobs went with them.
	settled, removed int
}

func (r *round) run(ctx context.Context) error {
	gcToken, err := r.sweepAndReadToken(ctx)
	if err != nil {
		return err
	}
	if err := r.readDueCandidates(ctx); err != nil {
		return err
	}
	if len(r.tokens) > 0 {
		if err := r.collectCandidates(ctx); err != nil {
			return err
		}
	}
	if r.isFull {
		return nil
	}
	return r.write(ctx, r.cluster, nil, func(tx *txn.Tx) error {
		// With another token there is work that the round may not have seen, so the earlier time stays.
		if gcToken != nil && tx.Cluster.GetGcToken() == *gcToken {
			tx.Cluster.NextCollection = r.nextDue
		}
		return nil
	})
}

// sweepAndReadToken sweeps, which changes the cluster's token, and returns the token after that.
// It returns nil if more revisions were dropped meanwhile.
func (r *round) sweepAndReadToken(ctx context.Context) (*uint64, error) {
	if err := r.sweep(ctx, r.cluster); err != nil {
		return nil, err
	}
	record, err := r.loadCluster(ctx, r.cluster)
	if err != nil {
		return nil, err
	}
	unswept, err := r.streamNames(ctx, r.cluster, schema.DroppedRevisions)
	if err != nil || len(unswept) > 0 {
		return nil, err
	}
	return new(record.GetGcToken()), nil
}

func (r *round) leaveUntil(due int64) {
	if r.nextDue == 0 || due < r.nextDue {
		r.nextDue = due
	}
}

func (r *round) readDueCandidates(ctx context.Context) error {
	r.tokens = map[digest.Digest]uint64{}
	now := r.DB.Now()
	return r.DB.Stream(ctx, r.cluster, schema.GCCandidates, func(name string, value []byte) error {
		candidate, _ := txn.Decode[recordv1.GcCandidate](schema.GCCandidates.Key(name), value)
		if candidate == nil {
			return nil // a damaged candidate keeps its blob
		}
		due := candidate.GetKeepUntil()
		if candidate.GetTime() != 0 {
			due = max(due, candidate.GetTime()+r.Grace.Milliseconds())
		}
		switch {
		case due > now && !r.skipGrace:
			r.leaveUntil(due)
		case len(r.tokens) < maxRoundSize:
			r.tokens[schema.DigestOf(name)] = candidate.GetToken()
		default:
			r.isFull = true
		}
		return nil
	})
}

func (r *round) collectCandidates(ctx context.Context) error {
	source, err := r.DB.Source(ctx, r.cluster)
	if err != nil {
		return err
	}
	held, unheld, err := r.findHolders(ctx)
	if err != nil {
		return err
	}
	dismissed, err := r.forUnchanged(ctx, held, func(tx *txn.Tx, d digest.Digest, _ *recordv1.GcCandidate) bool {
		tx.Delete(schema.GCCandidateKey(d))
		return true
	})
	r.settled += len(dismissed)
	if err != nil {
		return err
	}
	condemned, err := r.forUnchanged(ctx, unheld, func(tx *txn.Tx, d digest.Digest, candidate *recordv1.GcCandidate) bool {
		if !candidate.GetCondemned() {
			candidate.Condemned = true
			tx.Put(schema.GCCandidateKey(d), candidate)
		}
		return true
	})
	if err != nil || len(condemned) == 0 {
		return err
	}
	// A failover may have undone the write that took away a holder, and with it the change of the token.
	sourceNow, err := r.DB.Source(ctx, r.cluster)
	if err != nil {
		return err
	}
	if sourceNow != source {
		return errdefs.Unavailable.Errorf("the backend restarted or failed over during the collection: try again")
	}
	return r.removeCondemned(ctx, condemned)
}

// findHolders sorts the candidates by whether a revision holds them. It reads the pools before the earlier
// revisions, because a write moves a revision from the former to the latter.
func (r *round) findHolders(ctx context.Context) (held, unheld []digest.Digest, err error) {
	isHeld := map[digest.Digest]bool{}
	note := func(_ string, revision *recordv1.Revision) {
		d := digest.FromBytes(revision.GetDigest())
		if _, isCandidate := r.tokens[d]; isCandidate {
			isHeld[d] = true
		}
	}
	noteCurrent := func(name string, pool *recordv1.Pool) {
		note(name, pool.GetCurrent())
		note(name, pool.GetRollout().GetCandidate())
	}
	if err := r.DB.Stream(ctx, r.cluster, schema.Pools, txn.Decoding(schema.Pools, noteCurrent)); err != nil {
		return nil, nil, err
	}
	if err := r.DB.Stream(ctx, r.cluster, schema.Revisions, txn.Decoding(schema.Revisions, note)); err != nil {
		return nil, nil, err
	}
	// In the order of their keys, so that each step changes few pages of the embedded store.
	for _, d := range slices.SortedFunc(maps.Keys(r.tokens), func(a, b digest.Digest) int { return bytes.Compare(a[:], b[:]) }) {
		if isHeld[d] {
			held = append(held, d)
		} else {
			unheld = append(unheld, d)
		}
	}
	return held, unheld, nil
}

// forUnchanged calls change, in steps, for those of the candidates whose token is still the one that
// the round has read. It returns the candidates for which change returned true.
func (r *round) forUnchanged(
	ctx context.Context, candidates []digest.Digest, change func(*txn.Tx, digest.Digest, *recordv1.GcCandidate) bool,
) ([]digest.Digest, error) {
	var all []digest.Digest
	for batch := range slices.Chunk(candidates, txn.StepSize) {
		keys := schema.KeysOf(batch, schema.GCCandidateKey)
		changed, err := step(ctx, r.Collector, r.cluster, keys, func(tx *txn.Tx) ([]digest.Digest, error) {
			var changed []digest.Digest
			for _, d := range batch {
				candidate, err := records.LoadGCCandidate(tx.Reader, d)
				if err != nil {
					return nil, err
				}
				if candidate == nil || candidate.GetToken() != r.tokens[d] {
					continue
				}
				isChanged := change(tx, d, candidate)
				if isChanged {
					changed = append(changed, d)
				}
			}
			return changed, nil
		})
		if err != nil {
			return all, err
		}
		if len(changed) < len(batch) {
			r.leaveUntil(r.DB.Now())
		}
		all = append(all, changed...)
	}
	return all, nil
}
