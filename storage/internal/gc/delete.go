package gc

import (
	"context"
	"errors"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	recordv1 "github.com/bootstore/bootstore/gen/bootstore/record/v1"
	"github.com/bootstore/bootstore/internal/errdefs"
	"github.com/bootstore/bootstore/storage/backend"
	"github.com/bootstore/bootstore/storage/internal/records"
	"github.com/bootstore/bootstore/storage/internal/schema"
	"github.com/bootstore/bootstore/storage/internal/txn"
)

// poolsPerStep allows for the several records that a pool's deletion touches.
const poolsPerStep = txn.StepSize / 4

// errOvertaken ends a deletion that another replica has finished.
var errOvertaken = errors.New("the deletion is already finished")

// DeleteCluster deletes a cluster with its tokens. If it has pools, force must be set. The cluster is gone for
// readers from the first step on, and its name is free after the last. It also resumes an interrupted deletion.
func (c *Collector) DeleteCluster(ctx context.Context, cluster string, force bool) error {
	deletion, err := step(ctx, c, cluster, nil, func(tx *txn.Tx) (uint64, error) {
		switch {
		case tx.Cluster.GetDeletion() != 0 && !tx.Cluster.GetDeletionIsRelease():
			return tx.Cluster.GetDeletion(), nil
		case !records.ClusterExists(tx.Cluster):
			return 0, records.ClusterNotFound(cluster)
		case tx.Cluster.GetPools() > 0 && !force:
			return 0, errdefs.Refused.Errorf("cluster %q has %d pools: delete them first, or use force", cluster, tx.Cluster.GetPools())
		}
		tx.Cluster.CreateTime = 0
		tx.Cluster.Settings = nil
		tx.Cluster.Deletion = rand.Uint64() | 1
		tx.Cluster.DeletionIsRelease = false
		return tx.Cluster.GetDeletion(), nil
	})
	if err != nil {
		return err
	}
	return c.finishForCaller(ctx, cluster, deletion)
}

func (c *Collector) finishForCaller(ctx context.Context, cluster string, deletion uint64) error {
	// A caller that gives up must not leave the name blocked. The store's shutdown still ends the work.
	if err := c.finishDeletion(context.WithoutCancel(ctx), cluster, deletion); err != nil {
		return err
	}
	return c.flush(ctx, cluster)
}

func (c *Collector) finishDeletion(ctx context.Context, cluster string, deletion uint64) error {
	err := c.deletePoolsAndTokens(ctx, cluster, deletion)
	if err == nil {
		err = c.deletionStep(ctx, cluster, deletion, nil, func(tx *txn.Tx) error {
			endDeletion(tx)
			return nil
		})
	}
	if errors.Is(err, errOvertaken) {
		return nil
	}
	return err
}

func endDeletion(tx *txn.Tx) {
	hasOtherPools := tx.Cluster.GetDeletionIsRelease() && tx.Cluster.GetPools() > 0
	tx.Cluster.Deletion = 0
	tx.Cluster.DeletionIsRelease = false
	tx.Cluster.OwnerUid = ""
	tx.Cluster.ReleaseTime = 0
	tx.Cluster.Settings = nil
	if hasOtherPools {
		tx.Emit(&recordv1.Event{Kind: recordv1.Event_KIND_CLUSTER_CHANGED})
		return
	}
	tx.Cluster.CreateTime = 0
	tx.Cluster.Pools = 0
	tx.Emit(&recordv1.Event{Kind: recordv1.Event_KIND_CLUSTER_DELETED})
}

// deletionStep is a step that runs only while this deletion is under way, and so never touches a later cluster.
func (c *Collector) deletionStep(
	ctx context.Context, cluster string, deletion uint64, prefetch []backend.Key, run func(*txn.Tx) error,
) error {
	return c.write(ctx, cluster, prefetch, func(tx *txn.Tx) error {
		if tx.Cluster.GetDeletion() != deletion {
			return errOvertaken
		}
		return run(tx)
	})
}

func (c *Collector) deletePoolsAndTokens(ctx context.Context, cluster string, deletion uint64) error {
	if err := c.revokeTokens(ctx, cluster, deletion); err != nil {
		return err
	}
	var poolNames []string
	standIns := map[string]*recordv1.Pool{}
	err := c.DB.Stream(ctx, cluster, schema.Pools, func(name string, value []byte) error {
		poolNames = append(poolNames, name)
		if pool, _ := txn.Decode[recordv1.Pool](schema.PoolKey(name), value); pool == nil {
			standIns[name] = &recordv1.Pool{Current: &recordv1.Revision{Number: 1}}
		}
		return nil
	})
	if err != nil {
		return err
	}
	if err := c.completeStandIns(ctx, cluster, standIns); err != nil {
		return err
	}
	slices.Sort(poolNames)
	for batch := range slices.Chunk(poolNames, poolsPerStep) {
		err := c.deletionStep(ctx, cluster, deletion, records.PoolKeys(batch...), func(tx *txn.Tx) error {
			return c.deletePools(tx, batch, standIns)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// completeStandIns works out the revision numbers of the pools whose records are damaged, from their
// earlier revisions. Deleting the cluster is the way to be rid of such records.
func (c *Collector) completeStandIns(ctx context.Context, cluster string, standIns map[string]*recordv1.Pool) error {
	if len(standIns) == 0 {
		return nil
	}
	return c.DB.Stream(ctx, cluster, schema.Revisions, func(name string, value []byte) error {
		pool := standIns[schema.PoolOf(name)]
		revision, _ := txn.Decode[recordv1.Revision](schema.Revisions.Key(name), value)
		if number := revision.GetNumber(); pool != nil && number != 0 {
			if pool.GetCurrent().GetNumber() == 1 || number <= pool.GetPruned() {
				pool.Pruned = number - 1
			}
			pool.Current.Number = max(pool.GetCurrent().GetNumber(), number+1)
		}
		return nil
	})
}

func (c *Collector) deletePools(tx *txn.Tx, poolNames []string, standIns map[string]*recordv1.Pool) error {
	var live []records.Pool
	var keys []backend.Key
	for _, name := range slices.Compact(slices.Clone(poolNames)) {
		pool, err := records.LoadPool(tx.Reader, name)
		if errors.Is(err, errdefs.Damaged) && standIns[name] != nil {
			pool.Pool = proto.CloneOf(standIns[name])
			// Its revocations are not known, so all its links end. The serial must be above any that a replica has cached.
			pool.Links = records.RevokeLinks(nil, tx.Now, tx.Now)
			pool.Serial = uint64(tx.Now)
		} else if err != nil {
			return err
		}
		if pool.IsLive() && (pool.GetSource() != nil || !tx.Cluster.GetDeletionIsRelease()) {
			live = append(live, pool)
			keys = append(keys, records.DropHistoryKeys(pool)...)
		}
	}
	if err := tx.Prefetch(keys...); err != nil {
		return err
	}
	for _, pool := range live {
		if err := records.DeletePool(tx, pool, c.graceEnd(tx)); err != nil {
			return err
		}
	}
	return nil
}

// revokeTokens revokes the tokens of a cluster, so that they cannot read the next cluster of its name.
func (c *Collector) revokeTokens(ctx context.Context, cluster string, deletion uint64) error {
	proofs := map[string][]byte{}
	err := c.DB.Stream(ctx, schema.SystemSpace, schema.Tokens, func(name string, value []byte) error {
		// A token whose record is damaged does not work anyway.
		token, err := txn.Decode[recordv1.Token](schema.Tokens.Key(name), value)
		if err == nil && strings.HasPrefix(name, cluster+"/") {
			proofs[name] = token.GetProof()
		}
		return nil
	})
	if err != nil || len(proofs) == 0 {
		return err
	}
	// Tokens are in another space than the cluster. If the deletion is still
	// under way now, none that was found is a later cluster's.
	if err := c.deletionStep(ctx, cluster, deletion, nil, func(*txn.Tx) error { return nil }); err != nil {
		return err
	}
	for batch := range slices.Chunk(slices.Collect(maps.Keys(proofs)), poolsPerStep) {
		err := c.write(ctx, schema.SystemSpace, schema.KeysOf(batch, schema.Tokens.Key), func(tx *txn.Tx) error {
			for _, name := range batch {
				if err := records.RevokeProof(tx, name, proofs[name]); err != nil {
					return err
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}
