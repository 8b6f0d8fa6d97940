//go:build integration

package guest_test

import (
	"net"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/bootstore/bootstore/test/rig"
)

// diskBooted is what the local disk of an iPXE guest prints when it boots.
const diskBooted = "The local disk has booted."

// bootSector returns a disk whose only program prints diskBooted through the BIOS.
func bootSector() []byte {
	sector := make([]byte, 512)
	program := []byte{0xfb, 0x31, 0xdb} // sti; xor bx, bx
	for _, character := range []byte(diskBooted + "\r\n") {
		program = append(program, 0xb8, character, 0x0e, 0xcd, 0x10) // mov ax, 0x0e00+character; int 0x10
	}
	program = append(program, 0xf4, 0xeb, 0xfd) // hlt, for ever
	copy(sector, program)
	copy(sector[510:], []byte{0x55, 0xaa})
	return append(sector, make([]byte, 1<<20-len(sector))...)
}

// startIPXE runs a script as if it were embedded, so with the network down. The next boot device is the local disk.
func startIPXE(t *testing.T, r release, script string) emulator {
	t.Helper()
	return startEmulator(t,
		"-kernel", r.file(t, "ipxe.lkrn"), "-initrd", rig.WriteFile(t, "script.ipxe", script),
		"-drive", "if=ide,format=raw,file="+rig.WriteFile(t, "disk", bootSector()))
}

// ipxeOutput matches what these tests' scripts echo, what imgstat lists, and iPXE's word that sanboot has begun.
var ipxeOutput = regexp.MustCompile(`said: [^\r\n]*|\S+ : \d+ bytes|Booting from SAN device \w+`)

// awaitDisk waits until the local disk has booted, and returns what the script did before.
func (e emulator) awaitDisk() []string {
	return ipxeOutput.FindAllString(e.awaitConsole(diskBooted), -1)
}

// serveScript serves a script under every path, and returns the URL for a guest.
func serveScript(t *testing.T, script string) string {
	files := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = w.Write([]byte(script))
	}))
	t.Cleanup(files.Close)
	return seenFromGuest(files.URL)
}

// answerLikeALostProxy answers 404 in the place of the stopped server, until a guest has asked whether its link has ended.
func (s server) answerLikeALostProxy(guest emulator) {
	listener, err := net.Listen("tcp", s.BootAddr)
	require.NoError(s.t, err)
	var hasAsked atomic.Bool
	proxy := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		http.NotFound(w, r)
		if strings.HasSuffix(r.URL.Path, "/ended") {
			hasAsked.Store(true)
		}
	}))
	require.NoError(s.t, proxy.Listener.Close())
	proxy.Listener = listener
	proxy.Start()
	defer proxy.Close()
	guest.AwaitSlow(bootPatience, hasAsked.Load)
}

func TestAnEmbeddedIPXEStubWaitsAndDoesWhatThePayloadDoes(t *testing.T) {
	onEachRelease(t, func(t *testing.T, r release) {
		// None of these words is a relative URL: they are options, values and the names of images.
		payload := "#!ipxe\nifconf\n" +
			"set files " + serveScript(t, "#!ipxe\necho said: chained\n") + "\n" +
			"imgfetch ${files}/next.ipxe?from=a/b\n" +
			"imgfetch -n second \\\n ${files}/x ; imgexec next.ipxe && imgexec second\n" +
			"imgstat\n" +
			"sanboot --no-describe --drive 0x80\n"
		inline := startIPXE(t, r, payload).awaitDisk()
		require.Subset(t, inline, []string{"said: chained", "second : 26 bytes", "Booting from SAN device 0x80"})

		s := startServer(t)
		stub := s.stubOf(payload)
		var stubbed emulator
		s.missFirstAttempt(func() { stubbed = startIPXE(t, r, stub) })
		hasTriedTwiceMore := func() bool { return strings.Count(stubbed.Log(), "http://"+hostAlias) >= 3 }
		stubbed.AwaitSlow(bootPatience, hasTriedTwiceMore)
		s.answerLikeALostProxy(stubbed)
		s.Start()
		assert.Equal(t, inline, stubbed.awaitDisk())
	})
}

func TestAnIPXEStubBringsUpOnlyANetworkThatIsDown(t *testing.T) {
	const staticAddress = "set net0/ip 10.0.2.99\nset net0/netmask 255.255.255.0\n"
	onEachRelease(t, func(t *testing.T, r release) {
		// The payload fails. The stub must not run it again, but leave to the next boot device.
		stub := startServer(t).stubOf("#!ipxe\necho said: ${net0/ip}\nexit 1\n")
		stubURL := serveScript(t, stub)
		fetchStub := "#!ipxe\n" + staticAddress + "ifopen\nimgfetch --name stub " + stubURL + "\n"

		up := startIPXE(t, r, fetchStub+"imgexec stub\n")
		assert.Equal(t, []string{"said: 10.0.2.99"}, up.awaitDisk())
		assert.NotContains(t, up.Log(), "Configuring")

		// An iPXE that a PXE ROM has loaded starts like this: with an address, but with its interface closed.
		closed := startIPXE(t, r, fetchStub+"ifclose\nimgexec stub\n")
		assert.Len(t, closed.awaitDisk(), 1)
	})
}

func TestARevokedIPXEStubLeavesToTheNextBootDevice(t *testing.T) {
	onEachRelease(t, func(t *testing.T, r release) {
		s := startServer(t)
		stub := s.stubOf("#!ipxe\necho said: the payload ran\n")
		s.command("revoke")
		guest := startIPXE(t, r, stub)
		assert.Empty(t, guest.awaitDisk())
		assert.Contains(t, guest.Log(), "bootstore: this link has ended")
	})
}
