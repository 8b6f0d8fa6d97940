package gc

import (
	"context"
	"math/rand/v2"

	recordv1 "github.com/bootstore/bootstore/gen/bootstore/record/v1"
	"github.com/bootstore/bootstore/storage/internal/records"
	"github.com/bootstore/bootstore/storage/internal/txn"
)

// ReleaseCluster is DeleteCluster for only the pools that have an owner, if the cluster has this owner's UID.
func (c *Collector) ReleaseCluster(ctx context.Context, cluster, ownerUID string) error {
	return c.releaseIf(ctx, cluster, func(tx *txn.Tx) bool {
		return ownerUID != "" && tx.Cluster.GetOwnerUid() == ownerUID
	})
}

// ReleaseClusterLater sets the cluster's release time to the end of the grace period, if the cluster has this
// owner's UID and no such time yet.
func (c *Collector) ReleaseClusterLater(ctx context.Context, cluster, ownerUID string) error {
	return c.DB.Write(ctx, cluster, txn.Options{AllowWhenFull: true}, func(tx *txn.Tx) error {
		isOwners := records.ClusterExists(tx.Cluster) && tx.Cluster.GetOwnerUid() == ownerUID
		if isOwners && tx.Cluster.GetReleaseTime() == 0 && tx.Cluster.GetDeletion() == 0 {
			records.SetReleaseTime(tx, c.graceEnd(tx))
		}
		return nil
	})
}

func isReleaseDue(cluster *recordv1.Cluster, now int64) bool {
	return cluster.GetReleaseTime() != 0 && cluster.GetReleaseTime() <= now
}

// releaseIfDue checks the time in the release's own transaction, since an owner may have written meanwhile.
func (c *Collector) releaseIfDue(ctx context.Context, cluster string) error {
	return c.releaseIf(ctx, cluster, func(tx *txn.Tx) bool { return isReleaseDue(tx.Cluster, tx.Now) })
}

func (c *Collector) releaseIf(ctx context.Context, cluster string, condition func(*txn.Tx) bool) error {
	deletion, err := step(ctx, c, cluster, nil, func(tx *txn.Tx) (uint64, error) {
		if !condition(tx) {
			return 0, nil
		}
		if tx.Cluster.GetDeletion() == 0 {
			tx.Cluster.Deletion = rand.Uint64() | 1
			tx.Cluster.DeletionIsRelease = true
		}
		return tx.Cluster.GetDeletion(), nil
	})
	if err != nil || deletion == 0 {
		return err
	}
	return c.finishForCaller(ctx, cluster, deletion)
}

// graceEnd returns when the links of the cluster's pools end if they are deleted now. For a cluster whose owner has
// left, the grace period began then.
func (c *Collector) graceEnd(tx *txn.Tx) int64 {
	if tx.Cluster.GetDeletionIsRelease() && tx.Cluster.GetReleaseTime() != 0 {
		return tx.Cluster.GetReleaseTime()
	}
	return tx.Now + c.Grace.Milliseconds()
}
