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

// timings is a table of milliseconds that is filled a column at a time.
type timings struct {
	rows [][]any
}

// add puts the median of fn's times at the end of the named row.
func (t *timings) add(name string, fn func() float64) {
	i := slices.IndexFunc(t.rows, func(row []any) bool { return row[0] == name })
	if i < 0 {
		i, t.rows = len(t.rows), append(t.rows, []any{name})
	}
	t.rows[i] = append(t.rows[i], medians(fn)[0])
}

func (t *timings) time(name string, fn func()) { t.add(name, func() float64 { return millis(fn) }) }

func (t *timings) print(header ...any) {
	printHeader(header...)
	for _, row := range t.rows {
		printRow(row...)
	}
}

func must[T any](b *testing.B) func(T, error) T {
	return func(value T, err error) T {
		require.NoError(b, err)
		return value
	}
}

func ok(b *testing.B) func(any, error) { return func(_ any, err error) { require.NoError(b, err) } }

func BenchmarkOnePool(b *testing.B) {
	var table timings
	for _, onRedis := range []bool{false, true} {
		for _, size := range []int{1000, 11_000, 5_000_000} {
			s, ctx, round := startEmpty(b, onRedis, nil), b.Context(), 0
			data, path := fleet.Script("one", size, 1), "/v1/clusters/"+cluster+"/pools/a"
			edit := func() []byte { round++; return fmt.Appendf(slices.Clip(data), "# %d\n", round) }
			link := s.Put(cluster, "a", data).GetBootUrl()
			table.time("gRPC write of an edit", func() {
				ok(b)(s.API.PutUserData(ctx, &bootstorev1.PutUserDataRequest{Cluster: cluster, Pool: "a", UserData: edit()}))
			})
			table.add("gRPC write of new content", func() float64 {
				round++
				fresh := fleet.Script("new", size, uint64(round))
				return millis(func() { s.Put(cluster, "a", fresh) })
			})
			table.time("REST write of an edit", func() { s.REST(http.MethodPut, path+"/userdata", string(edit())).JSON(b) })
			table.time("gRPC read", func() { ok(b)(s.API.GetUserData(ctx, &bootstorev1.GetUserDataRequest{Cluster: cluster, Pool: "a"})) })
			table.time("REST read", func() { require.Greater(b, len(s.REST(http.MethodGet, path+"/userdata", "").Body), size) })
			table.time("Boot fetch", func() { require.Len(b, s.Fetch(link).Body, len(data)) })
			table.time("Stub", func() { ok(b)(s.API.GetStub(ctx, &bootstorev1.GetStubRequest{Cluster: cluster, Pool: "a"})) })
			table.time("History", func() { ok(b)(s.API.Revisions(ctx, cluster, "a")) })
			table.time("CLI `get`", func() { s.CLI("get", "-c", cluster, "a").Output(b) })
			s.Kill()
		}
	}
	table.print("One pool, ms", "1 KB", "11 KB", "5 MB", "Redis: 1 KB", "11 KB", "5 MB")
}

func BenchmarkManyPools(b *testing.B) {
	var table timings
	for _, onRedis := range []bool{false, true} {
		for _, count := range []int{10, 1000, 10_000} {
			manyPools(b, &table, startEmpty(b, onRedis, nil), fleet.New(fleet.Archive, count, 3))
		}
	}
	table.print("Pools in a cluster, ms", "10", "1,000", "10,000", "Redis: 10", "1,000", "10,000")
}

func manyPools(b *testing.B, table *timings, s store, pools []fleet.Pool) {
	defer s.Kill()
	ctx, dir, round := b.Context(), b.TempDir(), 0
	next := func() string { round++; return fmt.Sprint("r", round) }
	for _, pool := range pools {
		require.NoError(b, os.WriteFile(filepath.Join(dir, pool.Name), pool.Data, 0o600))
	}
	s.Apply(cluster, pools)
	write := func() { s.Put(cluster, pools[0].Name, append(slices.Clip(pools[0].Data), "    # "+next()...)) }
	table.time("One write", write)
	table.add("One write, to its watcher", func() (took float64) {
		stream := must[bootstorev1.BootstoreService_WatchClient](b)(s.API.Watch(ctx, &bootstorev1.WatchRequest{Cluster: cluster}))
		ok(b)(stream.Recv())
		return millis(func() { write(); ok(b)(stream.Recv()) })
	})
	table.time("List, in pages", func() {
		for request := (&bootstorev1.ListPoolsRequest{Cluster: cluster}); ; {
			if request.PageToken = must[*bootstorev1.ListPoolsResponse](b)(s.API.ListPools(ctx, request)).GetNextPageToken(); request.GetPageToken() == "" {
				return
			}
		}
	})
	table.time("REST resolve", func() {
		require.Equal(b, http.StatusOK, s.REST(http.MethodPost, "/v1/clusters/"+cluster+"/pools:resolve", "").Code)
	})
	table.time("All stubs", func() {
		ok(b)(s.API.ResolvePools(ctx, &bootstorev1.ResolvePoolsRequest{Cluster: cluster, IncludeStub: true}))
	})
	table.time("Backup", func() { require.NoError(b, s.API.BackupTo(ctx, cluster, io.Discard)) })
	table.time("Verify", func() { ok(b)(s.API.Verify(ctx, &bootstorev1.VerifyRequest{Cluster: cluster})) })
	table.add("Start-up", func() float64 { s.Kill(); return millis(s.Start) })
	table.time("CLI `apply`", func() { s.CLI("apply", "-c", next(), dir).Output(b) })
	table.add("Collect all", func() float64 {
		name := fmt.Sprint("r", round) // one that apply made
		round--
		ok(b)(s.API.DeleteCluster(ctx, &bootstorev1.DeleteClusterRequest{Cluster: name, Force: true}))
		return millis(func() {
			require.EqualValues(b, len(pools), must[*bootstorev1.CollectResponse](b)(s.API.Collect(ctx, &bootstorev1.CollectRequest{Cluster: name, SkipGrace: true})).GetRemovedBlobs())
		})
	})
}

func BenchmarkPropagation(b *testing.B) {
	flags := rig.SharedStore(b, rig.StartRedis(b, "redis-8").URL())
	writer, other := rig.StartServer(b, flags...), rig.StartServer(b, flags...)
	writer.Put(cluster, "a", []byte("0"))
	var times []float64
	for range 50 {
		link := must[*bootstorev1.Pool](b)(other.API.GetPool(b.Context(), &bootstorev1.GetPoolRequest{Cluster: cluster, Pool: "a"})).GetBootUrl()
		require.Equal(b, http.StatusOK, other.Fetch(link).Code)
		times = append(times, millis(func() {
			ok(b)(writer.API.RevokeLinks(b.Context(), &bootstorev1.RevokeLinksRequest{Cluster: cluster, Pool: "a"}))
			other.Await(func() bool { return other.Fetch(link).Code == http.StatusNotFound })
		}))
	}
	printHeader("Between replicas", "Slowest of 50, ms")
	printRow("A revocation", slices.Max(times))
}
