//go:build integration

package replicas_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	bootstorev1 "github.com/bootstore/bootstore/gen/bootstore/v1"
	"github.com/bootstore/bootstore/test/fleet"
	"github.com/bootstore/bootstore/test/rig"
)

func TestManyWatchesShareOneReadOfTheLog(t *testing.T) {
	t.Parallel()
	const watchCount, poolCount = 200, 300
	writer, watcher := startPair(t, rig.StartRedis(t, "redis-7").URL())
	var streams []bootstorev1.BootstoreService_WatchClient
	for range watchCount {
		stream, err := watcher.API.Watch(t.Context(), &bootstorev1.WatchRequest{Cluster: "demo"})
		require.NoError(t, err)
		_, err = stream.Recv()
		require.NoError(t, err)
		streams = append(streams, stream)
	}
	var pools []fleet.Pool
	for i := range poolCount {
		pools = append(pools, fleet.Pool{Name: fmt.Sprint("p", i), Data: []byte(script)})
	}
	writer.Apply("demo", pools)

	for _, stream := range streams {
		seen := map[string]bool{}
		for len(seen) < poolCount {
			reply, err := stream.Recv()
			require.NoError(t, err)
			for _, event := range reply.GetEvents() {
				if event.GetType() == bootstorev1.Event_TYPE_POOL_CHANGED {
					seen[event.GetPool()] = true
				}
			}
		}
	}
	// The second read is for the header's change, if the store has one.
	assert.LessOrEqual(t, watcher.Metric(t, `bootstore_backend_request_duration_seconds_count{operation="entries"}`), 2.0)
}
