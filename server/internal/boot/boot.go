// Package boot is the listener that machines fetch from. It serves boot links and nothing else.
//
// It uses fasthttp because net/http costs twice the CPU time for each fetch.
package boot

import (
	"context"
	"crypto/tls"
	"log/slog"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/maypok86/otter/v2"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/valyala/fasthttp"

	"github.com/bootstore/bootstore/internal/bootlink"
	"github.com/bootstore/bootstore/internal/digest"
	"github.com/bootstore/bootstore/internal/keyring"
	"github.com/bootstore/bootstore/server/internal/admission"
	"github.com/bootstore/bootstore/storage"
)

// Fetcher is what the boot listener needs from the store.
type Fetcher interface {
	// Fetch returns what a link serves. Only a link that will never work again gets errdefs.NotFound.
	// It asks the limits.ContentGate of ctx about large content, and returns the digest also with the gate's error.
	Fetch(ctx context.Context, link bootlink.Link) (storage.Content, digest.Digest, error)
	// CountFetch notes that a machine fetched this payload through a link. It must not wait for a write.
	CountFetch(link bootlink.Link, payload digest.Digest)
	// CheckUnspent fails with errdefs.NotFound if a one-time link is used up. It does not count as a use.
	CheckUnspent(ctx context.Context, link bootlink.Link) error
}

// LinkKeys tells whether this server has the store's link key. Another replica may have got a new one first.
type LinkKeys interface {
	// LinkKeyHasEnded answers from memory.
	LinkKeyHasEnded(key *keyring.Secret) bool
	// ConfirmLinkKey asks the store, and fails unless the key is in force.
	ConfirmLinkKey(ctx context.Context, key *keyring.Secret) error
}

// Config is what a Server works with.
type Config struct {
	Store    Fetcher
	Boots    Reporter
	Rollouts Chooser
	// Keys returns the current key file.
	Keys     func() *keyring.Keyring
	LinkKeys LinkKeys
	// PathPrefix is the path of the boot URL. It is optional in a request, because a proxy may strip it.
	PathPrefix string
	// TLS is nil for plaintext.
	TLS *tls.Config
	// MaxConnections is how many may be getting a reply before further requests get 503.
	MaxConnections int
	// Budget is charged for large payloads.
	Budget *admission.Budget
	// Logger gets failures.
	Logger *slog.Logger
	// AccessLog, unless nil, gets a line for each request.
	AccessLog *slog.Logger
	Metrics   prometheus.Registerer
}

const (
	readTimeout = 10 * time.Second
	idleTimeout = 30 * time.Second
	// A reply may take writeTimeout, and a second more for each minBytesPerSecond of its size.
	writeTimeout      = 30 * time.Second
	minBytesPerSecond = 16 << 10
)

// Server is the boot listener.
type Server struct {
	config      Config
	http        *fasthttp.Server
	metrics     *metrics
	connections *connections
	shared      *sharedFiles
	pathPrefix  []byte
	// partCache is made on first use, since most servers never serve a part.
	partCache func() *otter.Cache[partsID, []file]

	reportsInProgress atomic.Int32
}

// New returns a Server.
func New(config Config) *Server {
	s := &Server{
		config:      config,
		metrics:     newMetrics(config.Metrics),
		connections: newConnections(config.MaxConnections, config.TLS != nil),
		shared:      &sharedFiles{budget: config.Budget, inUse: map[shareID]*share{}},
		pathPrefix:  []byte(config.PathPrefix + "/"),
		partCache:   sync.OnceValue(newPartCache),
	}
	s.http = &fasthttp.Server{
		Handler:      s.handle,
		ErrorHandler: respondToUnreadRequest,
		ReadTimeout:  readTimeout,
		IdleTimeout:  idleTimeout,
		// With this size, the header and a usual payload leave in one system call.
		WriteBufferSize:              16 << 10,
		MaxRequestBodySize:           maxReportBody,
		DisablePreParseMultipartForm: true,
		NoDefaultServerHeader:        true,
		CloseOnShutdown:              true,
		Logger:                       discardLogger{},
	}
	return s
}

// Serve answers on listener until Shutdown.
func (s *Server) Serve(listener net.Listener) error {
	listener = trackingListener{Listener: listener, connections: s.connections}
	if s.config.TLS != nil {
		config := s.config.TLS.Clone()
		config.NextProtos = []string{"http/1.1"}
		listener = tls.NewListener(listener, config)
	}
	return s.http.Serve(listener)
}

// Shutdown waits for the fetches in flight, until ctx ends.
func (s *Server) Shutdown(ctx context.Context) error { return s.http.ShutdownWithContext(ctx) }

// discardLogger drops fasthttp's messages. They quote requests, and the links in those are credentials.
type discardLogger struct{}

func (discardLogger) Printf(string, ...any) {}
