package gc

import (
	"context"
	"slices"

	recordv1 "github.com/bootstore/bootstore/gen/bootstore/record/v1"
	"github.com/bootstore/bootstore/storage/internal/records"
	"github.com/bootstore/bootstore/storage/internal/schema"
	"github.com/bootstore/bootstore/storage/internal/txn"
)

// moveTombstones moves the tombstones of format 1 out of the pools table, where they slow down every list.
func (c *Collector) moveTombstones(ctx context.Context, cluster string) error {
	var deleted []string
	err := c.DB.Stream(ctx, cluster, schema.Pools, txn.Decoding(schema.Pools, func(name string, pool *recordv1.Pool) {
		if pool.GetCurrent() == nil {
			deleted = append(deleted, name)
		}
	}))
	if err != nil {
		return err
	}
	for batch := range slices.Chunk(deleted, poolsPerStep) {
		err := c.write(ctx, cluster, records.PoolKeys(batch...), func(tx *txn.Tx) error {
			for _, name := range batch {
				pool, err := records.LoadPool(tx.Reader, name)
				if err != nil {
					return err
				}
				records.SavePoolQuietly(tx, pool)
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return c.write(ctx, cluster, nil, func(tx *txn.Tx) error {
		tx.Cluster.TombstonesMoved = true
		return nil
	})
}
