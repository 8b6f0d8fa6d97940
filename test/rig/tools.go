// Package rig starts real programs on loopback for tests and benchmarks, and
// stops them when the test ends.
package rig

import (
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// Patience bounds every wait. It is long because no test is about speed.
const Patience = 90 * time.Second

// Path returns a path below the root of the checkout.
func Path(elements ...string) string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(append([]string{filepath.Dir(file), "..", ".."}, elements...)...)
}

// Tool returns the path of a program that scripts/fetch-test-tools provides.
func Tool(t testing.TB, name string) string {
	t.Helper()
	path := Path(".tools", "test", "bin", name)
	if _, err := os.Stat(path); err != nil {
		t.Fatalf("this test needs the real %s: run `make test`, or scripts/fetch-test-tools", name)
	}
	return path
}

// SystemTool returns the path of a program that must be installed.
func SystemTool(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	require.NoError(t, err, "this test needs %s: install it", name)
	return path
}

// programFolders holds the main package of each of the project's programs.
var programFolders = map[string]string{
	"bootstore":          "cmd/bootstore",
	"bootstore-gardener": "clients/gardener/cmd/bootstore-gardener",

	"terraform-provider-bootstore": "clients/terraform/cmd/terraform-provider-bootstore",
}

// builds maps the path of a program to a function that builds it once.
var builds sync.Map

// Binary builds one of the project's programs, with the race detector if the test has it or RACE_PROGRAMS is set.
func Binary(t testing.TB, name string) string {
	t.Helper()
	info, _ := debug.ReadBuildInfo()
	testHasRace := slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
	return binary(t, name, testHasRace || os.Getenv("RACE_PROGRAMS") != "")
}

// BinaryWithoutRace is Binary for a test that measures memory, or that starts the program hundreds of times.
func BinaryWithoutRace(t testing.TB, name string) string {
	t.Helper()
	return binary(t, name, false)
}

func binary(t testing.TB, name string, race bool) string {
	t.Helper()
	path := Path(".tools", "test", fmt.Sprintf("race-%t", race), name)
	once, _ := builds.LoadOrStore(path, sync.OnceValue(func() error { return build(name, path, race) }))
	require.NoError(t, once.(func() error)())
	return path
}

func build(name, path string, race bool) error {
	// Test packages run at the same time, and one must not replace what another runs.
	lock, err := os.Open(Path(programFolders[name]))
	if err != nil {
		return err
	}
	defer lock.Close()
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX); err != nil {
		return err
	}
	cmd := exec.Command("go", "build", fmt.Sprintf("-race=%t", race), "-buildvcs=false", "-o", path, ".")
	cmd.Dir = lock.Name()
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("building %s: %w\n%s", name, err, output)
	}
	return nil
}

// Address reserves a loopback address until the test ends, even while a server on it restarts.
// The port is below the range that the kernel assigns to connections. To keep other tests
// from picking it, this test holds the UDP port of the same number.
func Address(t testing.TB) string {
	t.Helper()
	for range 1000 {
		address := fmt.Sprintf("127.0.0.1:%d", 12000+rand.IntN(20000))
		lock, err := net.ListenPacket("udp", address)
		if err != nil {
			continue
		}
		t.Cleanup(func() { _ = lock.Close() })
		if listener, err := net.Listen("tcp", address); err == nil {
			require.NoError(t, listener.Close())
			return address
		}
	}
	t.Fatal("found no free port")
	return ""
}

// Listening reports whether a TCP address accepts connections.
func Listening(address string) bool {
	conn, err := net.Dial("tcp", address)
	if err != nil {
		return false
	}
	_ = conn.Close()
	return true
}

// Eventually repeats check until all its assertions pass.
func Eventually(t testing.TB, check func(t *assert.CollectT)) {
	t.Helper()
	require.EventuallyWithT(t, check, Patience, 20*time.Millisecond)
}

// WriteFile writes a file of this name into a fresh folder, and returns its path.
func WriteFile[T string | []byte](t testing.TB, name string, content T) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

// ReadFile returns a file's content.
func ReadFile(t require.TestingT, path string) string {
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(content)
}
