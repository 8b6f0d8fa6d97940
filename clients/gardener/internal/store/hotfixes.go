package store

import (
	"context"
	"fmt"

	"github.com/bootstore/bootstore/clients/gardener/internal/decide"
	bootstorev1 "github.com/bootstore/bootstore/gen/bootstore/v1"
	"github.com/bootstore/bootstore/internal/batching"
)

// Hotfixes lists the hotfixes of a cluster. It fails for a cluster that the store does not have, since a store
// that has lost its data knows nothing about them.
func (c Client) Hotfixes(ctx context.Context, cluster string) (decide.SavedHotfixes, error) {
	pools, err := c.API.Pools(ctx, cluster)
	if err != nil {
		return decide.SavedHotfixes{}, fmt.Errorf("reading from bootstore: %w", err)
	}
	return decide.HotfixesOf(pools), nil
}

// FetchHotfixes returns the contents of hotfixes by pool name.
func (c Client) FetchHotfixes(ctx context.Context, cluster string, hotfixes decide.Hotfixes) (map[string][]byte, error) {
	contents := map[string][]byte{}
	for pool, hotfix := range hotfixes {
		data, err := c.fetchBlob(ctx, cluster, hotfix.Digest)
		if err != nil {
			return nil, err
		}
		contents[pool] = data
	}
	return contents, nil
}

// WriteHotfixes writes pools as an operator would, and then reads the state's stored pools again.
func (c Client) WriteHotfixes(
	ctx context.Context, state *decide.State, settings decide.Settings, writes []*bootstorev1.PoolWrite,
) error {
	for _, batch := range batching.Split(writes) {
		request := &bootstorev1.ApplyPoolsRequest{Cluster: state.Worker.Namespace, Pools: batch, Exact: true, Force: true}
		if _, err := c.apply(ctx, request); err != nil {
			return err
		}
	}
	return c.readPools(ctx, state, settings)
}
