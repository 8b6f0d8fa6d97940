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

var storeNames = map[bool]string{false: "Embedded", true: "Redis"}

func BenchmarkBootStorm(b *testing.B) {
	const machines, atOnce = 10_000, 1000
	certificate := rig.NewCertificate(b)
	printHeader("10,000 machines, 1,000 at a time, TLS, cold cache", "All, ms", "Median wait, ms", "Longest wait, ms", "Peak RSS, MiB")
	for _, onRedis := range []bool{false, true} {
		s := startEmpty(b, onRedis, certificate)
		s.stored = s.Apply(cluster, thousand)
		s.Kill()
		s.Start()
		connect, waits := s.links(thousand, certificate).client(true), make([]float64, machines)
		var next atomic.Int64
		all := millis(func() {
			together(b, atOnce, func(int) (err error) {
				boot, _ := connect()
				for i := next.Add(1) - 1; i < machines && err == nil; i = next.Add(1) - 1 {
					waits[i] = millis(func() { err = boot(int(i)) })
				}
				return err
			})
		})
		printRow(storeNames[onRedis], all, percentile(waits, 0.5), slices.Max(waits), memory(b, s.PID(), "VmHWM"))
	}
}

// peak samples the anonymous memory of a process, in MiB, while fn runs.
func peak(b *testing.B, pid int, fn func()) float64 {
	done := make(chan struct{})
	go func() {
		defer close(done)
		fn()
	}()
	for most := 0.0; ; {
		most = max(most, memory(b, pid, "RssAnon"))
		select {
		case <-done:
			return most
		case <-time.After(20 * time.Millisecond):
		}
	}
}

func BenchmarkFootprint(b *testing.B) {
	printHeader("Server", "RSS after a write, MiB", "Idle RSS, MiB", "Idle millicores", "Storing 100,000 pools, MiB", "Serving them, MiB", "32 uploads of 16 MB at once, MiB")
	for _, onRedis := range []bool{false, true} {
		s := startEmpty(b, onRedis, nil)
		s.Put(cluster, "a", thousand[0].Data)
		const idle = 20 * time.Second
		working := memory(b, s.PID(), "VmRSS")
		time.Sleep(idle / 2)
		before := cpuTime(b, s.PID())
		time.Sleep(idle)
		millicores, rss := 1000*(cpuTime(b, s.PID())-before).Seconds()/idle.Seconds(), memory(b, s.PID(), "VmRSS")

		var pools []fleet.Pool
		storing := peak(b, s.PID(), func() {
			for i := range 100 {
				fleet := fleet.New(fleet.Bash, 1000, uint64(i))
				pools, s.stored = append(pools, fleet...), append(s.stored, s.Apply(fmt.Sprint("c", i), fleet)...)
			}
		})
		connect := s.links(pools, nil).client(false)
		serving := peak(b, s.PID(), func() {
			together(b, connections, func(worker int) (err error) {
				boot, done := connect()
				defer done()
				for i := worker; i < 3*len(pools) && err == nil; i += connections {
					err = boot(i * 7919)
				}
				return err
			})
		})
		large := fleet.Script("large", 16_000_000, 1)
		uploading := peak(b, s.PID(), func() {
			together(b, 32, func(worker int) error {
				s.Put(fmt.Sprint("large", worker), "a", large)
				return nil
			})
		})
		printRow(storeNames[onRedis], working, rss, millicores, storing, serving, uploading)
		s.Kill()
	}
}
