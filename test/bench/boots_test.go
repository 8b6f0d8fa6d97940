package bench_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	bootstorev1 "github.com/bootstore/bootstore/gen/bootstore/v1"
	"github.com/bootstore/bootstore/test/load"
)

// BenchmarkBootReports times the writes of one pool while a crowd boots from another of the same cluster. With reports
// off the crowd makes the same requests, so that row shows what sharing the processors costs.
func BenchmarkBootReports(b *testing.B) {
	printHeader("Writes of a pool", "Store", "Median, ms", "99th percentile, ms", "Boots a second")
	payload := thousandPools[0].Data
	for _, kind := range backends {
		s := startEmpty(b, kind, nil)
		writes := timeWritesDuring(s, "alone", func() { time.Sleep(3 * time.Second) })
		printRow("Alone", kind, percentile(writes, 0.5), percentile(writes, 0.99), "")
		for _, reports := range []string{"off", "on"} {
			settings := &bootstorev1.Cluster{DisableBootReports: reports == "off"}
			_, err := s.API.PutCluster(b.Context(), &bootstorev1.PutClusterRequest{Cluster: reports, Settings: settings})
			require.NoError(b, err)
			link := s.Put(reports, "a", payload).GetBootUrl()
			var total float64
			writes := timeWritesDuring(s, reports, func() {
				total = millis(func() { require.NoError(b, load.BootCrowd(s.Server, link, payload, load.CrowdSize, 4)) })
			})
			printRow("10,000 boots, reports "+reports, kind, percentile(writes, 0.5), percentile(writes, 0.99), load.CrowdSize*1000/total)
		}
	}
}

// timeWritesDuring writes a pool 100 times a second until work returns, and returns the milliseconds of each write.
func timeWritesDuring(s store, cluster string, work func()) []float64 {
	done := make(chan struct{})
	go func() {
		defer close(done)
		work()
	}()
	var times []float64
	for {
		select {
		case <-done:
			return times
		case <-time.After(10 * time.Millisecond):
			content := fmt.Appendf(nil, "%s# %d\n", thousandPools[1].Data, len(times))
			times = append(times, millis(func() { s.Put(cluster, "written", content) }))
		}
	}
}
