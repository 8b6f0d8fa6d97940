// Package tracing exports OpenTelemetry traces, if the standard environment variables ask for them.
//
// It uses no instrumentation library, because those record URLs and error texts, which can hold credentials.
// A span has only what its maker adds: names of routes, calls, clusters and pools, and codes.
package tracing

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strings"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"
)

// ParentHeader is the HTTP header, and the gRPC metadata, by which a caller passes on its trace.
const ParentHeader = "traceparent"

// flushTimeout is how long a collector that is down can delay a shutdown.
const flushTimeout = 2 * time.Second

// Provider makes spans, and exports them in the background. It drops those that a collector does not take.
type Provider struct {
	sdk *sdktrace.TracerProvider
	log *slog.Logger
}

// Start returns nil if the environment asks for no traces. It does not wait for the collector.
func Start(ctx context.Context, log *slog.Logger) (*Provider, error) {
	isOn, err := isEnabled()
	if err != nil || !isOn {
		return nil, err
	}
	otel.SetErrorHandler(otel.ErrorHandlerFunc(func(err error) { log.Warn("tracing failed", "error", err) }))
	exporter, err := newExporter(ctx)
	if err != nil {
		return nil, err
	}
	service, err := resource.New(ctx,
		resource.WithAttributes(attribute.String("service.name", "bootstore")),
		resource.WithTelemetrySDK(),
		resource.WithFromEnv(),
	)
	if err != nil {
		otel.Handle(err) // The attributes that are well-formed still count.
	}
	sdk := sdktrace.NewTracerProvider(sdktrace.WithBatcher(exporter), sdktrace.WithResource(service))
	return &Provider{sdk: sdk, log: log}, nil
}

// Tracer returns what makes the spans.
func (p *Provider) Tracer() trace.Tracer { return p.sdk.Tracer("github.com/bootstore/bootstore") }

// Close exports the spans that are left. It logs a failure and returns nil: lost spans must not fail a shutdown.
func (p *Provider) Close() error {
	ctx, cancel := context.WithTimeout(context.Background(), flushTimeout)
	defer cancel()
	if err := p.sdk.Shutdown(ctx); err != nil {
		p.log.Warn("the last traces are lost", "error", err)
	}
	return nil
}

// WithParent continues a caller's trace, given the value of its ParentHeader. It ignores one that is not valid.
// A caller's tracestate and baggage are free text, and so are never taken.
func WithParent(ctx context.Context, header string) context.Context {
	return propagation.TraceContext{}.Extract(ctx, propagation.MapCarrier{ParentHeader: header})
}

// setting returns the value of a variable that holds a keyword. Case does not matter in those.
func setting(name string) string { return strings.ToLower(strings.TrimSpace(os.Getenv(name))) }

func isEnabled() (bool, error) {
	if setting("OTEL_SDK_DISABLED") == "true" {
		return false, nil
	}
	switch exporters := setting("OTEL_TRACES_EXPORTER"); {
	case exporters == "":
		return setting("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT") != "" || setting("OTEL_EXPORTER_OTLP_ENDPOINT") != "", nil
	case exporters == "none":
		return false, nil
	case slices.Contains(strings.Split(strings.ReplaceAll(exporters, " ", ""), ","), "otlp"):
		return true, nil
	default:
		return false, fmt.Errorf("OTEL_TRACES_EXPORTER is %q, not otlp or none", exporters)
	}
}

// newExporter picks the protocol. The exporters read all other variables themselves.
func newExporter(ctx context.Context) (sdktrace.SpanExporter, error) {
	protocol := cmp.Or(setting("OTEL_EXPORTER_OTLP_TRACES_PROTOCOL"), setting("OTEL_EXPORTER_OTLP_PROTOCOL"))
	switch protocol {
	case "grpc":
		return otlptracegrpc.New(ctx)
	case "http/protobuf", "http/json", "":
		return otlptracehttp.New(ctx)
	default:
		return nil, fmt.Errorf("the OTLP protocol is %q, not grpc, http/protobuf or http/json", protocol)
	}
}
