package records

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	recordv1 "github.com/bootstore/bootstore/gen/bootstore/record/v1"
	"github.com/bootstore/bootstore/internal/digest"
	"github.com/bootstore/bootstore/internal/errdefs"
	"github.com/bootstore/bootstore/storage/backend"
	"github.com/bootstore/bootstore/storage/internal/blob"
	"github.com/bootstore/bootstore/storage/internal/schema"
	"github.com/bootstore/bootstore/storage/internal/txn"
)

// ErrRevisionMissing marks the errdefs.Damaged for a revision that its pool has, but whose record is gone.
var ErrRevisionMissing = errors.New("is missing")

// VisitRevisions calls visit for up to limit of a pool's revisions, from the number newest downwards.
// For a revision that is missing or damaged, visit gets an error in its place.
func VisitRevisions(
	r *txn.Reader, pool Pool, newest uint32, limit int, visit func(number uint32, revision *recordv1.Revision, err error) error,
) error {
	// It reads a page at a time, so that a damaged number costs no more than the records that exist.
	for limit > 0 {
		page := firstNumbers(pool, newest, min(limit, txn.PageSize))
		if len(page) == 0 {
			return nil
		}
		if err := visitPage(r, pool, page, visit); err != nil {
			return err
		}
		newest = page[len(page)-1] - 1
		limit -= len(page)
	}
	return nil
}

func firstNumbers(pool Pool, newest uint32, count int) []uint32 {
	var numbers []uint32
	for number := range pool.NumbersFrom(newest) {
		numbers = append(numbers, number)
		if len(numbers) == count {
			break
		}
	}
	return numbers
}

func visitPage(r *txn.Reader, pool Pool, numbers []uint32, visit func(uint32, *recordv1.Revision, error) error) error {
	if numbers[0] == pool.Revision() {
		if err := visit(pool.Revision(), pool.GetCurrent(), nil); err != nil {
			return err
		}
		numbers = numbers[1:]
	}
	keys := schema.KeysOf(numbers, func(number uint32) backend.Key { return schema.RevisionKey(pool.Name, number) })
	if err := r.Prefetch(keys...); err != nil {
		return err
	}
	for i, number := range numbers {
		revision, readErr := txn.Load[recordv1.Revision](r, keys[i])
		if readErr == nil && revision == nil {
			readErr = errdefs.Damaged.Errorf("revision %d of pool %q %w", number, pool.Name, ErrRevisionMissing)
		}
		if err := visit(number, revision, readErr); err != nil {
			return err
		}
	}
	return nil
}

// Revisions returns up to limit of a pool's revisions, from the number newest downwards.
func Revisions(r *txn.Reader, pool Pool, newest uint32, limit int) ([]*recordv1.Revision, error) {
	var revisions []*recordv1.Revision
	err := VisitRevisions(r, pool, newest, limit, func(_ uint32, revision *recordv1.Revision, err error) error {
		revisions = append(revisions, revision)
		return err
	})
	if err != nil {
		return nil, err
	}
	return revisions, nil
}

// Revision returns one revision of a pool, which may be its candidate. The number 0 means the current one.
func Revision(r *txn.Reader, pool Pool, number uint32) (*recordv1.Revision, error) {
	if number == 0 {
		return pool.GetCurrent(), nil
	}
	if number == pool.Candidate().GetNumber() {
		return pool.Candidate(), nil
	}
	if number > pool.Revision() || number <= pool.GetPruned() {
		return nil, errdefs.NotFound.Errorf("pool %q has no revision %d: it has %d to %d",
			pool.Name, number, pool.GetPruned()+1, pool.Revision())
	}
	if !pool.HasRevision(number) {
		return nil, errdefs.NotFound.Errorf(
			"pool %q has no revision %d: it was a withdrawn candidate, or a restore has dropped it", pool.Name, number)
	}
	revisions, err := Revisions(r, pool, number, 1)
	if err != nil {
		return nil, err
	}
	return revisions[0], nil
}

// Recheck reads a revision and its content on one version, past all caches. It settles whether a revision that
// looked damaged to an unpinned reader is so: the error is errdefs.NotFound if it was only dropped meanwhile.
func Recheck(ctx context.Context, db *txn.DB, blobs *blob.Store, pool Pool, number uint32) (*recordv1.Revision, []byte, error) {
	var revision *recordv1.Revision
	data, err := txn.Read(ctx, db, pool.Cluster, func(r *txn.Reader) ([]byte, error) {
		current, _, err := LivePool(r, pool.Name)
		if err != nil {
			return nil, err
		}
		revision, err = Revision(r, current, number)
		if err != nil {
			return nil, err
		}
		data, err := blobs.ReadUncached(r, digest.FromBytes(revision.GetDigest()))
		if errors.Is(blob.MissingIsDamage(err), errdefs.Damaged) {
			return nil, fmt.Errorf("revision %d of pool %q: %w", number, pool.Name, blob.MissingIsDamage(err))
		}
		return data, err
	})
	return revision, data, err
}

// AddRevision gives next its number and time, and makes it the pool's current revision. That ends a rollout
// that is running. The caller saves the pool.
func AddRevision(tx *txn.Tx, pool Pool, next *recordv1.Revision) error {
	next.Number = pool.HighestRevision() + 1
	next.Time = tx.Now
	AbortRollout(tx, pool, fmt.Sprintf("revision %d was written meanwhile", next.GetNumber()))
	return makeCurrent(tx, pool, next)
}

func makeCurrent(tx *txn.Tx, pool Pool, next *recordv1.Revision) error {
	if pool.IsLive() {
		tx.Put(schema.RevisionKey(pool.Name, pool.Revision()), pool.GetCurrent())
		pool.AddGap(pool.Revision(), next.GetNumber())
	} else {
		CountNewPool(tx)
		pool.Pruned = next.GetNumber() - 1
		pool.LastCurrent = nil
	}
	pool.Current = next
	if pool.GetLastRevision() <= next.GetNumber() {
		pool.LastRevision = 0
	}
	return NoteNewHolder(tx, digest.FromBytes(next.GetDigest()))
}

// searchSizes are how many revisions RevisionWith reads at first, and at most.
var searchSizes = []int{16, 1000}

// RevisionWith returns the pool's current revision if that has this content. Otherwise it returns the candidate, or
// the newest of the latest 1,000 revisions, that does. It returns nil if it finds none.
func RevisionWith(r *txn.Reader, pool Pool, content digest.Digest) (*recordv1.Revision, error) {
	hasContent := func(revision *recordv1.Revision) bool { return bytes.Equal(revision.GetDigest(), content[:]) }
	for _, revision := range []*recordv1.Revision{pool.GetCurrent(), pool.Candidate()} {
		if hasContent(revision) {
			return revision, nil
		}
	}
	var found *recordv1.Revision
	for _, size := range searchSizes {
		// A damaged revision is nil, and so has no content.
		err := VisitRevisions(r, pool, pool.Revision(), size, func(_ uint32, revision *recordv1.Revision, _ error) error {
			if found == nil && hasContent(revision) {
				found = revision
			}
			return nil
		})
		if err != nil || found != nil {
			return found, err
		}
	}
	return nil, nil
}
