package store

import (
	"context"
	"fmt"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/bootstore/bootstore/clients/gardener/internal/decide"
	"github.com/bootstore/bootstore/clients/gardener/internal/worker"
	bootstorev1 "github.com/bootstore/bootstore/gen/bootstore/v1"
)

// cluster returns nil if bootstore does not have the cluster.
func (c Client) cluster(ctx context.Context, name string) (*bootstorev1.Cluster, error) {
	cluster, err := c.API.GetCluster(ctx, &bootstorev1.GetClusterRequest{Cluster: name})
	if err != nil && status.Code(err) != codes.NotFound {
		return nil, fmt.Errorf("reading from bootstore: %w", err)
	}
	return cluster, nil
}

// checkShoot makes sure that the cluster in bootstore is not another Shoot's. It releases the cluster of an earlier
// Shoot of the same name, so that the Worker's Shoot inherits nothing.
func (c Client) checkShoot(ctx context.Context, state *decide.State) error {
	ctx, cancel := c.withTimeout(ctx)
	defer cancel()
	name := state.Worker.Namespace
	cluster, err := c.cluster(ctx, name)
	if err != nil {
		return err
	}
	state.StoredCluster = cluster
	if !decide.ClusterBelongsToOtherShoot(state) {
		return nil
	}
	if !decide.MayReplaceShoot(state) {
		return status.Errorf(codes.FailedPrecondition,
			"cluster %q belongs to another Shoot of this name, with the UID %q", name, cluster.GetShootUid())
	}
	state.StoredCluster = nil
	return c.releaseCluster(ctx, name, decide.Release{ShootUID: cluster.GetShootUid()})
}

// Release removes from bootstore what goes with a Worker that is deleted, or has migrated.
func (c Client) Release(ctx context.Context, w *worker.Head, release decide.Release) error {
	if release.ShootUID != "" || release.AfterGracePeriod {
		if err := c.releaseCluster(ctx, w.Namespace, release); err != nil {
			return err
		}
	}
	if !release.Pools {
		return nil
	}
	cluster, err := c.cluster(ctx, w.Namespace)
	if err != nil {
		return err
	}
	if !decide.MayDeletePools(w, cluster) {
		return nil
	}
	pools, err := c.Pools(ctx, w.Namespace)
	if err != nil {
		return err
	}
	return c.DeletePools(ctx, w.Namespace, decide.PoolsAdoptedFrom(w.Name, pools))
}

func (c Client) releaseCluster(ctx context.Context, name string, release decide.Release) error {
	_, err := c.API.ReleaseCluster(ctx, &bootstorev1.ReleaseClusterRequest{
		Cluster:          name,
		ShootUid:         release.ShootUID,
		AfterGracePeriod: release.AfterGracePeriod,
	})
	if err != nil {
		return fmt.Errorf("releasing the cluster in bootstore: %w", err)
	}
	return nil
}
