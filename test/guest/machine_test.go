//go:build integration

package guest_test

import (
	"archive/tar"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/bootstore/bootstore/test/rig"
)

// seed is what a cloud gives a machine.
type seed struct {
	userData, vendorData string
	// kernelArguments, if set, tell cloud-init where its seed is. The machine then has no seed disk.
	kernelArguments string
	// wantsStatus fills in the Status of the outcome. That makes a boot some seconds longer.
	wantsStatus bool
}

// machine is a Debian guest with cloud-init. Its disk lasts from one boot to the next.
type machine struct {
	t       *testing.T
	dir     string
	args    []string
	running emulator
}

// outcome is what a machine has after cloud-init has finished.
type outcome struct {
	// Status is what `cloud-init status` says, such as "done" or "error", if the seed asks for it.
	Status string
	// Errors are those of all stages, from cloud-init's result.json.
	Errors []string
	// Files has the content and Modes the permissions of each file under /srv, where the tests' payloads write.
	Files map[string]string
	Modes map[string]os.FileMode

	HostName, InstanceID string
}

const baseKernelArguments = "console=ttyS0 quiet panic=-1 net.ifnames=0" +
	" no_timer_check systemd.default_timeout_start_sec=1h systemd.service_watchdogs=0" + // the host may be busy
	" cryptomgr.notests mitigations=off norandmaps" // these make emulation faster

const seedMetaData = "instance-id: i-guest\nlocal-hostname: from-meta-data\n"

// newMachine returns a machine that has never booted.
func newMachine(t *testing.T, r release, s seed) *machine {
	t.Helper()
	m := &machine{t: t, dir: t.TempDir()}
	m.run(qemuTool(t, "qemu-img"), "create", "-f", "qcow2", "-F", "raw", "-b", r.file(t, "disk.raw"), "disk.qcow2")
	m.run("sh", "-ec", `mkdir tree; cp -R "$1/." "$2/." tree; cd tree; find . | "$3" -o -H newc >../initramfs`, "sh",
		r.file(t, "initramfs"), rig.Path("test", "guest", "testdata", "initramfs"), qemuTool(t, "cpio"))
	kernelArguments := baseKernelArguments + " " + s.kernelArguments
	if s.wantsStatus {
		kernelArguments += " report_status"
	}
	m.args = []string{
		"-kernel", r.file(t, "kernel"), "-initrd", m.path("initramfs"),
		"-append", kernelArguments,
		"-device", "virtio-rng-pci",
		"-drive", "if=virtio,cache=unsafe,format=qcow2,file=" + m.path("disk.qcow2"),
		"-drive", "if=virtio,cache=unsafe,format=raw,file=" + m.path("report.tar"),
	}
	if s.kernelArguments == "" {
		m.run(qemuTool(t, "genisoimage"), "-o", "seed.iso", "-volid", "cidata", "-rock",
			rig.WriteFile(t, "meta-data", seedMetaData),
			rig.WriteFile(t, "user-data", s.userData),
			rig.WriteFile(t, "vendor-data", s.vendorData))
		m.args = append(m.args, "-drive", "if=virtio,readonly=on,format=raw,file="+m.path("seed.iso"))
	}
	return m
}

func (m *machine) path(name string) string { return filepath.Join(m.dir, name) }

func (m *machine) run(args ...string) {
	m.t.Helper()
	rig.Command{Args: args, Dir: m.dir}.Output(m.t)
}

// boot boots or reboots the machine, and waits for the outcome.
func (m *machine) boot() outcome {
	m.t.Helper()
	m.powerOn()
	return m.awaitOutcome()
}

// powerOn starts a boot, and does not wait for it. A machine that is running is first turned off.
func (m *machine) powerOn() {
	m.t.Helper()
	if m.running.Process != nil {
		m.running.Stop()
	}
	m.run(qemuTool(m.t, "qemu-img"), "create", "-f", "raw", "report.tar", "64M")
	m.running = startEmulator(m.t, m.args...)
}

// awaitOutcome waits until cloud-init has finished. The machine keeps running until the test ends.
func (m *machine) awaitOutcome() outcome {
	m.t.Helper()
	m.running.awaitConsole("The report is written.")
	texts, modes := readTar(m.t, m.path("report.tar"))
	m.t.Cleanup(func() {
		if m.t.Failed() {
			m.t.Logf("cloud-init's warnings:\n%s", warningsIn(texts["var/log/cloud-init.log"]))
		}
	})

	var result struct{ V1 struct{ Errors []string } }
	require.NoError(m.t, json.Unmarshal([]byte(texts["run/cloud-init/result.json"]), &result), "cloud-init left no result")
	left := outcome{
		Status:     strings.TrimPrefix(strings.TrimSpace(texts["run/status"]), "status: "),
		Errors:     result.V1.Errors,
		Files:      map[string]string{},
		Modes:      map[string]os.FileMode{},
		HostName:   strings.TrimSpace(texts["etc/hostname"]),
		InstanceID: strings.TrimSpace(texts["var/lib/cloud/data/instance-id"]),
	}
	for path, text := range texts {
		if name, isFromPayload := strings.CutPrefix(path, "srv/"); isFromPayload {
			left.Files[name] = text
			left.Modes[name] = modes[path]
		}
	}
	return left
}

// readTar returns the content and the permissions of each regular file.
func readTar(t *testing.T, path string) (map[string]string, map[string]os.FileMode) {
	t.Helper()
	file, err := os.Open(path)
	require.NoError(t, err)
	defer file.Close()
	texts := map[string]string{}
	modes := map[string]os.FileMode{}
	archive := tar.NewReader(file)
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return texts, modes
		}
		require.NoError(t, err)
		if header.Typeflag != tar.TypeReg {
			continue
		}
		content, err := io.ReadAll(archive)
		require.NoError(t, err)
		texts[header.Name] = string(content)
		modes[header.Name] = header.FileInfo().Mode()
	}
}

// warningsIn returns the lines of cloud-init's log that are not routine. Those include the lines of tracebacks.
func warningsIn(log string) string {
	var warnings strings.Builder
	for line := range strings.Lines(log) {
		if !strings.Contains(line, "[DEBUG]") && !strings.Contains(line, "[INFO]") {
			warnings.WriteString(line)
		}
	}
	return warnings.String()
}
