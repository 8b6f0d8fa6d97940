// Package bench_test measures the built programs beside their peers, on loopback,
// and prints Markdown tables. It needs Linux and two cores. docs/performance.md has the method.
package bench_test

import (
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

const (
	connections = 64
	runs        = 5
	runTime     = time.Second
)

// requester makes request number i, and checks the reply.
type requester func(i int) error

// connector returns the requester of one caller, and a function that closes its connection.
type connector func() (request requester, hangUp func())

// measurement measures something once.
type measurement func() float64

// sharedConnector returns a connector that gives every caller the same requester.
func sharedConnector(request requester) connector {
	return func() (requester, func()) { return request, func() {} }
}

// inParallel runs fn on count goroutines, and fails if any of them returns an error.
func inParallel(b *testing.B, count int, fn func(worker int) error) {
	errs := make([]error, count)
	var workers sync.WaitGroup
	for worker := range count {
		workers.Go(func() { errs[worker] = fn(worker) })
	}
	workers.Wait()
	for _, err := range errs {
		require.NoError(b, err)
	}
}

// requestsPerCPUSecond measures requests with random numbers, for each second of the CPU time of pids.
// A run is charged all the time since the run before it, so work that a server puts off counts too.
func requestsPerCPUSecond(b *testing.B, connect connector, pids ...int) measurement {
	used := cpuTime(b, pids...)
	return func() float64 {
		var count atomic.Int64
		end := time.Now().Add(runTime)
		inParallel(b, connections, func(int) error {
			request, hangUp := connect()
			defer hangUp()
			for time.Now().Before(end) {
				count.Add(1)
				if err := request(rand.Int()); err != nil {
					return err
				}
			}
			return nil
		})
		usedBefore := used
		used = cpuTime(b, pids...)
		return float64(count.Load()) / (used - usedBefore).Seconds()
	}
}

// requestEach makes each of count requests once, which fills a server's caches.
func requestEach(b *testing.B, connect connector, count int) {
	inParallel(b, connections, func(worker int) error {
		request, hangUp := connect()
		defer hangUp()
		for i := worker; i < count; i += connections {
			if err := request(i); err != nil {
				return err
			}
		}
		return nil
	})
}

// millis returns how many milliseconds fn takes.
func millis(fn func()) float64 {
	start := time.Now()
	fn()
	return float64(time.Since(start).Microseconds()) / 1000
}

func percentile(values []float64, p float64) float64 {
	return slices.Sorted(slices.Values(values))[int(p*float64(len(values)-1)+0.5)]
}

// medians returns the median of each measurement, without its first run, which warms up.
// The measurements take turns, so that a drift in the machine's speed affects them all alike.
func medians(measurements ...measurement) []float64 {
	samples := make([][]float64, len(measurements))
	for range runs + 1 {
		for i, measure := range measurements {
			samples[i] = append(samples[i], measure())
		}
	}
	results := make([]float64, len(measurements))
	for i := range results {
		results[i] = percentile(samples[i][1:], 0.5)
	}
	return results
}
