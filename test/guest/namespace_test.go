//go:build integration

// Package guest_test boots real machines in QEMU, with cloud-init or iPXE, and with a real server.
package guest_test

import (
	"flag"
	"fmt"
	"net"
	"os"
	"os/exec"
	"runtime"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/bootstore/bootstore/test/rig"
)

var allCases = flag.Bool("all", false, "boot every case on every release, not only the short set")

// insideNamespace is an environment variable. It tells the second run of the test program from the first.
const insideNamespace = "GUEST_TEST_INSIDE_NAMESPACE"

// TestMain runs the tests, and so QEMU and the servers, in a network namespace that has only loopback.
func TestMain(m *testing.M) {
	if os.Getenv(insideNamespace) != "" {
		os.Exit(m.Run())
	}
	if err := runInNamespace(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func runInNamespace() error {
	// The tests build the server, and cannot download its modules from inside.
	output, err := exec.Command("go", "list", "-deps", rig.Path("cmd", "bootstore")).CombinedOutput()
	if err != nil {
		return fmt.Errorf("downloading the server's modules: %w\n%s", err, output)
	}

	// The namespace of process ids ends every guest with this process, even if the tests time out.
	args := []string{
		"--map-root-user", "--net", "--pid", "--kill-child",
		"sh", "-c", `PATH=$PATH:/usr/sbin ip link set lo up && exec "$@"`, "sh",
	}
	cmd := exec.Command("unshare", append(args, os.Args...)...)
	cmd.Env = append(os.Environ(), insideNamespace+"=yes")
	cmd.Stdout = os.Stdout
	cmd.Stderr = os.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	runtime.LockOSThread() // Pdeathsig follows the thread, not the process
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("running the tests in new user and network namespaces, with unshare and ip: %w", err)
	}
	return nil
}

// requireIsolation fails unless a guest that starts now can reach nothing but loopback.
func requireIsolation(t *testing.T) {
	t.Helper()
	interfaces, err := net.Interfaces()
	require.NoError(t, err)
	for _, device := range interfaces {
		// Some kernels put tunnel devices into every namespace. They are down, and lead nowhere.
		if device.Flags&net.FlagUp != 0 {
			require.NotZero(t, device.Flags&net.FlagLoopback, "no guest may start: this namespace has %s", device.Name)
		}
	}
}
