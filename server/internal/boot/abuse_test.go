package boot_test

import (
	"bufio"
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/bootstore/bootstore/internal/bootlink"
	"github.com/bootstore/bootstore/internal/digest"
	"github.com/bootstore/bootstore/server/internal/boot"
	"github.com/bootstore/bootstore/storage"
)

func dial(t *testing.T, listener net.Listener) net.Conn {
	conn, err := net.Dial("tcp", listener.Addr().String())
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	return conn
}

func TestConnectionsThatSendOneByteKeepNoMachineOut(t *testing.T) {
	withCertificate := httptest.NewTLSServer(nil)
	defer withCertificate.Close()
	for scheme, config := range map[string]*tls.Config{"http": nil, "https": withCertificate.TLS} {
		t.Run(scheme, func(t *testing.T) {
			listener := listen(t)
			b := serve(t, listener, &fakeStore{payload: []byte(script)}, func(c *boot.Config) { c.TLS = config })
			for range 50 {
				_, err := dial(t, listener).Write([]byte{22})
				require.NoError(t, err)
			}
			b.baseURL = scheme + "://" + listener.Addr().String()
			m := machine{bootTest: b, client: withCertificate.Client()}
			assert.Equal(t, script, m.get(m.linkPath("p", 1)).body)
		})
	}
}

func TestARequestInAbsoluteFormIsServed(t *testing.T) {
	listener := listen(t)
	b := serve(t, listener, &fakeStore{payload: []byte(script)})
	link := b.linkPath("p", 1)
	conn := dial(t, listener)
	replies := bufio.NewReader(conn)
	for _, target := range []string{
		"http://boot.example" + link,
		"HTTPS://[::1]:7442/boot" + link + "/user-data?next=http://other/",
	} {
		_, err := fmt.Fprintf(conn, "GET %s HTTP/1.1\r\nHost: boot.example\r\n\r\n", target)
		require.NoError(t, err)
		response, err := http.ReadResponse(replies, nil)
		require.NoError(t, err)
		body, err := io.ReadAll(response.Body)
		require.NoError(t, err)
		require.NoError(t, response.Body.Close())
		assert.Equal(t, script, string(body), strings.ReplaceAll(target, link, "/LINK"))
	}
}

// hookedStore calls a function before each fetch.
type hookedStore struct {
	fakeStore
	before func(bootlink.Link)
}

func (s *hookedStore) Fetch(ctx context.Context, link bootlink.Link) (storage.Content, digest.Digest, error) {
	s.before(link)
	return s.fakeStore.Fetch(ctx, link)
}

func TestAPanicEndsOnlyItsRequest(t *testing.T) {
	store := &hookedStore{fakeStore: fakeStore{payload: []byte(script)}}
	store.before = func(link bootlink.Link) {
		if link.Pool == "bad" {
			panic("a bug")
		}
	}
	m := serve(t, listen(t), store).newMachine()
	assert.Equal(t, http.StatusServiceUnavailable, m.get(m.linkPath("bad", 1)).status)
	assert.Equal(t, script, m.get(m.linkPath("good", 1)).body)
}

func TestARequestPastTheLimitOfRepliesIsToldToTryAgain(t *testing.T) {
	started := make(chan struct{})
	store := &hookedStore{before: func(bootlink.Link) {
		close(started)
		<-t.Context().Done()
	}}
	listener := listen(t)
	b := serve(t, listener, store)
	_, err := fmt.Fprintf(dial(t, listener), "GET %s HTTP/1.1\r\nHost: a\r\n\r\n", b.linkPath("p", 1))
	require.NoError(t, err)
	<-started
	got := b.newMachine().get("/")
	assert.Equal(t, http.StatusServiceUnavailable, got.status)
	assert.Equal(t, "2", got.header.Get("Retry-After"))
}
