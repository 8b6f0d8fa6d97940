// Package traced wraps a backend to show its calls in OpenTelemetry traces.
package traced

import (
	"cmp"
	"context"
	"errors"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"

	"github.com/bootstore/bootstore/internal/errdefs"
	"github.com/bootstore/bootstore/storage/backend"
)

type traced struct {
	backend.Backend
	tracer trace.Tracer
}

// Wrap returns a backend that adds a span for each call to the trace of each caller that has one. It starts no trace,
// so background work makes no spans. A span has no key, no value and no error text.
func Wrap(b backend.Backend, tracer trace.Tracer) backend.Backend {
	return traced{Backend: b, tracer: tracer}
}

// call holds the spans of one call to the backend.
type call []trace.Span

func (t traced) start(ctx context.Context, operation string, attributes ...attribute.KeyValue) call {
	var spans call
	for caller := range backend.CallersOf(ctx) {
		if trace.SpanFromContext(caller).IsRecording() {
			_, span := t.tracer.Start(caller, "backend."+operation,
				trace.WithSpanKind(trace.SpanKindClient), trace.WithAttributes(attributes...))
			spans = append(spans, span)
		}
	}
	return spans
}

func (c call) end(err error) {
	for _, span := range c {
		switch {
		case errors.Is(err, backend.ErrConflict): // It is no failure: the transaction runs again.
			span.SetAttributes(attribute.Bool("bootstore.conflict", true))
		case err != nil:
			span.SetAttributes(attribute.String("error.type", cmp.Or(string(errdefs.KindOf(err)), "_OTHER")))
			span.SetStatus(codes.Error, "")
		}
		span.End()
	}
}

func (t traced) Get(ctx context.Context, space string, keys []backend.Key) ([][]byte, backend.Version, error) {
	call := t.start(ctx, "get", attribute.Int("bootstore.records", len(keys)))
	values, version, err := t.Backend.Get(ctx, space, keys)
	call.end(err)
	return values, version, err
}

func (t traced) Scan(ctx context.Context, space string, table backend.Table, from string, limit int) (backend.Page, error) {
	call := t.start(ctx, "scan")
	page, err := t.Backend.Scan(ctx, space, table, from, limit)
	call.end(err)
	return page, err
}

func (t traced) Commit(ctx context.Context, commit backend.Commit) error {
	call := t.start(ctx, "commit", attribute.Int("bootstore.records", len(commit.Writes)))
	err := t.Backend.Commit(ctx, commit)
	call.end(err)
	return err
}

func (t traced) Spaces(ctx context.Context) ([]string, error) {
	call := t.start(ctx, "spaces")
	spaces, err := t.Backend.Spaces(ctx)
	call.end(err)
	return spaces, err
}

func (t traced) Head(ctx context.Context, partition int) (backend.Position, error) {
	call := t.start(ctx, "head")
	head, err := t.Backend.Head(ctx, partition)
	call.end(err)
	return head, err
}

func (t traced) Entries(ctx context.Context, partition int, offset uint64, limit int) ([]backend.Entry, error) {
	call := t.start(ctx, "entries")
	entries, err := t.Backend.Entries(ctx, partition, offset, limit)
	call.end(err)
	return entries, err
}

func (t traced) AcquireWriteLease(ctx context.Context, space string, duration time.Duration) {
	call := t.start(ctx, "lease")
	t.Backend.AcquireWriteLease(ctx, space, duration)
	call.end(nil)
}
