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
	printHeader("One write to 2,000 watchers", "ms", "Reads of the change log", "Other reads", "Other reads without watchers")
	for _, kind := range backends {
		s := startEmpty(b, kind, nil)
		round := 0
		write := func() {
			round++
			s.Put(cluster, "a", fmt.Appendf(nil, "%s# %d\n", thousandPools[0].Data, round))
		}
		write()
		readsAlone := medians(countRequests(b, s, write, "get", "scan"))[0]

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
			countRequests(b, s, writeToAll, "get", "scan"),
		)
		printRow(kind, figures[0], int(figures[1]), int(figures[2]), int(readsAlone))
		s.stop()
	}
}

// countRequests measures how many requests of some operations a server makes to its backend while work runs.
func countRequests(b *testing.B, s store, work func(), operations ...string) measurement {
	total := func() (sum float64) {
		for _, operation := range operations {
			sum += s.Metric(b, fmt.Sprintf("bootstore_backend_request_duration_seconds_count{operation=%q}", operation))
		}
		return sum
	}
	return func() float64 {
		before := total()
		work()
		return total() - before
	}
}
