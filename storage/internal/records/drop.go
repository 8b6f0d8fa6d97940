package records

import (
	"cmp"
	"errors"
	"slices"

	recordv1 "github.com/bootstore/bootstore/gen/bootstore/record/v1"
	"github.com/bootstore/bootstore/internal/digest"
	"github.com/bootstore/bootstore/internal/errdefs"
	"github.com/bootstore/bootstore/storage/backend"
	"github.com/bootstore/bootstore/storage/internal/schema"
	"github.com/bootstore/bootstore/storage/internal/txn"
)

// Dropping revisions takes two stages, so that it is quick for a history of any length. First the pool stops
// having them, and their numbers go into a DroppedRevisions record. Later, sweeps delete their records.

// DropRevisions makes a pool forget its revisions up to newest, which must be below the current one.
// Their content stays until keepUntil. The caller saves the pool.
func DropRevisions(tx *txn.Tx, pool Pool, newest uint32, keepUntil int64) error {
	ranges := pool.rangesUpTo(newest)
	if len(ranges) == 0 {
		return nil
	}
	key := schema.DroppedRevisionsKey(pool.Name)
	dropped, err := loadDropped(tx, pool)
	if err != nil {
		return err
	}
	for _, numbers := range ranges {
		numbers.KeepUntil = keepUntil
	}
	dropped.Ranges = append(dropped.Ranges, ranges...)
	tx.Put(key, dropped)
	ScheduleCollection(tx, tx.Now)

	pool.Pruned = newest
	pool.Restoring = false
	pool.Gaps = slices.DeleteFunc(pool.Gaps, func(gap *recordv1.RevisionRange) bool { return gap.GetLast() <= newest })
	return nil
}

// loadDropped takes a damaged record for an empty one. Its revisions then stay, but block no deletion.
func loadDropped(tx *txn.Tx, pool Pool) (*recordv1.DroppedRevisions, error) {
	dropped, err := txn.LoadIfIntact[recordv1.DroppedRevisions](tx.Reader, schema.DroppedRevisionsKey(pool.Name))
	return cmp.Or(dropped, &recordv1.DroppedRevisions{}), err
}

// DropHistory is DropRevisions for all revisions of a pool whose record is about to be replaced.
func DropHistory(tx *txn.Tx, pool Pool, keepUntil int64) error {
	if err := tx.Prefetch(DropHistoryKeys(pool)...); err != nil {
		return err
	}
	if err := DropRevisions(tx, pool, pool.Revision()-1, keepUntil); err != nil {
		return err
	}
	if err := DropCandidate(tx, pool, keepUntil); err != nil {
		return err
	}
	if pool.GetCurrent().GetDigest() == nil {
		return nil // it stands in for a damaged record
	}
	return MarkForCollection(tx, pool.Digest(), keepUntil)
}

// DropHistoryKeys returns the keys that DropHistory reads.
func DropHistoryKeys(pool Pool) []backend.Key {
	return []backend.Key{schema.DroppedRevisionsKey(pool.Name), schema.GCCandidateKey(pool.Digest())}
}

// Sweep deletes the records of up to limit dropped revisions of a pool, and marks their content for collection.
// It returns how many numbers it went through, and whether none are left.
func Sweep(tx *txn.Tx, pool Pool, limit int) (swept int, isDone bool, err error) {
	key := schema.DroppedRevisionsKey(pool.Name)
	dropped, err := loadDropped(tx, pool)
	if err != nil {
		return 0, false, err
	}
	for len(dropped.GetRanges()) > 0 && swept < limit {
		numbers := dropped.GetRanges()[0]
		count := max(0, min(int(numbers.GetLast())-int(numbers.GetFirst())+1, limit-swept))
		found, err := sweepNumbers(tx, pool, numbers, count)
		if err != nil {
			return 0, false, err
		}
		swept += max(count, 1)
		numbers.First += uint32(count)
		// A whole step without a record means a damaged range, which could have billions of numbers.
		if numbers.GetFirst() > numbers.GetLast() || found == 0 && count == txn.StepSize {
			dropped.Ranges = dropped.Ranges[1:]
		}
	}
	tx.Put(key, dropped) // an empty record is deleted
	return swept, len(dropped.GetRanges()) == 0, nil
}

// sweepNumbers sweeps the first count numbers of a range, and returns how many of them had a record.
func sweepNumbers(tx *txn.Tx, pool Pool, numbers *recordv1.RevisionRange, count int) (found int, err error) {
	keys := make([]backend.Key, count)
	for i := range keys {
		keys[i] = schema.RevisionKey(pool.Name, numbers.GetFirst()+uint32(i))
	}
	if err := tx.Prefetch(keys...); err != nil {
		return 0, err
	}
	var contents []digest.Digest
	for i, key := range keys {
		revision, err := txn.Load[recordv1.Revision](tx.Reader, key)
		if err != nil && !errors.Is(err, errdefs.Damaged) {
			return 0, err
		}
		if revision != nil {
			found++
			contents = append(contents, digest.FromBytes(revision.GetDigest()))
		}
		// A restore may have given the pool this number again.
		if number := numbers.GetFirst() + uint32(i); number == pool.Revision() || !pool.HasRevision(number) {
			tx.Delete(key)
		}
	}
	if err := tx.Prefetch(schema.KeysOf(contents, schema.GCCandidateKey)...); err != nil {
		return 0, err
	}
	for _, d := range contents {
		if err := MarkForCollection(tx, d, numbers.GetKeepUntil()); err != nil {
			return 0, err
		}
	}
	return found, nil
}
