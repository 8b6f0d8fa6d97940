package api

import (
	"context"
	"log/slog"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"go.opentelemetry.io/otel/trace"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/proto"

	"github.com/bootstore/bootstore/server/internal/admission"
	"github.com/bootstore/bootstore/server/internal/authn"
	"github.com/bootstore/bootstore/server/internal/rpc"
)

// guard authenticates, authorizes, charges, counts, traces and audits every call, as the table in package rpc demands.
// It wraps the generated handlers, because a gRPC interceptor runs only after the request has been buffered.
type guard struct {
	authenticator authn.Authenticator
	budget        *admission.Budget
	log           *slog.Logger
	tracer        trace.Tracer
	requests      *prometheus.CounterVec
	durations     *prometheus.HistogramVec
}

func newGuard(config Config) *guard {
	metrics := promauto.With(config.Metrics)
	return &guard{
		authenticator: config.Authority,
		budget:        config.Budget,
		log:           config.Logger,
		tracer:        config.Tracer,
		requests: metrics.NewCounterVec(prometheus.CounterOpts{
			Name: "bootstore_api_requests_total",
			Help: "API calls over gRPC and REST, by method and gRPC code.",
		}, []string{"method", "code"}),
		durations: metrics.NewHistogramVec(prometheus.HistogramOpts{
			Name:    "bootstore_api_request_duration_seconds",
			Help:    "Duration of API calls other than streams.",
			Buckets: prometheus.ExponentialBuckets(0.00025, 4, 9),
		}, []string{"method"}),
	}
}

// wrap returns a copy of a service's description in which every handler is guarded.
func (g *guard) wrap(desc grpc.ServiceDesc, guardOf func(method string) *methodGuard) *grpc.ServiceDesc {
	desc.Methods = slices.Clone(desc.Methods)
	for i, method := range desc.Methods {
		desc.Methods[i].Handler = guardOf(method.MethodName).wrapUnary(method.Handler)
	}
	desc.Streams = slices.Clone(desc.Streams)
	for i, stream := range desc.Streams {
		streamGuard := guardOf(stream.StreamName)
		streamGuard.takesManyRequests = stream.ClientStreams
		desc.Streams[i].Handler = streamGuard.wrapStream(stream.Handler)
	}
	return &desc
}

// methodGuard is the guard of one RPC.
type methodGuard struct {
	*guard
	name      string
	spec      rpc.Spec
	succeeded prometheus.Counter
	// takesManyRequests is set for an RPC whose requests are a stream.
	takesManyRequests bool
}

func (g *guard) forMethod(name string) *methodGuard {
	return &methodGuard{
		guard:     g,
		name:      name,
		spec:      rpc.MustLookup(name),
		succeeded: g.requests.WithLabelValues(name, codes.OK.String()),
	}
}

func (g *guard) forPublicMethod(name string) *methodGuard {
	return &methodGuard{guard: g, name: name, spec: rpc.Public(name)}
}

func (m *methodGuard) wrapUnary(handler grpc.MethodHandler) grpc.MethodHandler {
	var duration prometheus.Observer
	if !m.spec.IsPublic() {
		duration = m.durations.WithLabelValues(m.name)
	}
	return func(service any, ctx context.Context, decode func(any) error, _ grpc.UnaryServerInterceptor) (any, error) {
		start := time.Now()
		call := m.newCall(ctx)
		ctx = call.startSpan(ctx)
		reply, err := call.runUnary(ctx, handler, service, decode)
		if duration != nil {
			duration.Observe(time.Since(start).Seconds())
		}
		if err := call.finish(ctx, reply, err); err != nil {
			call.release()
			return nil, err
		}
		if call.local != nil {
			return reply, nil
		}
		return call.handOver(reply.(proto.Message))
	}
}

func (m *methodGuard) wrapStream(handler grpc.StreamHandler) grpc.StreamHandler {
	return func(service any, stream grpc.ServerStream) error {
		call := m.newCall(stream.Context())
		defer call.release()
		ctx := call.startSpan(stream.Context())
		err := call.runStream(ctx, handler, service, stream)
		return call.finish(ctx, nil, err)
	}
}
