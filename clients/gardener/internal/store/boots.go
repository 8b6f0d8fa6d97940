package store

import (
	"context"

	bootstorev1 "github.com/bootstore/bootstore/gen/bootstore/v1"
)

// WorkerOf returns the name of the Worker that a pool was adopted from, or "".
func (c Client) WorkerOf(ctx context.Context, cluster, name string) (string, error) {
	pool, err := c.API.GetPool(ctx, &bootstorev1.GetPoolRequest{Cluster: cluster, Pool: name})
	return pool.GetSource().GetWorker(), err
}

// FailedBoots returns the latest of a pool's failed boots after a position.
func (c Client) FailedBoots(
	ctx context.Context, cluster, pool string, after uint64, limit int,
) (*bootstorev1.ListBootsResponse, error) {
	return c.API.ListBoots(ctx, &bootstorev1.ListBootsRequest{
		Cluster:       cluster,
		Pool:          pool,
		State:         bootstorev1.BootState_BOOT_STATE_FAILED,
		AfterPosition: after,
		PageSize:      uint32(limit),
	})
}
