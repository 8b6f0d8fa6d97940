package api

import (
	"context"

	"go.opentelemetry.io/otel/attribute"
	otelcodes "go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"
	rpccode "google.golang.org/genproto/googleapis/rpc/code"
	"google.golang.org/grpc/codes"

	bootstorev1 "github.com/bootstore/bootstore/gen/bootstore/v1"
	"github.com/bootstore/bootstore/server/internal/tracing"
)

// startSpan returns the context with the call's span, if traces are on. Probes get none.
func (c *guardedCall) startSpan(ctx context.Context) context.Context {
	if c.tracer == nil || c.spec.IsPublic() {
		return ctx
	}
	kind := trace.SpanKindInternal // The gateway's span is its parent.
	if c.local == nil {
		kind = trace.SpanKindServer
		ctx = tracing.WithParent(ctx, headerOf(ctx, tracing.ParentHeader))
	}
	method := bootstorev1.BootstoreService_ServiceDesc.ServiceName + "/" + c.name
	ctx, c.span = c.tracer.Start(ctx, method,
		trace.WithSpanKind(kind),
		trace.WithAttributes(attribute.String("rpc.system.name", "grpc"), attribute.String("rpc.method", method)),
	)
	return ctx
}

// endSpan records the code and the names that the audit log would have. An error's text could quote a payload.
func (c *guardedCall) endSpan(code codes.Code) {
	if c.span == nil {
		return
	}
	c.span.SetAttributes(attribute.String("rpc.response.status_code", rpccode.Code(code).String()))
	for _, name := range auditedNames(c.request) {
		c.span.SetAttributes(attribute.String("bootstore."+name.Key, name.Value.String()))
	}
	switch code {
	case codes.Unknown, codes.DeadlineExceeded, codes.Unimplemented, codes.Internal, codes.Unavailable, codes.DataLoss:
		c.span.SetStatus(otelcodes.Error, "")
	default: // Any other failure is the caller's.
	}
	c.span.End()
}
