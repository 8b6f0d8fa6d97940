// Package api implements bootstore.v1.BootstoreService. Handlers translate
// and delegate; the guard in front of them authenticates, authorizes and audits.
package api

import (
	"context"
	"log/slog"
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"
	"go.opentelemetry.io/otel/trace"
	"google.golang.org/grpc"
	"google.golang.org/grpc/reflection"

	bootstorev1 "github.com/bootstore/bootstore/gen/bootstore/v1"
	"github.com/bootstore/bootstore/internal/bootlink"
	"github.com/bootstore/bootstore/server/internal/admission"
	"github.com/bootstore/bootstore/server/internal/authn"
	"github.com/bootstore/bootstore/storage"
)

// Config is what a Service works with.
type Config struct {
	Store     *storage.Store
	Authority authn.Authority
	BootURL   bootlink.BaseURL
	// BootCA returns the certificates that stubs must trust, or nil.
	BootCA  func() []byte
	Budget  *admission.Budget
	Logger  *slog.Logger
	Metrics prometheus.Registerer
	// Tracer is nil while traces are off.
	Tracer trace.Tracer
	// Lifetime ends when the server begins to shut down, and with it all watches.
	Lifetime context.Context
}

// Service is the API.
type Service struct {
	bootstorev1.UnsafeBootstoreServiceServer // a missing RPC must not compile
	Config

	guard   *guard
	guarded *grpc.ServiceDesc
	// watches is what the open watches end with.
	watches atomic.Pointer[watchGeneration]
}

// New returns a Service.
func New(config Config) *Service {
	s := &Service{Config: config}
	s.guard = newGuard(config)
	s.guarded = s.guard.wrap(bootstorev1.BootstoreService_ServiceDesc, s.guard.forMethod)
	s.InterruptWatches()
	return s
}

// Register offers the service, behind its guard, on a server.
func (s *Service) Register(server grpc.ServiceRegistrar) { server.RegisterService(s.guarded, s) }

// Public returns a view of a server that puts the services registered with it behind the guard, open to
// callers without a token. It is for gRPC's health and reflection services.
func (s *Service) Public(server *grpc.Server) reflection.GRPCServer {
	return publicRegistrar{Server: server, guard: s.guard}
}

type publicRegistrar struct {
	*grpc.Server
	guard *guard
}

func (r publicRegistrar) RegisterService(desc *grpc.ServiceDesc, service any) {
	r.Server.RegisterService(r.guard.wrap(*desc, r.guard.forPublicMethod), service)
}

func (s *Service) url(l bootlink.Link) string { return s.BootURL.URL(s.Authority.Keys().Link, l) }
