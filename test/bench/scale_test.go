package bench_test

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	bootstorev1 "github.com/bootstore/bootstore/gen/bootstore/v1"
	"github.com/bootstore/bootstore/test/fleet"
	"github.com/bootstore/bootstore/test/rig"
)

func BenchmarkOnePool(b *testing.B) {
	var table timings
	for _, kind := range backends {
		for _, size := range []int{1000, 11_000, 5_000_000} {
			timeOnePool(b, &table, startEmpty(b, kind, nil), size)
		}
	}
	table.print("One pool, ms", "1 KB", "11 KB", "5 MB", "Redis: 1 KB", "11 KB", "5 MB")
}

// timeOnePool adds the column for one size of payload.
func timeOnePool(b *testing.B, table *timings, s store, size int) {
	defer s.stop()
	const route = poolRoute + "/userdata"
	ctx := b.Context()
	data := fleet.Script("one", size, 1)
	link := s.Put(cluster, "a", data).GetBootUrl()
	round := 0
	nextEdit := func() []byte {
		round++
		return fmt.Appendf(slices.Clip(data), "# %d\n", round)
	}

	table.time("gRPC write of an edit", func() {
		_, err := s.API.PutUserData(ctx, &bootstorev1.PutUserDataRequest{Cluster: cluster, Pool: "a", UserData: nextEdit()})
		require.NoError(b, err)
	})
	table.add("gRPC write of new content", func() float64 {
		round++
		content := fleet.Script("new", size, uint64(round))
		return millis(func() { s.Put(cluster, "a", content) })
	})
	table.time("REST write of an edit", func() { s.REST(http.MethodPut, route, string(nextEdit())).JSON(b) })
	table.time("gRPC read", func() {
		_, err := s.API.GetUserData(ctx, &bootstorev1.GetUserDataRequest{Cluster: cluster, Pool: "a"})
		require.NoError(b, err)
	})
	table.time("REST read", func() { require.Greater(b, len(s.REST(http.MethodGet, route, "").Body), size) })
	table.time("Boot fetch", func() { require.Len(b, s.Fetch(link).Body, len(data)) })
	table.time("Stub", func() {
		_, err := s.API.GetStub(ctx, &bootstorev1.GetStubRequest{Cluster: cluster, Pool: "a"})
		require.NoError(b, err)
	})
	table.time("History", func() {
		_, err := s.API.Revisions(ctx, cluster, "a")
		require.NoError(b, err)
	})
	table.time("CLI `get`", func() { s.CLI("get", "-c", cluster, "a").Output(b) })
	s.Put(cluster, "a", data)
	timeMachineLinks(b, table, s)
	timeChanges(b, table, s, data)
}

func BenchmarkManyPools(b *testing.B) {
	var table timings
	for _, kind := range backends {
		for _, count := range []int{10, 1000, 10_000} {
			timeManyPools(b, &table, startEmpty(b, kind, nil), fleet.New(fleet.Archive, count, 3))
		}
	}
	table.print("Pools in a cluster, ms", "10", "1,000", "10,000", "Redis: 10", "1,000", "10,000")
}

// timeManyPools adds the column for one size of cluster.
func timeManyPools(b *testing.B, table *timings, s store, pools []fleet.Pool) {
	defer s.stop()
	ctx := b.Context()
	dir := b.TempDir()
	for _, pool := range pools {
		require.NoError(b, os.WriteFile(filepath.Join(dir, pool.Name), pool.Data, 0o600))
	}
	s.Apply(cluster, pools)
	round := 0
	write := func() {
		round++
		s.Put(cluster, pools[0].Name, fmt.Appendf(slices.Clip(pools[0].Data), "    # r%d", round))
	}

	table.time("One write", write)
	table.add("One write, to its watcher", func() float64 {
		stream, err := s.API.Watch(ctx, &bootstorev1.WatchRequest{Cluster: cluster})
		require.NoError(b, err)
		_, err = stream.Recv()
		require.NoError(b, err)
		return millis(func() {
			write()
			_, err := stream.Recv()
			require.NoError(b, err)
		})
	})
	table.time("List, in pages", func() {
		request := &bootstorev1.ListPoolsRequest{Cluster: cluster}
		for {
			page, err := s.API.ListPools(ctx, request)
			require.NoError(b, err)
			if page.GetNextPageToken() == "" {
				return
			}
			request.PageToken = page.GetNextPageToken()
		}
	})
	table.time("REST resolve", func() {
		require.Equal(b, http.StatusOK, s.REST(http.MethodPost, "/v1/clusters/"+cluster+"/pools:resolve", "").Code)
	})
	table.time("All stubs", func() {
		_, err := s.API.ResolvePools(ctx, &bootstorev1.ResolvePoolsRequest{Cluster: cluster, IncludeStub: true})
		require.NoError(b, err)
	})
	table.time("Backup", func() { require.NoError(b, s.API.BackupTo(ctx, cluster, io.Discard)) })
	table.time("Verify", func() {
		_, err := s.API.Verify(ctx, &bootstorev1.VerifyRequest{Cluster: cluster})
		require.NoError(b, err)
	})
	table.add("Start-up", func() float64 {
		s.Kill()
		return millis(s.Start)
	})
	// Each run of apply makes a new cluster, and each run of the collector removes one of those.
	table.time("CLI `apply`", func() {
		round++
		s.CLI("apply", "-c", fmt.Sprint("r", round), dir).Output(b)
	})
	table.add("Collect all", func() float64 {
		name := fmt.Sprint("r", round)
		round--
		_, err := s.API.DeleteCluster(ctx, &bootstorev1.DeleteClusterRequest{Cluster: name, Force: true})
		require.NoError(b, err)
		return millis(func() {
			reply, err := s.API.Collect(ctx, &bootstorev1.CollectRequest{Cluster: name, SkipGrace: true})
			require.NoError(b, err)
			require.EqualValues(b, len(pools), reply.GetRemovedBlobs())
		})
	})
}

func BenchmarkPropagation(b *testing.B) {
	flags := rig.SharedStore(b, rig.StartRedis(b, "redis-8").URL())
	writer := rig.StartServer(b, flags...)
	other := rig.StartServer(b, flags...)
	writer.Put(cluster, "a", []byte("0"))
	var times []float64
	for range 50 {
		pool, err := other.API.GetPool(b.Context(), &bootstorev1.GetPoolRequest{Cluster: cluster, Pool: "a"})
		require.NoError(b, err)
		link := pool.GetBootUrl()
		require.Equal(b, http.StatusOK, other.Fetch(link).Code)
		times = append(times, millis(func() {
			_, err := writer.API.RevokeLinks(b.Context(), &bootstorev1.RevokeLinksRequest{Cluster: cluster, Pool: "a"})
			require.NoError(b, err)
			other.Await(func() bool { return other.Fetch(link).Code == http.StatusNotFound })
		}))
	}
	printHeader("Between replicas", "Slowest of 50, ms")
	printRow("A revocation", slices.Max(times))
}
