package rig

import (
	"bytes"
	"io"
	"net"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
)

// Proxy stands before a Redis, and loses replies on request.
type Proxy struct {
	Addr string
	// Drops is how many more commits get through to Redis but lose their reply and their connection.
	Drops atomic.Int32
	// OnDrop, if set, runs after Redis has replied and before the connection ends.
	OnDrop atomic.Pointer[func()]
}

// StartProxy starts a Proxy to target.
func StartProxy(t testing.TB, target string) *Proxy {
	p := &Proxy{Addr: Address(t)}
	listener, err := net.Listen("tcp", p.Addr)
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go p.serve(conn, target)
		}
	}()
	return p
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(data []byte) (int, error) { return f(data) }

func (p *Proxy) serve(client net.Conn, target string) {
	defer client.Close()
	server, err := net.Dial("tcp", target)
	if err != nil {
		return
	}
	var doomed atomic.Bool
	go func() {
		defer server.Close()
		_, _ = io.Copy(writerFunc(func(request []byte) (int, error) {
			// Only a commit names the key of its space's turn in a script.
			if bytes.Contains(request, []byte("evalsha")) && bytes.Contains(request, []byte(":turn")) && p.Drops.Load() > 0 && p.Drops.Add(-1) >= 0 {
				doomed.Store(true)
			}
			return server.Write(request)
		}), client)
	}()
	_, _ = io.Copy(writerFunc(func(reply []byte) (int, error) {
		if !doomed.Load() {
			return client.Write(reply)
		}
		if hook := p.OnDrop.Load(); hook != nil {
			(*hook)()
		}
		return 0, io.ErrClosedPipe
	}), server)
}
