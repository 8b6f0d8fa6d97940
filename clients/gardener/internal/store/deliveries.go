package store

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/bootstore/bootstore/clients/gardener/internal/decide"
	"github.com/bootstore/bootstore/clients/gardener/internal/fanout"
	"github.com/bootstore/bootstore/clients/gardener/internal/worker"
	bootstorev1 "github.com/bootstore/bootstore/gen/bootstore/v1"
	"github.com/bootstore/bootstore/internal/digest"
)

// clearTimeout keeps a store that hangs from holding up opt-outs.
const clearTimeout = 2 * time.Second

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
