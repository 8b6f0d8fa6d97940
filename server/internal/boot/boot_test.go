package boot_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/bootstore/bootstore/internal/bootlink"
	"github.com/bootstore/bootstore/internal/digest"
	"github.com/bootstore/bootstore/internal/errdefs"
	"github.com/bootstore/bootstore/internal/keyring"
	"github.com/bootstore/bootstore/server/internal/admission"
	"github.com/bootstore/bootstore/server/internal/boot"
	"github.com/bootstore/bootstore/storage"
)

const script = "#!/bin/sh\necho hello\n"

// fakeStore answers every link with payload or err.
type fakeStore struct {
	payload []byte
	err     error
	counted atomic.Int32
}

func (s *fakeStore) Fetch(context.Context, bootlink.Link) (storage.Content, digest.Digest, error) {
	return storage.ContentOf(s.payload), digest.Of(s.payload), s.err
}

func (s *fakeStore) CountFetch(bootlink.Link, digest.Digest) { s.counted.Add(1) }

func (s *fakeStore) CheckUnspent(context.Context, bootlink.Link) error { return nil }

// linkKeys is the store's word on a server's link key. The zero value says that it is in force.
type linkKeys struct {
	hasEnded bool
	err      error
}

func (k linkKeys) LinkKeyHasEnded(*keyring.Secret) bool { return k.hasEnded }

func (k linkKeys) ConfirmLinkKey(context.Context, *keyring.Secret) error { return k.err }

type bootTest struct {
	t       *testing.T
	keys    *keyring.Keyring
	baseURL string
}

func listen(t *testing.T) net.Listener {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	return listener
}

// serve starts a server with the path prefix /boot that allows one connection.
func serve(t *testing.T, listener net.Listener, store boot.Fetcher, changes ...func(*boot.Config)) bootTest {
	keys := keyring.Generate()
	config := boot.Config{
		Budget:         admission.New(admission.MinBytes, nil),
		Store:          store,
		Keys:           func() *keyring.Keyring { return keys },
		LinkKeys:       linkKeys{},
		PathPrefix:     "/boot",
		MaxConnections: 1,
		Logger:         slog.New(slog.DiscardHandler),
		Metrics:        prometheus.NewRegistry(),
	}
	for _, change := range changes {
		change(&config)
	}
	server := boot.New(config)
	served := make(chan error, 1)
	go func() { served <- server.Serve(listener) }()
	t.Cleanup(func() {
		assert.NoError(t, listener.Close())
		assert.NoError(t, <-served)
	})
	return bootTest{t: t, keys: keys, baseURL: "http://" + listener.Addr().String()}
}

func (b bootTest) linkPath(pool string, epoch int64) string {
	return "/" + bootlink.Sign(b.keys.Link, bootlink.Link{Cluster: "c", Pool: pool, Epoch: epoch})
}

type reply struct {
	status int
	header http.Header
	body   string
}

// machine sends all its requests over one connection.
type machine struct {
	bootTest
	client *http.Client
}

func (b bootTest) newMachine() machine {
	client := &http.Client{Transport: &http.Transport{MaxConnsPerHost: 1}, Timeout: time.Minute}
	b.t.Cleanup(client.CloseIdleConnections)
	return machine{bootTest: b, client: client}
}

func (m machine) send(method, path string, header http.Header) reply {
	request, err := http.NewRequestWithContext(m.t.Context(), method, m.baseURL+path, nil)
	require.NoError(m.t, err)
	request.Header = header
	response, err := m.client.Do(request)
	require.NoError(m.t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(m.t, err)
	return reply{status: response.StatusCode, header: response.Header, body: string(body)}
}

func (m machine) get(path string) reply { return m.send(http.MethodGet, path, nil) }

func TestALinkServesItsPayloadAndCountsEachFetch(t *testing.T) {
	store := &fakeStore{payload: []byte(script)}
	m := serve(t, listen(t), store).newMachine()
	link := m.linkPath("p", 1)
	paths := []string{link, "/boot" + link, link + "/user-data", link + "?uuid=a/b"}
	for _, path := range paths {
		got := m.get(path)
		assert.Equal(t, script, got.body, path)
		assert.Equal(t, "no-store", got.header.Get("Cache-Control"))
	}
	assert.EqualValues(t, len(paths), store.counted.Load())
}

func TestARequestThatGetsNoPayloadIsNotCounted(t *testing.T) {
	store := &fakeStore{payload: []byte(script)}
	m := serve(t, listen(t), store).newMachine()
	link := m.linkPath("p", 1)

	etag := m.send(http.MethodHead, link, nil).header.Get("ETag")
	assert.Equal(t, `"`+digest.Of(store.payload).String()+`"`, etag)
	assert.Equal(t, http.StatusNotModified, m.send(http.MethodGet, link, http.Header{"If-None-Match": {etag}}).status)
	assert.Equal(t, http.StatusMethodNotAllowed, m.send(http.MethodPost, link, nil).status)
	for _, name := range []string{"/meta-data", "/vendor-data", "/network-config"} {
		assert.Equal(t, http.StatusOK, m.get(link+name).status, name)
	}
	assert.Zero(t, store.counted.Load())
}

func TestTheInstanceIDBelongsToThePoolAndOutlivesARevocation(t *testing.T) {
	m := serve(t, listen(t), &fakeStore{}).newMachine()
	metaData := m.get(m.linkPath("p", 1) + "/meta-data").body
	assert.Equal(t, "instance-id: bootstore-"+digest.Of([]byte("c/p")).Hex()[:16]+"\n", metaData)
	assert.Equal(t, metaData, m.get(m.linkPath("p", 2)+"/meta-data").body)
	assert.NotEqual(t, metaData, m.get(m.linkPath("other", 1)+"/meta-data").body)
}

func TestPartZeroIsThePayloadUnpacked(t *testing.T) {
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	_, err := writer.Write([]byte(script))
	require.NoError(t, err)
	require.NoError(t, writer.Close())

	m := serve(t, listen(t), &fakeStore{payload: packed.Bytes()}).newMachine()
	assert.Equal(t, script, m.get(m.linkPath("p", 1)+"/part/0").body)
}

func TestAPathThatNamesNothingIs404(t *testing.T) {
	m := serve(t, listen(t), &fakeStore{payload: []byte(script)}).newMachine()
	link := m.linkPath("p", 1)
	foreign := "/" + bootlink.Sign(keyring.Generate().Link, bootlink.Link{Cluster: "c", Pool: "p"})
	for _, path := range []string{"/", "/metrics", foreign, link + "x", link + "/other", link + "/part/1", link + "/part/x"} {
		assert.Equal(t, http.StatusNotFound, m.get(path).status, strings.TrimPrefix(path, link))
	}
}

func TestAServerThatMayLackTheLinkKeyGivesNoFinalAnswer(t *testing.T) {
	foreign := "/" + bootlink.Sign(keyring.NewSecret(), bootlink.Link{Cluster: "c", Pool: "p"})
	for keys, wantForOwn := range map[linkKeys]int{
		{err: errdefs.Unavailable}: http.StatusOK,
		{hasEnded: true}:           http.StatusServiceUnavailable,
	} {
		m := serve(t, listen(t), &fakeStore{}, func(c *boot.Config) { c.LinkKeys = keys }).newMachine()
		assert.Equal(t, http.StatusServiceUnavailable, m.get(foreign).status)
		assert.Equal(t, wantForOwn, m.get(m.linkPath("p", 1)).status)
	}
}

func TestOnlyALinkThatHasEndedIsFinal(t *testing.T) {
	for err, want := range map[error]int{
		errdefs.NotFound:         http.StatusNotFound,
		errdefs.Unavailable:      http.StatusServiceUnavailable,
		errdefs.Damaged:          http.StatusServiceUnavailable,
		errors.New("unexpected"): http.StatusServiceUnavailable,
	} {
		m := serve(t, listen(t), &fakeStore{err: err}).newMachine()
		assert.Equal(t, want, m.get(m.linkPath("p", 1)).status, err)
	}
}

// exhaustedListener fails its first Accept, as a process without free file descriptors does.
type exhaustedListener struct {
	net.Listener
	failed bool
}

func (l *exhaustedListener) Accept() (net.Conn, error) {
	if !l.failed {
		l.failed = true
		return nil, &net.OpError{Op: "accept", Err: syscall.EMFILE}
	}
	return l.Listener.Accept()
}

func TestTheListenerOutlivesALackOfFileDescriptors(t *testing.T) {
	m := serve(t, &exhaustedListener{Listener: listen(t)}, &fakeStore{payload: []byte(script)}).newMachine()
	assert.Equal(t, script, m.get(m.linkPath("p", 1)).body)
}
