// Package gc does the store's long deletions: of a cluster's pools, of dropped revisions, and of the blobs that
// no revision holds. Each is marked first, and then done in short transactions that check their own
// precondition. So other writes go on meanwhile, any replica may help, and interrupted work resumes.
//
// A blob's holders are the revisions themselves, so there is no counter or index that could drift.
package gc

import (
	"context"
	"errors"
	"fmt"
	"time"

	recordv1 "github.com/bootstore/bootstore/gen/bootstore/record/v1"
	"github.com/bootstore/bootstore/internal/errdefs"
	"github.com/bootstore/bootstore/internal/names"
	"github.com/bootstore/bootstore/storage/backend"
	"github.com/bootstore/bootstore/storage/internal/blob"
	"github.com/bootstore/bootstore/storage/internal/bootlog"
	"github.com/bootstore/bootstore/storage/internal/records"
	"github.com/bootstore/bootstore/storage/internal/schema"
	"github.com/bootstore/bootstore/storage/internal/txn"
)

// Collector collects garbage.
type Collector struct {
	DB    *txn.DB
	Blobs *blob.Store
	Boots *bootlog.Log
	Grace time.Duration
}

// CollectAll runs Collect on every cluster, deleted ones included, and returns the number of blobs removed.
// It also removes the boots that have expired.
func (c *Collector) CollectAll(ctx context.Context) (int, error) {
	// A shard that is down does not keep the clusters on the others from being collected.
	clusters, err := c.DB.ClusterSpaces(ctx)
	failures := []error{err}
	total := 0
	for _, cluster := range clusters {
		removed, err := c.Collect(ctx, cluster, false)
		total += removed
		if err != nil && !errors.Is(err, errdefs.NotFound) {
			failures = append(failures, fmt.Errorf("cluster %q: %w", cluster, err))
		}
		if ctx.Err() != nil {
			break
		}
	}
	failures = append(failures, c.Boots.ExpireAll(ctx))
	return total, errors.Join(failures...)
}

// Collect removes the blobs of a cluster that no revision holds and whose grace period is over.
// With skipGrace it removes all that no revision holds. It returns their number.
func (c *Collector) Collect(ctx context.Context, cluster string, skipGrace bool) (int, error) {
	if err := names.CheckCluster(cluster); err != nil {
		return 0, err
	}
	record, err := c.finishEarlierWork(ctx, cluster)
	if err != nil {
		return 0, err
	}
	if next := record.GetNextCollection(); next == 0 || !skipGrace && next > c.DB.Now() {
		return 0, nil
	}
	removed := 0
	mayPostpone := true
	for {
		r := &round{Collector: c, cluster: cluster, skipGrace: skipGrace, mayPostpone: mayPostpone}
		err := r.run(ctx)
		removed += r.removed
		if err == nil && r.removed > 0 {
			err = c.flush(ctx, cluster)
		}
		if err != nil || !r.isFull {
			return removed, err
		}
		if !mayPostpone && r.settled == 0 {
			return removed, nil // writers keep touching the candidates
		}
		mayPostpone = r.settled > 0
	}
}

// finishEarlierWork finishes an interrupted deletion of the cluster, a release that
// is due, and the move of its tombstones from format 1. It returns the cluster's record.
func (c *Collector) finishEarlierWork(ctx context.Context, cluster string) (*recordv1.Cluster, error) {
	record, err := c.loadCluster(ctx, cluster)
	if err != nil {
		return nil, err
	}
	if !record.GetTombstonesMoved() {
		if err := c.moveTombstones(ctx, cluster); err != nil {
			return nil, err
		}
	}
	switch {
	case record.GetDeletion() != 0:
		err = c.finishDeletion(ctx, cluster, record.GetDeletion())
	case isReleaseDue(record, c.DB.Now()):
		err = c.releaseIfDue(ctx, cluster)
	default:
		return record, nil
	}
	if err != nil {
		return nil, err
	}
	return c.loadCluster(ctx, cluster)
}

// loadCluster returns the record of a cluster, which may be deleted.
func (c *Collector) loadCluster(ctx context.Context, cluster string) (*recordv1.Cluster, error) {
	record, err := txn.Load[recordv1.Cluster](c.DB.Unpinned(ctx, cluster), schema.ClusterKey)
	if err == nil && record == nil {
		return nil, records.ClusterNotFound(cluster)
	}
	return record, err
}

// stepOptions are for one step of a deletion, which a full store must accept. The next collection repeats
// a step that a crash has lost. It could not tell that of the system space, which may be on another shard.
func stepOptions(space string, prefetch []backend.Key) txn.Options {
	return txn.Options{Prefetch: prefetch, AllowWhenFull: true, MayBeLost: space != schema.SystemSpace, Priority: txn.Step}
}

// flush returns once all earlier steps in a space are durable.
func (c *Collector) flush(ctx context.Context, space string) error {
	return c.DB.Write(ctx, space, txn.Options{AllowWhenFull: true}, func(*txn.Tx) error { return nil })
}

// write runs a step that has no result.
func (c *Collector) write(ctx context.Context, space string, prefetch []backend.Key, run func(*txn.Tx) error) error {
	return c.DB.Write(ctx, space, stepOptions(space, prefetch), run)
}

// step runs a step that has a result.
func step[T any](
	ctx context.Context, c *Collector, space string, prefetch []backend.Key, run func(*txn.Tx) (T, error),
) (T, error) {
	return txn.Update(ctx, c.DB, space, stepOptions(space, prefetch), run)
}

// streamNames returns the names of a table's records.
func (c *Collector) streamNames(ctx context.Context, cluster string, table *schema.Table) ([]string, error) {
	var found []string
	err := c.DB.Stream(ctx, cluster, table, func(name string, _ []byte) error {
		found = append(found, name)
		return nil
	})
	return found, err
}
