//go:build integration

package guest_test

import (
	"net"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/bootstore/bootstore/test/rig"
)

const (
	cluster = "demo"
	pool    = "guest"
)

// server is a bootstore whose links work in a guest. It has one pool.
type server struct {
	*rig.Server
	t *testing.T
}

// startServer starts a server whose boot listener has no TLS.
func startServer(t *testing.T, flags ...string) server { return startServerWith(t, "http", flags...) }

// startServerWithPrivateCA starts a server whose boot listener has a certificate that no guest trusts.
func startServerWithPrivateCA(t *testing.T) server {
	certificate := rig.NewCertificateFor(t, "bootstore.test", net.ParseIP(hostAlias))
	return startServerWith(t, "https",
		"--boot-tls-cert", certificate.Cert, "--boot-tls-key", certificate.Key, "--boot-ca", certificate.CA)
}

func startServerWith(t *testing.T, scheme string, flags ...string) server {
	t.Helper()
	s := rig.NewServer(t, nil, flags...)
	s.Args = append(s.Args, "--boot-url", scheme+"://"+seenFromGuest(s.BootAddr))
	s.Start()
	return server{Server: s, t: t}
}

// seenFromGuest rewrites a loopback address, or a URL that has one.
func seenFromGuest(address string) string { return strings.Replace(address, "127.0.0.1", hostAlias, 1) }

// command runs a command of the CLI on the pool, and returns what it printed.
func (s server) command(name string, args ...string) string {
	s.t.Helper()
	return s.CLI(append([]string{name, "-c", cluster, pool}, args...)...).Output(s.t)
}

// put stores a payload as a user would, so it has to pass the checks.
func (s server) put(payload string) {
	s.t.Helper()
	s.command("put", rig.WriteFile(s.t, "payload", payload))
}

// stubOf stores a payload, and returns its stub.
func (s server) stubOf(payload string) string {
	s.t.Helper()
	s.put(payload)
	return s.command("stub")
}

// missFirstAttempt stops the server, calls powerOn, and returns the time of the guest's first attempt to fetch.
// That attempt is cut off, and later ones are refused until the caller starts the server again.
func (s server) missFirstAttempt(powerOn func()) time.Time {
	s.t.Helper()
	s.Stop()
	listener, err := net.Listen("tcp", s.BootAddr)
	require.NoError(s.t, err)
	defer listener.Close()
	require.NoError(s.t, listener.(*net.TCPListener).SetDeadline(time.Now().Add(bootPatience)))

	powerOn()
	attempt, err := listener.Accept()
	require.NoError(s.t, err, "the guest never tried to reach the server")
	require.NoError(s.t, attempt.Close())
	return time.Now()
}
