package bench_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	bootstorev1 "github.com/bootstore/bootstore/gen/bootstore/v1"
)

// BenchmarkWatchers times one write from its start until the last of 2,000 watchers has its event.
func BenchmarkWatchers(b *testing.B) {
	const clients, watchesEach = 100, 20
	printHeader("One write to 2,000 watchers", "ms", "Reads of the change log", "Reads of records", "The same without watchers")
	for _, kind := range backends {
		s := startEmpty(b, kind, nil)
		round := 0
		write := func() {
			round++
			s.Put(cluster, "a", fmt.Appendf(nil, "%s# %d\n", thousandPools[0].Data, round))
		}
		write()
		readsAlone := medians(countRequests(b, s, write, "get"))[0]

		var watches []bootstorev1.BootstoreService_WatchClient
		for range clients {
			api := s.Client(s.Token())
			for range watchesEach {
				watch, err := api.Watch(b.Context(), &bootstorev1.WatchRequest{Cluster: cluster})
				require.NoError(b, err)
				_, err = watch.Recv() // The first reply has only a cursor.
				require.NoError(b, err)
				watches = append(watches, watch)
			}
		}
		writeToAll := func() {
			write()
			for _, watch := range watches {
				reply, err := watch.Recv()
				require.NoError(b, err)
				require.EqualValues(b, round, reply.GetEvents()[0].GetRevision())
			}
		}
		figures := medians(
			func() float64 { return millis(writeToAll) },
			countRequests(b, s, writeToAll, "entries"),
			countRequests(b, s, writeToAll, "get"),
		)
		printRow(kind, figures[0], int(figures[1]), int(figures[2]), int(readsAlone))
		s.stop()
	}
}

// countRequests measures how many requests of one kind a server makes to its backend while work runs.
func countRequests(b *testing.B, s store, work func(), operation string) measurement {
	series := fmt.Sprintf("bootstore_backend_request_duration_seconds_count{operation=%q}", operation)
	return func() float64 {
		before := s.Metric(b, series)
		work()
		return s.Metric(b, series) - before
	}
}
