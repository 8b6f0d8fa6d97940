package server

import (
	"context"
	"net"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/health"
	healthv1 "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/reflection"

	bootstorev1 "github.com/bootstore/bootstore/gen/bootstore/v1"
	"github.com/bootstore/bootstore/internal/limits"
	"github.com/bootstore/bootstore/server/internal/api"
)

// Flow-control windows are fixed, since a call can send as much as its window before it is admitted.
// Over gRPC, the window widens for each chunk that the budget has room for.
const (
	grpcStreamWindow = 64 << 10
	httpStreamWindow = 128 << 10
	// connWindow is wide enough that the calls that wait for the budget do not block their connection.
	connWindow = 256 << 20
)

func (s *Server) serveGRPC(listener net.Listener, service *api.Service) {
	opts := []grpc.ServerOption{
		api.Codec(),
		// A new goroutine for each call would have to grow its stack. Calls beyond these still get one.
		grpc.NumStreamWorkers(64),
		grpc.WriteBufferSize(128 << 10),
		grpc.MaxSendMsgSize(limits.Message),
		grpc.StaticStreamWindowSize(grpcStreamWindow),
		grpc.StaticConnWindowSize(connWindow),
		grpc.MaxHeaderListSize(16 << 10),
		grpc.ConnectionTimeout(10 * time.Second),
		grpc.KeepaliveParams(keepalive.ServerParameters{Time: time.Minute}),
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: 5 * time.Second, PermitWithoutStream: true}),
	}
	if s.apiTLS != nil {
		opts = append(opts, grpc.Creds(credentials.NewTLS(s.apiTLS)))
	}
	server := grpc.NewServer(opts...)
	service.Register(server)
	reflection.Register(service.Public(server))

	healthServer := health.NewServer()
	serviceName := bootstorev1.BootstoreService_ServiceDesc.ServiceName
	healthServer.SetServingStatus(serviceName, healthv1.HealthCheckResponse_SERVING)
	healthv1.RegisterHealthServer(service.Public(server), healthServer)

	s.drains = append(s.drains, func(ctx context.Context) error {
		healthServer.Shutdown()
		// When ctx ends, Stop cuts off the calls that GracefulStop still waits for.
		cancelStop := context.AfterFunc(ctx, server.Stop)
		defer cancelStop()
		server.GracefulStop()
		return ctx.Err()
	})
	s.serve(s.connections.Listener(listener), server.Serve)
}
