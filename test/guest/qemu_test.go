//go:build integration

package guest_test

import (
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/bootstore/bootstore/test/rig"
)

// bootPatience bounds each wait for a guest. An emulated boot is slow, and other tests share its cores.
const bootPatience = 10 * time.Minute

// hostAlias is where a guest finds the loopback of the tests.
const hostAlias = "10.0.2.2"

// release is a release of Debian, which scripts/build-guests turns into a guest.
type release string

const (
	bookworm release = "bookworm" // cloud-init 22.4, and iPXE of 2019
	trixie   release = "trixie"   // cloud-init 25.1, and iPXE of 2025
)

func (r release) file(t *testing.T, name string) string {
	t.Helper()
	return filepath.Join(rig.Tool(t, "guest-"+string(r)), name)
}

// onEachRelease runs a test in parallel on every release. The short set has only one.
func onEachRelease(t *testing.T, test func(*testing.T, release)) {
	t.Parallel()
	releases := []release{bookworm}
	if *allCases {
		releases = append(releases, trixie)
	}
	for _, r := range releases {
		t.Run(string(r), func(t *testing.T) {
			t.Parallel()
			test(t, r)
		})
	}
}

func qemuTool(t *testing.T, name string) string {
	t.Helper()
	return filepath.Join(rig.Tool(t, "qemu"), name)
}

// emulator is a running QEMU. Its log is the guest's serial console.
type emulator struct{ *rig.Process }

// startEmulator is the only way to start a guest. It needs no KVM.
func startEmulator(t *testing.T, args ...string) emulator {
	t.Helper()
	requireIsolation(t)
	common := []string{
		"-L", qemuTool(t, "root/usr/share/qemu"), "-L", qemuTool(t, "root/usr/share/seabios"),
		"-accel", "tcg", "-m", "512", "-nodefaults", "-no-user-config", "-no-reboot", "-nographic", "-serial", "stdio",
		"-netdev", "user,id=net", "-device", "virtio-net-pci,netdev=net,romfile=",
	}
	process := rig.NewProcess(t, qemuTool(t, "qemu-system-x86_64"), append(common, args...)...)
	process.Launch()
	return emulator{Process: process}
}

// awaitConsole waits until the guest has printed a text, and returns all that it has printed.
func (e emulator) awaitConsole(text string) string {
	e.AwaitSlow(bootPatience, func() bool { return strings.Contains(e.Log(), text) })
	return e.Log()
}
