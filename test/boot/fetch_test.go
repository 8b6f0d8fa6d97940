//go:build integration

package boot_test

// These tests hold for every stub that fetches by itself: on cloud-init, in PowerShell, and in each shell.

import (
	"crypto/tls"
	"fmt"
	"io"
	"log"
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

// fetcher is a kind of machine.
type fetcher struct {
	name string
	// payload shows "ran", and the machine's name.
	payload string
	// command runs a stub, with no pauses between its attempts.
	command   func(t *testing.T, stub string) rig.Command
	isBusyBox bool
}

func eachFetcher(t *testing.T, test func(*testing.T, fetcher)) {
	t.Parallel()
	fetchers := []fetcher{
		{
			name:    "cloud-init",
			payload: "#part-handler\nlist_types = list\nprint(r\"\"\"\nran <<MACHINE_NAME>>\n\"\"\")\n",
			command: func(t *testing.T, stub string) rig.Command { return machine{}.cloudInitCommand(t, t.TempDir(), stub) },
		},
		{
			name:    "PowerShell",
			payload: "#ps1_sysnative\n@'\nran <<MACHINE_NAME>>\n'@\n",
			command: func(t *testing.T, stub string) rig.Command { return powerShell(t, t.TempDir(), stub) },
		},
	}
	for _, s := range systems {
		fetchers = append(fetchers, fetcher{
			name:      s.shell + " with " + s.fetcher,
			payload:   "#!/bin/sh\ncat <<'E'\nran <<MACHINE_NAME>>\nE\n",
			command:   s.command,
			isBusyBox: s == busyBox,
		})
	}
	for _, f := range fetchers {
		t.Run(f.name, func(t *testing.T) {
			t.Parallel()
			test(t, f)
		})
	}
}

// start runs a stub until it has reported a failed attempt.
func (f fetcher) start(t *testing.T, stub string) *rig.Process {
	command := f.command(t, stub)
	boot := rig.NewProcess(t, command.Args[0], command.Args[1:]...)
	boot.Env = command.Env
	boot.Launch()
	boot.Await(func() bool { return strings.Contains(boot.Log(), "bootstore: ") })
	return boot
}

// secretOf returns the part of a stub's link that is a credential.
func secretOf(t *testing.T, stub string) string {
	match := regexp.MustCompile(`://[^/]+/([\w-]{40,})`).FindStringSubmatch(stub)
	require.NotNil(t, match)
	return match[1]
}

func TestAStubOutlastsBadReplies(t *testing.T) {
	eachFetcher(t, func(t *testing.T, f fetcher) {
		var followed atomic.Bool
		elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { followed.Store(true) }))
		defer elsewhere.Close()
		s := startBehindProxy(t, withFaults(
			func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) },
			http.NotFound,
			func(w http.ResponseWriter, _ *http.Request) {
				w.Header().Set("Content-Length", "404")
				fmt.Fprint(w, f.payload[:19])
			},
			func(w http.ResponseWriter, _ *http.Request) {
				fmt.Fprint(w, strings.Replace(f.payload, "ran", "changed", 1))
			},
			func(w http.ResponseWriter, r *http.Request) {
				http.Redirect(w, r, elsewhere.URL+r.URL.Path, http.StatusFound)
			},
		))
		stub := stubOf(t, s, f.payload)
		const value = `'a&b|\d /c' "$(echo code)" ''' #`
		result := f.command(t, strings.ReplaceAll(stub, "<<MACHINE_NAME>>", value)).Run(t)
		output := result.Stdout + result.Stderr
		assert.Zero(t, result.Code, output)
		assert.Contains(t, result.Stdout, "ran "+value+"\n")
		assert.Equal(t, 5, strings.Count(output, "bootstore: "), output)
		assert.Contains(t, output, "wrong digest")
		assert.NotContains(t, output, "changed")
		assert.NotContains(t, output, secretOf(t, stub))
		if !f.isBusyBox { // It cannot be kept from following.
			assert.Contains(t, output, "redirect")
			assert.False(t, followed.Load())
		}
	})
}

func TestAStubFailsOnARevokedLink(t *testing.T) {
	eachFetcher(t, func(t *testing.T, f fetcher) {
		s := startBehindProxy(t, withFaults())
		s.Put("demo", "a", []byte(f.payload))
		stub := s.CLI("stub", "-c", "demo", "a").Output(t)
		s.CLI("revoke", "-c", "demo", "a").Output(t)
		result := f.command(t, stub).Run(t)
		assert.Equal(t, 1, result.Code)
		assert.Regexp(t, `(?s)bootstore: .*404`, result.Stdout+result.Stderr)
	})
}

func TestAStubWaitsForAServerThatIsDown(t *testing.T) {
	eachFetcher(t, func(t *testing.T, f fetcher) {
		var certificate *rig.Certificate
		var flags []string
		if !f.isBusyBox {
			certificate = rig.NewCertificate(t)
			bundle := rig.ReadFile(t, rig.NewCertificate(t).CA) + rig.ReadFile(t, certificate.CA)
			flags = []string{"--boot-ca", rig.WriteFile(t, "ca.crt", bundle)}
		}
		s := rig.StartTLSServer(t, certificate, flags...)
		stub := stubOf(t, s, f.payload)
		s.Kill()
		boot := f.start(t, stub)
		s.Start()
		assert.Zero(t, boot.Wait())
		assert.Contains(t, boot.Log(), "\nran <<MACHINE_NAME>>\n", "nobody replaced the placeholder")
	})
}

func TestALinkNeverGoesOverUnverifiedTLS(t *testing.T) {
	// Both CAs have the same name.
	rightName := rig.NewCertificate(t)
	otherName := rig.NewCertificateFor(t, "other.example")
	cases := []struct {
		served *rig.Certificate
		flags  []string
	}{
		{served: rightName},
		{served: rightName, flags: []string{"--boot-ca", otherName.CA}},
		{served: otherName, flags: []string{"--boot-ca", otherName.CA}},
	}
	var requests atomic.Int32
	var servers []*rig.Server
	for _, c := range cases {
		pair, err := tls.LoadX509KeyPair(c.served.Cert, c.served.Key)
		require.NoError(t, err)
		stranger := httptest.NewUnstartedServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { requests.Add(1) }))
		stranger.TLS = &tls.Config{Certificates: []tls.Certificate{pair}, MinVersion: tls.VersionTLS12}
		stranger.Config.ErrorLog = log.New(io.Discard, "", 0)
		stranger.StartTLS()
		t.Cleanup(stranger.Close)
		servers = append(servers, rig.StartServer(t, append(c.flags, "--boot-url", stranger.URL)...))
	}
	eachFetcher(t, func(t *testing.T, f fetcher) {
		for _, s := range servers {
			stub := stubOf(t, s, f.payload)
			if f.isBusyBox {
				result := f.command(t, stub).Run(t)
				assert.NotZero(t, result.Code)
				assert.Contains(t, result.Stderr, "needs curl or GNU wget")
			} else {
				f.start(t, stub).Kill()
			}
			assert.Zero(t, requests.Load())
		}
	})
}
