//go:build integration

package replicas_test

import (
	"fmt"
	"net/http"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	bootstorev1 "github.com/bootstore/bootstore/gen/bootstore/v1"
	"github.com/bootstore/bootstore/test/rig"
)

// awaitEvent reads a watch up to an event of a pool.
func awaitEvent(t *testing.T, stream bootstorev1.BootstoreService_WatchClient, cluster, pool string) {
	t.Helper()
	for {
		reply, err := stream.Recv()
		require.NoError(t, err)
		for _, event := range reply.GetEvents() {
			if event.GetCluster() == cluster && event.GetPool() == pool {
				return
			}
		}
	}
}

func TestAShardThatIsDownStopsOnlyItsClusters(t *testing.T) {
	t.Parallel()
	d := rig.StartCluster(t, "redis-8")
	flags := rig.SharedStore(t, d.URL)
	s := rig.StartServer(t, flags...)
	clusterOn := map[int]string{}
	for i := 0; len(clusterOn) < len(d.Pairs); i++ {
		cluster := fmt.Sprint("c", i)
		s.Put(cluster, "a", []byte(script))
		clusterOn[d.ShardOf(t, cluster)] = cluster
	}
	systemShard := d.ShardOf(t, "_system")
	otherShard, healthy := (systemShard+1)%3, clusterOn[(systemShard+2)%3]
	status := func(s *rig.Server, cluster string, header ...string) int {
		return s.REST(http.MethodGet, "/v1/clusters/"+cluster+"/pools/a", "", header...).Code
	}
	known := []string{"Authorization", "Bearer " + s.NewToken("known", bootstorev1.Role_ROLE_READ, "")}
	unused := []string{"Authorization", "Bearer " + s.NewToken("unused", bootstorev1.Role_ROLE_READ, "")}
	require.Equal(t, http.StatusOK, status(s, healthy, known...))
	watchOfAll, err := s.API.Watch(t.Context(), &bootstorev1.WatchRequest{})
	require.NoError(t, err)
	_, err = watchOfAll.Recv()
	require.NoError(t, err)

	expectOnlyStopped := func(shard int, pool string) {
		rig.Eventually(t, func(c *assert.CollectT) { assert.Zero(c, s.Metric(c, "bootstore_backend_up")) })
		assert.Equal(t, http.StatusServiceUnavailable, status(s, clusterOn[shard]))
		assert.Equal(t, pool, s.Fetch(s.Put(healthy, pool, []byte(pool)).GetBootUrl()).Body)
		assert.Equal(t, http.StatusOK, status(s, healthy, known...))
		awaitEvent(t, watchOfAll, healthy, pool)
	}

	// The replica goes first, so that it cannot take over.
	d.Pairs[otherShard][1].Kill()
	d.Pairs[otherShard][0].Kill()
	expectOnlyStopped(otherShard, "killed")
	assert.Equal(t, http.StatusOK, status(rig.StartServer(t, flags...), healthy), "a server starts without the shard")
	d.Pairs[otherShard][0].Start()
	d.Pairs[otherShard][1].Start()
	d.AwaitHealth(t)
	rig.Eventually(t, func(c *assert.CollectT) { assert.InDelta(c, 1, s.Metric(c, "bootstore_backend_up"), 0) })
	s.Put(clusterOn[otherShard], "back", []byte(script))
	awaitEvent(t, watchOfAll, clusterOn[otherShard], "back")

	d.Pairs[systemShard][1].Signal(syscall.SIGSTOP)
	d.Pairs[systemShard][0].Signal(syscall.SIGSTOP)
	expectOnlyStopped(systemShard, "frozen")
	assert.Equal(t, http.StatusServiceUnavailable, status(s, healthy, unused...))
	assert.Zero(t, s.Metric(t, "bootstore_backend_data_losses_total"))
}

func TestAServerThatStartsWithoutRedisAnswers503UntilItIsBack(t *testing.T) {
	t.Parallel()
	redis := rig.StartRedis(t, "redis-7")
	flags := rig.SharedStore(t, redis.URL())
	first := rig.StartServer(t, flags...)
	link := first.Put("demo", "a", []byte(script)).GetBootUrl()
	first.Stop()
	redis.Kill()

	right, wrongKey := rig.NewServer(t, nil, flags...), rig.NewServer(t, nil, rig.SharedStore(t, redis.URL())...)
	for _, s := range []*rig.Server{right, wrongKey} {
		s.Launch()
		s.Await(func() bool {
			reply, err := s.Try(http.MethodGet, s.HTTPURL+"/healthz", nil)
			return err == nil && reply.Code == http.StatusOK
		})
		replies := []rig.Reply{s.Fetch(linkOn(s, link)), s.REST(http.MethodGet, poolRoute, ""), s.Fetch(s.HTTPURL + "/readyz")}
		for _, reply := range replies {
			assert.Equal(t, http.StatusServiceUnavailable, reply.Code)
		}
	}

	redis.Start()
	right.AwaitServing()
	rig.Eventually(t, func(c *assert.CollectT) { assert.Equal(c, script, right.Fetch(linkOn(right, link)).Body) })
	assert.NotZero(t, wrongKey.Wait())
	assert.Contains(t, wrongKey.Log(), "wrong key file")
}

func TestMetricsShowLatencyCacheHitsAndDataLoss(t *testing.T) {
	t.Parallel()
	redis := rig.StartRedis(t, "redis-7")
	s := rig.StartServer(t, rig.SharedStore(t, redis.URL())...)
	link := s.Put("demo", "a", []byte(script)).GetBootUrl()
	for range 3 {
		s.Fetch(link)
	}
	assert.InDelta(t, 1, s.Metric(t, `bootstore_cache_misses_total{cache="links"}`), 0)
	assert.InDelta(t, 2, s.Metric(t, `bootstore_cache_hits_total{cache="links"}`), 0)
	assert.Positive(t, s.Metric(t, `bootstore_backend_request_duration_seconds_sum{operation="commit"}`))
	assert.Zero(t, s.Metric(t, "bootstore_backend_data_losses_total"))

	// A watch starts only once the server has read the log to its end.
	watch, err := s.API.Watch(t.Context(), &bootstorev1.WatchRequest{Cluster: "demo"})
	require.NoError(t, err)
	_, err = watch.Recv()
	require.NoError(t, err)
	require.NoError(t, redis.Client.FlushAll(t.Context()).Err())
	_, err = watch.Recv()
	require.ErrorContains(t, err, "another state of the store")
	assert.Positive(t, s.Metric(t, "bootstore_backend_data_losses_total"))
}
