package bench_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/bootstore/bootstore/test/rig"
)

// cpuTime adds up the time that all threads of some processes have spent on a CPU.
func cpuTime(b *testing.B, pids ...int) time.Duration {
	var total time.Duration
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

// millicores returns the load of a process that used this much CPU time within a period.
func millicores(used, period time.Duration) float64 { return 1000 * used.Seconds() / period.Seconds() }

// memoryMiB returns a field of /proc/PID/status.
func memoryMiB(b *testing.B, pid int, field string) float64 {
	status := rig.ReadFile(b, fmt.Sprintf("/proc/%d/status", pid))
	match := regexp.MustCompile(field + `:\s+(\d+)`).FindStringSubmatch(status)
	require.NotNil(b, match, "process %d has no %s", pid, field)
	kib, err := strconv.ParseFloat(match[1], 64)
	require.NoError(b, err)
	return kib / 1024
}

// peaksMiB samples a field of memoryMiB while fn runs, and returns the highest value of each process.
func peaksMiB(b *testing.B, field string, pids []int, fn func()) []float64 {
	done := make(chan struct{})
	go func() {
		defer close(done)
		fn()
	}()
	peaks := make([]float64, len(pids))
	for {
		for i, pid := range pids {
			peaks[i] = max(peaks[i], memoryMiB(b, pid, field))
		}
		select {
		case <-done:
			return peaks
		case <-time.After(20 * time.Millisecond):
		}
	}
}

// childProcesses returns the processes that this benchmark started from a program whose path contains name.
func childProcesses(name string) []int {
	var pids []int
	lists, _ := filepath.Glob("/proc/self/task/*/children")
	for _, list := range lists {
		ids, _ := os.ReadFile(list) // a thread may have ended
		for id := range strings.FieldsSeq(string(ids)) {
			commandLine, _ := os.ReadFile("/proc/" + id + "/cmdline")
			program, _, _ := strings.Cut(string(commandLine), "\x00")
			if strings.Contains(program, name) {
				pid, _ := strconv.Atoi(id)
				pids = append(pids, pid)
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
