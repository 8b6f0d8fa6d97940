package gateway

import (
	"cmp"
	"net/http"
	"strings"

	"github.com/grpc-ecosystem/grpc-gateway/v2/runtime"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"

	"github.com/bootstore/bootstore/server/internal/tracing"
)

// traced gives each request a span. That names the route's template, and nothing of the URL or the headers.
func (g *gateway) traced(next runtime.HandlerFunc) runtime.HandlerFunc {
	if g.Tracer == nil {
		return next
	}
	return func(w http.ResponseWriter, r *http.Request, pathParams map[string]string) {
		pattern, _ := runtime.HTTPPattern(r.Context())
		template := strings.ReplaceAll(pattern.String(), "=*}", "}")
		ctx := tracing.WithParent(r.Context(), r.Header.Get(tracing.ParentHeader))
		ctx, span := g.Tracer.Start(ctx, r.Method+" "+template,
			trace.WithSpanKind(trace.SpanKindServer),
			trace.WithAttributes(attribute.String("http.request.method", r.Method), attribute.String("http.route", template)),
		)
		recorder := &statusRecorder{ResponseWriter: w}
		// A handler breaks off a reply with a panic.
		defer func() { endSpan(span, cmp.Or(recorder.status, http.StatusOK)) }()
		next(recorder, r.WithContext(ctx), pathParams)
	}
}

func endSpan(span trace.Span, status int) {
	span.SetAttributes(attribute.Int("http.response.status_code", status))
	if status >= http.StatusInternalServerError {
		span.SetStatus(codes.Error, "")
	}
	span.End()
}

// statusRecorder notes the status of a reply, if its handler sets one.
type statusRecorder struct {
	http.ResponseWriter
	status int
}

func (r *statusRecorder) WriteHeader(status int) {
	r.status = status
	r.ResponseWriter.WriteHeader(status)
}

// Unwrap is for http.ResponseController.
func (r *statusRecorder) Unwrap() http.ResponseWriter { return r.ResponseWriter }
