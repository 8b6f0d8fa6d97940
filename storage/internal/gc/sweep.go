package gc

import (
	"context"

	"github.com/bootstore/bootstore/storage/internal/records"
	"github.com/bootstore/bootstore/storage/internal/schema"
	"github.com/bootstore/bootstore/storage/internal/txn"
)

// sweepsPerStep allows for the two reads from the backend that each pool's sweep needs.
const sweepsPerStep = 50

// sweep deletes the records of all dropped revisions.
func (c *Collector) sweep(ctx context.Context, cluster string) error {
	waiting, err := c.streamNames(ctx, cluster, schema.DroppedRevisions)
	if err != nil {
		return err
	}
	for len(waiting) > 0 {
		batch := waiting[:min(len(waiting), sweepsPerStep)]
		keys := append(records.PoolKeys(batch...), schema.KeysOf(batch, schema.DroppedRevisionsKey)...)
		finished, err := step(ctx, c, cluster, keys, func(tx *txn.Tx) (int, error) { return sweepPools(tx, batch) })
		if err != nil {
			return err
		}
		waiting = waiting[finished:]
	}
	return nil
}

// sweepPools sweeps pools until the step is full, and returns how many of them are finished.
func sweepPools(tx *txn.Tx, poolNames []string) (int, error) {
	room := txn.StepSize
	for i, name := range poolNames {
		pool, err := records.LoadPool(tx.Reader, name)
		if err != nil {
			return 0, err
		}
		swept, isDone, err := records.Sweep(tx, pool, room)
		if err != nil || !isDone {
			return i, err
		}
		room -= swept
	}
	return len(poolNames), nil
}
