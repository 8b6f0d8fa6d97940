// Package store makes the reconciler's calls to bootstore. A Worker's namespace is its cluster there.
package store

import (
	"context"
	"fmt"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/bootstore/bootstore/clients/client"
	"github.com/bootstore/bootstore/clients/gardener/internal/fanout"
	bootstorev1 "github.com/bootstore/bootstore/gen/bootstore/v1"
)

// availabilityTimeout is how long a store may take before it counts as down.
const availabilityTimeout = 5 * time.Second

// Client calls bootstore's gRPC API, like any other client.
type Client struct {
	API *client.Client
	// Timeout, unless it is 0, bounds each call that adopts or fetches userData.
	Timeout time.Duration
}

func (c Client) withTimeout(ctx context.Context) (context.Context, context.CancelFunc) {
	if c.Timeout <= 0 {
		return context.WithCancel(ctx)
	}
	return context.WithTimeout(ctx, c.Timeout)
}

// IsAvailable reports whether bootstore takes the reconciler's token, and can read from its backend.
func (c Client) IsAvailable(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, availabilityTimeout)
	defer cancel()
	// Any name will do, since "not found" is an answer too.
	_, err := c.cluster(ctx, "bootstore-gardener")
	return err == nil
}

// Pools lists a cluster's pools. A cluster that does not exist has none.
func (c Client) Pools(ctx context.Context, cluster string) ([]*bootstorev1.Pool, error) {
	pools, err := c.API.Pools(ctx, cluster)
	if status.Code(err) == codes.NotFound {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("reading from bootstore: %w", err)
	}
	return pools, nil
}

// DeletePools deletes pools. It fails for a pool that has had a new revision since it was read.
func (c Client) DeletePools(ctx context.Context, cluster string, pools []*bootstorev1.Pool) error {
	return fanout.ForEach(ctx, pools, func(ctx context.Context, _ int, pool *bootstorev1.Pool) error {
		_, err := c.API.DeletePool(ctx, &bootstorev1.DeletePoolRequest{
			Cluster:          cluster,
			Pool:             pool.GetName(),
			ExpectedRevision: new(pool.GetRevision()),
		})
		if err != nil && status.Code(err) != codes.NotFound {
			return fmt.Errorf("deleting pool %q: %w", pool.GetName(), err)
		}
		return nil
	})
}
