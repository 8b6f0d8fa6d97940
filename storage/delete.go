package storage

import (
	"context"
	"math"
	"math/rand/v2"

	recordv1 "github.com/bootstore/bootstore/gen/bootstore/record/v1"
)

// DeletePool drops all of a pool's revisions and leaves a tombstone. Its
// following links end now, and its pinned links with the grace period.
func (s *Store) DeletePool(ctx context.Context, t Target) error {
	_, err := updatePool(ctx, s, t, true, func(tx *txn, pool Pool) (struct{}, error) {
		return struct{}{}, tx.deletePool(pool)
	})
	return err
}

func (tx *txn) deletePool(pool Pool) error {
	revisions, err := tx.revisions(pool, pool.Revision(), math.MaxInt)
	if err != nil {
		return err
	}
	tx.drop(pool, revisions)
	tx.cluster.Pools--
	tx.cluster.Roster = rand.Uint64()
	pool.Pool = &recordv1.Pool{Serial: pool.GetSerial(), Links: revoked(pool.GetLinks(), tx.now, tx.graceEnd(), true)}
	tx.savePool(pool, recordv1.Event_KIND_POOL_DELETED)
	return nil
}
