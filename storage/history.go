package storage

import (
	"bytes"
	"context"
	"math"
	"time"

	recordv1 "github.com/bootstore/bootstore/gen/bootstore/record/v1"
	"github.com/bootstore/bootstore/internal/digest"
	"github.com/bootstore/bootstore/internal/errdefs"
	"github.com/bootstore/bootstore/storage/internal/blob"
	"github.com/bootstore/bootstore/storage/internal/records"
	"github.com/bootstore/bootstore/storage/internal/txn"
)

// HistoryEditor goes back to a pool's earlier revisions, and drops them.
type HistoryEditor interface {
	// Rollback makes a revision's content current, as a new revision unless it already is current.
	// Without force it does not go back past a change of the pool's Source, or to content that its following stubs
	// could not boot. It ends a rollout that is running.
	Rollback(ctx context.Context, target Target, number uint32, force bool, author, note string) (Written, error)
	// Prune drops all but the newest keep revisions of a pool, and a withdrawn candidate. With dryRun it only reports them.
	Prune(ctx context.Context, target Target, keep uint32, dryRun bool) (Pruned, error)
}

// Pruned is the outcome of a prune.
type Pruned struct {
	// Revisions are the dropped revisions, newest first.
	Revisions []Revision
	// Current is the pool's current revision.
	Current uint32
	// GraceEnd is until when the dropped content stays.
	GraceEnd time.Time
}

type historyEditor struct{ *core }

func (h historyEditor) Rollback(
	ctx context.Context, target Target, number uint32, force bool, author, note string,
) (Written, error) {
	if number == 0 {
		return Written{}, errdefs.Invalid.Errorf("name the revision to roll back to; the first is 1")
	}
	if err := checkNote(note); err != nil {
		return Written{}, err
	}
	return updatePool(ctx, h.db, target, txn.Options{}, func(tx *txn.Tx, pool records.Pool) (Written, error) {
		old, err := records.Revision(tx.Reader, pool, number)
		if err != nil {
			return Written{}, err
		}
		if bytes.Equal(old.GetDigest(), pool.GetCurrent().GetDigest()) {
			if pool.HasRunningRollout() {
				records.AbortRollout(tx, pool, "the pool was rolled back")
				records.SavePool(tx, pool, recordv1.Event_KIND_POOL_CHANGED)
			}
			return Written{Pool: h.poolOf(pool, tx.Cluster), Unchanged: true}, nil
		}
		if !force && isReplacedBySource(old, pool.GetSource()) {
			refusal := ownerError(NoRollbackPastSource, pool)
			refusal.Revision = number
			return Written{}, refusal
		}
		// Machines must not be pointed at content that cannot be served.
		data, err := h.blobs.ReadVerified(tx, digest.FromBytes(old.GetDigest()))
		if err != nil {
			return Written{}, blob.MissingIsDamage(err)
		}
		if err := h.checkFollowers(pool, data, force); err != nil {
			return Written{}, err
		}
		previous := pool.Revision()
		err = records.AddRevision(tx, pool, &recordv1.Revision{
			Digest:     old.GetDigest(),
			Size:       old.GetSize(),
			Format:     old.GetFormat(),
			Author:     author,
			Note:       note,
			RollbackOf: number,
		})
		if err != nil {
			return Written{}, err
		}
		records.SavePool(tx, pool, recordv1.Event_KIND_POOL_CHANGED)
		return Written{Pool: h.poolOf(pool, tx.Cluster), Previous: previous}, nil
	})
}

func isReplacedBySource(revision *recordv1.Revision, source *recordv1.Source) bool {
	return revision.GetNumber() < source.GetRevision() && !bytes.Equal(revision.GetDigest(), source.GetDigest())
}

func (h historyEditor) Prune(ctx context.Context, target Target, keep uint32, dryRun bool) (Pruned, error) {
	if keep == 0 {
		return Pruned{}, errdefs.Invalid.Errorf("say how many revisions to keep: at least 1")
	}
	// If this fails, the reply only lacks the fetches that are not saved yet.
	_ = h.saveActivity(ctx, target.Cluster, target.Pool)
	options := txn.Options{AllowWhenFull: true}
	return updatePool(ctx, h.db, target, options, func(tx *txn.Tx, pool records.Pool) (Pruned, error) {
		newestDropped := newestNotKept(pool, keep)
		dropped, err := records.Revisions(tx.Reader, pool, newestDropped, math.MaxInt)
		if err != nil {
			return Pruned{}, err
		}
		if !pool.HasRunningRollout() {
			dropped = records.WithCandidate(pool, dropped)
		}
		pruned := Pruned{Revisions: revisionsOf(pool, dropped), Current: pool.Revision(), GraceEnd: timeOf(h.graceEnd(tx))}
		if dryRun || len(dropped) == 0 {
			return pruned, nil
		}
		return pruned, h.drop(tx, pool, newestDropped)
	})
}

func (h historyEditor) drop(tx *txn.Tx, pool records.Pool, newest uint32) error {
	if err := records.DropRevisions(tx, pool, newest, h.graceEnd(tx)); err != nil {
		return err
	}
	if !pool.HasRunningRollout() {
		if err := records.DropCandidate(tx, pool, h.graceEnd(tx)); err != nil {
			return err
		}
	}
	records.SavePoolQuietly(tx, pool)
	return nil
}

// newestNotKept returns the number of the revision that comes before a pool's newest keep ones, or 0.
func newestNotKept(pool records.Pool, keep uint32) uint32 {
	for number := range pool.NumbersFrom(pool.Revision()) {
		if keep == 0 {
			return number
		}
		keep--
	}
	return 0
}
