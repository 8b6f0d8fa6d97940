// Package bench_test measures the built programs beside their peers, on loopback,
// and prints Markdown tables. It needs Linux and two cores. docs/performance.md has the method.
package bench_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/bootstore/bootstore/test/rig"
)

const (
	connections = 64
	runs        = 5
	runTime     = time.Second
)

// cpuTime adds up the time on a CPU of all threads of processes.
func cpuTime(b *testing.B, pids ...int) (total time.Duration) {
	for _, pid := range pids {
		threads, err := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", pid))
		require.NoError(b, err)
		require.NotEmpty(b, threads)
		for _, thread := range threads {
			text, _ := os.ReadFile(thread) // a thread may have ended
			first, _, _ := strings.Cut(string(text), " ")
			nanoseconds, _ := strconv.ParseInt(first, 10, 64)
			total += time.Duration(nanoseconds)
		}
	}
	return total
}

// memory returns a field of /proc/PID/status in MiB.
func memory(b *testing.B, pid int, field string) float64 {
	kib, err := strconv.ParseFloat(regexp.MustCompile(field + `:\s+(\d+)`).FindStringSubmatch(rig.ReadFile(b, fmt.Sprintf("/proc/%d/status", pid)))[1], 64)
	require.NoError(b, err)
	return kib / 1024
}

// children returns the processes that pid started and whose command line has text.
func children(pid int, text string) (pids []int) {
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid))
	for _, list := range lists {
		ids, _ := os.ReadFile(list)
		for id := range strings.FieldsSeq(string(ids)) {
			if line, _ := os.ReadFile("/proc/" + id + "/cmdline"); strings.Contains(strings.Split(string(line), "\x00")[0], text) {
				child, _ := strconv.Atoi(id)
				pids = append(pids, child)
			}
		}
	}
	return pids
}

// pin confines processes, and those that they start later, to some cores.
func pin(b *testing.B, cores string, pids ...int) {
	for _, pid := range pids {
		require.NoError(b, exec.Command(rig.SystemTool(b, "taskset"), "-apc", cores, strconv.Itoa(pid)).Run())
	}
}

// onOwnCore starts servers on core 0, and keeps the load on core 1 until the benchmark ends.
func onOwnCore(b *testing.B, start func()) {
	pin(b, "0", os.Getpid())
	start()
	pin(b, "1", os.Getpid())
	b.Cleanup(func() { pin(b, "0,1", os.Getpid()) })
}

// together runs fn on count goroutines, and fails on the first error.
func together(b *testing.B, count int, fn func(worker int) error) {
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

// requester makes request number i, and checks the reply.
type requester func(i int) error

// rate returns a measurement of requests per second of the CPU time of pids.
func rate(b *testing.B, connect func() (do requester, done func()), pids ...int) func() float64 {
	return func() float64 {
		var count atomic.Int64
		before, end := cpuTime(b, pids...), time.Now().Add(runTime)
		together(b, connections, func(int) (err error) {
			do, done := connect()
			defer done()
			for err == nil && time.Now().Before(end) {
				err = do(int(count.Add(1)))
			}
			return err
		})
		return float64(count.Load()) / (cpuTime(b, pids...) - before).Seconds()
	}
}

func shared(do requester) func() (requester, func()) {
	return func() (requester, func()) { return do, func() {} }
}

func millis(fn func()) float64 {
	start := time.Now()
	fn()
	return float64(time.Since(start).Microseconds()) / 1000
}

func percentile(values []float64, p float64) float64 {
	return slices.Sorted(slices.Values(values))[int(p*float64(len(values)-1)+0.5)]
}

// medians takes each measurement in turn, several times after one to warm up, so that drift hits all alike.
func medians(measurements ...func() float64) []float64 {
	samples, results := make([][]float64, len(measurements)), make([]float64, len(measurements))
	for range runs + 1 {
		for i, measure := range measurements {
			samples[i] = append(samples[i], measure())
		}
	}
	for i := range results {
		results[i] = percentile(samples[i][1:], 0.5)
	}
	return results
}

func printRow(cells ...any) {
	texts := make([]string, len(cells))
	for i, cell := range cells {
		texts[i] = fmt.Sprint(cell)
		if number, ok := cell.(float64); ok {
			texts[i] = strconv.FormatFloat(number, 'f', map[bool]int{true: 1}[number < 100], 64)
		}
	}
	fmt.Println("| " + strings.Join(texts, " | ") + " |")
}

func printHeader(cells ...any) {
	fmt.Println()
	printRow(cells...)
	fmt.Println(strings.Repeat("|---", len(cells)) + "|")
}
