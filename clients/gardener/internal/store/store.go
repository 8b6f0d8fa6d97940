// Package store makes the reconciler's calls to bootstore. A Worker's namespace is its cluster there.
package store

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/bootstore/bootstore/clients/client"
	"github.com/bootstore/bootstore/clients/gardener/internal/decide"
	"github.com/bootstore/bootstore/clients/gardener/internal/fanout"
	"github.com/bootstore/bootstore/clients/gardener/internal/worker"
	bootstorev1 "github.com/bootstore/bootstore/gen/bootstore/v1"
	"github.com/bootstore/bootstore/internal/digest"
)

const (
	// clearTimeout keeps a store that hangs from holding up opt-outs.
	clearTimeout = 2 * time.Second
	// answerTimeout is how long a store may take before it counts as down.
	answerTimeout = 5 * time.Second
)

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

// FetchPayloads fills in the payload bytes of those deliveries that need them and lack them.
func (c Client) FetchPayloads(
	ctx context.Context, cluster string, deliveries []decide.Delivery, needed func(decide.Delivery) bool,
) error {
	// Pools often have the same content, which is fetched once.
	lacking := map[digest.Digest][]*decide.Content{}
	for i, d := range deliveries {
		if d.Payload.Data == nil && needed(d) {
			lacking[d.Payload.Digest] = append(lacking[d.Payload.Digest], &deliveries[i].Payload)
		}
	}
	digests := slices.Collect(maps.Keys(lacking))
	return fanout.ForEach(ctx, digests, func(ctx context.Context, _ int, wanted digest.Digest) error {
		data, err := c.fetchBlob(ctx, cluster, wanted.String())
		if err != nil {
			return err
		}
		for _, payload := range lacking[wanted] {
			payload.Data = data
		}
		return nil
	})
}

func (c Client) fetchBlob(ctx context.Context, cluster, contentDigest string) ([]byte, error) {
	ctx, cancel := c.withTimeout(ctx)
	defer cancel()
	blob, err := c.API.GetBlob(ctx, &bootstorev1.GetBlobRequest{Cluster: cluster, Digest: contentDigest})
	if err != nil {
		return nil, fmt.Errorf("fetching from bootstore: %w", err)
	}
	return blob.GetData(), nil
}

// Answers reports whether bootstore takes the reconciler's token, and can read from its backend.
func (c Client) Answers(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	// Any name will do, since "not found" is an answer too.
	_, err := c.API.GetCluster(ctx, &bootstorev1.GetClusterRequest{Cluster: "bootstore-gardener"})
	return err == nil || status.Code(err) == codes.NotFound
}

// IsFailure reports whether an error comes from a call to bootstore.
func IsFailure(err error) bool {
	_, isStatus := status.FromError(err)
	return err != nil && isStatus
}

// ReportDeliveries records the delivery states of pools, by pool name.
func (c Client) ReportDeliveries(ctx context.Context, cluster string, states map[string]*bootstorev1.Delivery) error {
	if len(states) == 0 {
		return nil
	}
	if _, err := c.API.ReportDelivery(ctx, &bootstorev1.ReportDeliveryRequest{Cluster: cluster, Pools: states}); err != nil {
		return fmt.Errorf("reporting to bootstore: %w", err)
	}
	return nil
}

// ClearDeliveries records that the pools of a Worker that has opted out are neither delivered nor waiting.
func (c Client) ClearDeliveries(ctx context.Context, w *worker.Head) error {
	ctx, cancel := context.WithTimeout(ctx, clearTimeout)
	defer cancel()
	pools, err := c.Pools(ctx, w.Namespace)
	if err != nil {
		return err
	}
	states := map[string]*bootstorev1.Delivery{}
	for _, pool := range decide.PoolsAdoptedFrom(w.Name, pools) {
		states[pool.GetName()] = &bootstorev1.Delivery{}
	}
	return c.ReportDeliveries(ctx, w.Namespace, states)
}

// Pools lists a cluster's pools. A cluster that does not exist has none.
func (c Client) Pools(ctx context.Context, cluster string) ([]*bootstorev1.Pool, error) {
	pools, err := c.API.Pools(ctx, cluster)
	if status.Code(err) == codes.NotFound {
		return nil, nil
	}
	return pools, err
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
