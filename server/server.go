// Package server assembles a bootstore server: the store, and the gRPC, REST and boot listeners.
package server

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"go.opentelemetry.io/otel/trace"

	"github.com/bootstore/bootstore/internal/bootlink"
	"github.com/bootstore/bootstore/internal/keyring"
	"github.com/bootstore/bootstore/server/internal/admission"
	"github.com/bootstore/bootstore/server/internal/api"
	"github.com/bootstore/bootstore/server/internal/authn"
	"github.com/bootstore/bootstore/server/internal/reload"
	"github.com/bootstore/bootstore/storage"
)

// Server is a running server.
type Server struct {
	// GRPCAddr, HTTPURL and BootURL say where it listens.
	GRPCAddr, HTTPURL string
	BootURL           bootlink.BaseURL

	config      Config
	store       *storage.Store
	keys        *reload.Value[*keyring.Keyring]
	authority   authn.Authority
	budget      *admission.Budget
	connections *admission.Connections
	registry    *prometheus.Registry
	// tracer is nil while traces are off.
	tracer trace.Tracer
	// apiTLS and bootTLS are nil for plaintext.
	apiTLS, bootTLS *tls.Config
	// bootCA returns the certificates that stubs carry, or nil.
	bootCA func() []byte
	// service is nil until the listeners are bound.
	service atomic.Pointer[api.Service]

	// lifetime ends when shutdown begins. If a listener failed, that is its cause.
	lifetime context.Context
	stop     context.CancelCauseFunc
	// Shutdown first runs all drains at once, which let requests finish.
	// Then it runs the closers in reverse order, and waits for the background goroutines.
	drains     []func(context.Context) error
	closers    []func() error
	background sync.WaitGroup
}

// Start opens the store and begins to serve, until ctx ends. Call Wait afterwards.
func Start(ctx context.Context, config Config) (*Server, error) {
	if err := config.validate(); err != nil {
		return nil, err
	}
	s := &Server{config: config, registry: prometheus.NewRegistry()}
	s.budget = admission.New(int64(config.BudgetMiB)<<20, s.registry)
	s.connections = admission.NewConnections(s.budget)
	s.registry.MustRegister(collectors.NewGoCollector())
	s.registry.MustRegister(collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	s.lifetime, s.stop = context.WithCancelCause(ctx)

	if err := s.start(); err != nil {
		s.stop(err)
		return nil, errors.Join(err, s.shutDown())
	}
	config.Logger.Info("serving",
		"grpc", s.GRPCAddr, "rest", s.HTTPURL, "boot", s.BootURL, "admin_token_file", config.adminTokenFile())
	return s, nil
}

func (s *Server) start() error {
	steps := []func() error{
		s.startTracing, s.loadCertificates, s.loadBootCA, s.openStore, s.setUpAuthority, s.loadWriterToken, s.loadAuthConfig,
	}
	for _, step := range steps {
		if err := step(); err != nil {
			return err
		}
	}
	// The listeners come last, so that the first scrape finds every metric.
	s.startMaintenance()
	return s.startListeners()
}

// Wait returns once the server has shut down.
func (s *Server) Wait() error {
	<-s.lifetime.Done()
	s.config.Logger.Info("shutting down")
	err := s.shutDown()
	if cause := context.Cause(s.lifetime); errors.Is(cause, errListenerFailed) || errors.Is(cause, errStoreUnusable) {
		return errors.Join(cause, err)
	}
	return err
}

func (s *Server) shutDown() error {
	ctx, cancel := context.WithTimeout(context.Background(), s.config.ShutdownTimeout)
	defer cancel()
	var draining sync.WaitGroup
	for _, drain := range s.drains {
		draining.Go(func() {
			if err := drain(ctx); err != nil {
				s.config.Logger.Warn("cut off requests in flight", "error", err)
			}
		})
	}
	draining.Wait()

	var errs []error
	for _, closer := range slices.Backward(s.closers) {
		// A drain has already closed its listener.
		if err := closer(); !errors.Is(err, net.ErrClosed) {
			errs = append(errs, err)
		}
	}
	s.background.Wait()
	return errors.Join(errs...)
}

func (s *Server) startListeners() error {
	grpcListener, err := s.listen("--grpc-addr", s.config.GRPCAddr)
	if err != nil {
		return err
	}
	httpListener, err := s.listen("--http-addr", s.config.HTTPAddr)
	if err != nil {
		return err
	}
	bootListener, err := s.listen("--boot-addr", s.config.BootAddr)
	if err != nil {
		return err
	}
	s.GRPCAddr = grpcListener.Addr().String()
	s.HTTPURL = urlScheme(s.config.TLSCert) + "://" + httpListener.Addr().String()
	s.BootURL, err = s.config.bootURL(bootListener.Addr())
	if err != nil {
		return fmt.Errorf("set --boot-url: %w", err)
	}

	service := api.New(api.Config{
		Store:     s.store,
		Authority: s.authority,
		BootURL:   s.BootURL,
		BootCA:    s.bootCA,
		Budget:    s.budget,
		Logger:    s.config.Logger,
		Metrics:   s.registry,
		Tracer:    s.tracer,
		Lifetime:  s.lifetime,
	})
	s.service.Store(service)
	s.serveGRPC(grpcListener, service)
	s.serveBoot(bootListener)
	return s.serveHTTP(httpListener, service)
}

func (s *Server) listen(flag, addr string) (net.Listener, error) {
	// Each listener has timeouts or pings of its own, so TCP probes would only cost system calls.
	config := net.ListenConfig{KeepAlive: -1}
	listener, err := config.Listen(s.lifetime, "tcp", addr)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", flag, err)
	}
	s.closers = append(s.closers, listener.Close)
	return listener, nil
}

var errListenerFailed = errors.New("a listener failed")

// serve runs a listener's loop in the background. If the loop fails, the whole server shuts down.
func (s *Server) serve(listener net.Listener, loop func(net.Listener) error) {
	s.background.Go(func() {
		err := loop(listener)
		if err != nil && !errors.Is(err, http.ErrServerClosed) {
			s.stop(fmt.Errorf("%w: %w", errListenerFailed, err))
		}
	})
}

// stubsChanged makes watchers connect again, which tells them to get new stubs.
func (s *Server) stubsChanged() {
	if service := s.service.Load(); service != nil {
		service.InterruptWatches()
	}
}
