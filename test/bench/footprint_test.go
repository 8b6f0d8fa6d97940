package bench_test

import (
	"fmt"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/bootstore/bootstore/test/fleet"
	"github.com/bootstore/bootstore/test/rig"
)

func BenchmarkBootStorm(b *testing.B) {
	const machines, atOnce = 10_000, 1000
	certificate := rig.NewCertificate(b)
	printHeader("10,000 machines, 1,000 at a time, TLS, cold cache",
		"All, ms", "Median wait, ms", "Longest wait, ms", "Peak RSS, MiB")
	for _, kind := range backends {
		s := startEmpty(b, kind, certificate)
		s.stored = s.Apply(cluster, thousandPools)
		s.restart(b)
		connect := s.links(thousandPools, certificate).connector(newConnection)
		waits := make([]float64, machines)
		var started atomic.Int64
		bootMachines := func(int) error {
			boot, _ := connect()
			for {
				machine := int(started.Add(1)) - 1
				if machine >= machines {
					return nil
				}
				var err error
				waits[machine] = millis(func() { err = boot(machine) })
				if err != nil {
					return err
				}
			}
		}
		total := millis(func() { inParallel(b, atOnce, bootMachines) })
		printRow(kind, total, percentile(waits, 0.5), slices.Max(waits), memoryMiB(b, s.PID(), "VmHWM"))
	}
}

func BenchmarkFootprint(b *testing.B) {
	// Go gives back what the write has needed only after two collections, which are rare in an idle server.
	const settle, idle = 2 * time.Minute, 30 * time.Second
	var stores [2]store
	var used [2]time.Duration
	for i, kind := range backends {
		stores[i] = startEmpty(b, kind, nil)
		stores[i].Put(cluster, "a", thousandPools[0].Data)
	}
	time.Sleep(settle)
	for i, s := range stores {
		used[i] = -cpuTime(b, s.PID())
	}
	idlePeaks := peaksMiB(b, "RssAnon", []int{stores[0].PID(), stores[1].PID()}, func() { time.Sleep(idle) })
	var rows [2][]any
	for i, s := range stores {
		used[i] += cpuTime(b, s.PID())
		rows[i] = []any{backends[i], memoryMiB(b, s.PID(), "VmRSS"), idlePeaks[i], millicores(used[i], idle)}
	}

	printHeader("Server", "Idle RSS, MiB", "Idle anonymous memory, MiB", "Idle millicores", "32 uploads of 16 MB at once, MiB")
	large := fleet.Script("large", 16_000_000, 1)
	for i, s := range stores {
		peaks := peaksMiB(b, "RssAnon", []int{s.PID()}, func() {
			inParallel(b, 32, func(worker int) error {
				s.Put(fmt.Sprint("large", worker), "a", large)
				return nil
			})
		})
		printRow(append(rows[i], peaks[0])...)
		s.stop()
	}
}
