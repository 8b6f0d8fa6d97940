package api

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"runtime/debug"

	"go.opentelemetry.io/otel/trace"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/mem"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/peer"
	"google.golang.org/protobuf/proto"

	"github.com/bootstore/bootstore/internal/apierror"
	"github.com/bootstore/bootstore/internal/errdefs"
	"github.com/bootstore/bootstore/internal/limits"
	"github.com/bootstore/bootstore/server/internal/admission"
	"github.com/bootstore/bootstore/server/internal/authn"
	"github.com/bootstore/bootstore/server/internal/rpc"
	"github.com/bootstore/bootstore/storage"
)

var errNoRequest = errdefs.Invalid.Errorf("the request is empty")

// guardedCall is one call on its way through the guard: admit, receive, authorize, handle, finish, reply.
type guardedCall struct {
	*methodGuard
	// local is nil for a call over gRPC, and conn is nil for one from the gateway.
	local *rpc.LocalCall
	conn  *admission.Conn
	// caller is empty until the call is authenticated, and lease is nil until then.
	caller authn.Identity
	lease  *admission.Lease
	// request is nil until one is received. Of a stream it is the latest.
	request any
	parsing parseReservation
	// borrowed is nil unless the reply refers to one of gRPC's buffers.
	borrowed *[]byte
	// span is nil while traces are off.
	span trace.Span
}

type callKey struct{}

func callOf(ctx context.Context) *guardedCall { return ctx.Value(callKey{}).(*guardedCall) }

// callerOf returns who makes a call.
func callerOf(ctx context.Context) authn.Identity { return callOf(ctx).caller }

func (m *methodGuard) newCall(ctx context.Context) *guardedCall {
	call := &guardedCall{methodGuard: m, local: rpc.LocalCallOf(ctx)}
	if remote, ok := peer.FromContext(ctx); ok {
		call.conn = admission.ConnAt(remote.LocalAddr)
	}
	return call
}

// handlerContext lets a handler find its call, and the store charge content to the call's lease.
func (c *guardedCall) handlerContext(ctx context.Context) context.Context {
	return limits.WithContentGate(context.WithValue(ctx, callKey{}, c), c)
}

func (c *guardedCall) runUnary(
	ctx context.Context, handler grpc.MethodHandler, service any, decodeLocal func(any) error,
) (_ any, err error) {
	defer recoverInto(&err)
	if err := c.admit(ctx); err != nil {
		return nil, err
	}
	// The generated handler calls this first, and gives up if it fails.
	receive := func(request any) error {
		err := c.receive(ctx, request, decodeLocal)
		if errors.Is(err, io.EOF) {
			return errNoRequest
		}
		if err != nil {
			return err
		}
		return c.lease.Add(ctx, c.spec.Work)
	}
	reply, err := handler(service, c.handlerContext(ctx), receive, nil)
	if err != nil {
		return nil, err
	}
	c.redact(c.caller, reply)
	return reply, nil
}

// recoverInto turns a panic into an error, so that it ends only its call. It must be deferred.
func recoverInto(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
	}
}

// admit authenticates the caller, and gives the call its lease.
func (c *guardedCall) admit(ctx context.Context) error {
	caller, err := c.authenticate(ctx)
	if err != nil {
		return err
	}
	c.caller = caller
	if c.local != nil {
		c.lease = c.local.Lease
		return nil
	}
	// All callers without a token have one share, under the empty name.
	share := admission.Caller{Class: c.spec.Class}
	if !c.spec.IsPublic() {
		share.Name = caller.Tenant()
		c.conn.Identify(share.Name)
	}
	c.lease, err = c.budget.Open(share)
	if err != nil {
		return err
	}
	return c.lease.Add(ctx, admission.CallCost)
}

// release closes the lease, unless that is the gateway's.
func (c *guardedCall) release() {
	if c.lease != nil && c.local == nil {
		c.lease.Close()
	}
}

func (c *guardedCall) authenticate(ctx context.Context) (authn.Identity, error) {
	if c.spec.IsPublic() {
		return authn.Identity{}, nil
	}
	return c.authenticator.Authenticate(ctx, headerOf(ctx, "authorization"))
}

// headerOf returns the first value of a call's metadata with this key, or "".
func headerOf(ctx context.Context, key string) string {
	if values := metadata.ValueFromIncomingContext(ctx, key); len(values) > 0 {
		return values[0]
	}
	return ""
}

// receive reads and authorizes the next request. It returns io.EOF if there is none.
func (c *guardedCall) receive(ctx context.Context, request any, decodeLocal func(any) error) error {
	var err error
	if c.local != nil {
		err = decodeLocal(request)
	} else {
		err = c.receiveFromWire(ctx, request.(proto.Message))
	}
	if err == nil {
		c.request = request
	}
	if c.local != nil && c.local.Denied != nil {
		return c.local.Denied
	}
	if err != nil {
		return err
	}
	return c.authorize(c.caller)
}

// receiveFromWire checks the role, the size and the number of items, each before the step that it protects.
func (c *guardedCall) receiveFromWire(ctx context.Context, request proto.Message) error {
	wire := wireReaderOf(ctx)
	c.lease.BeginTransfer(c.conn)
	size, err := wire.nextSize()
	c.lease.EndTransfer()
	if err != nil {
		return err
	}
	// A small request is read even without the role, so that the audit log can say what it was for.
	if size > rpc.SmallRequest && !c.spec.IsPublic() {
		if err := c.caller.AuthorizeSomewhere(c.spec.Role); err != nil {
			return err
		}
	}
	if size > c.spec.Body.Bytes+c.spec.Body.Envelope {
		return c.spec.Body.Exceeded()
	}
	c.lease.Expect(c.spec.MaxCost(size))
	chunks, err := c.lease.Receive(ctx, wire, c.conn, size, size)
	if err != nil {
		return err
	}
	if !c.takesManyRequests {
		c.lease.BeginTransfer(c.conn)
		err := wire.expectEnd()
		c.lease.EndTransfer()
		if err != nil {
			return err
		}
	}
	data, err := c.lease.Join(ctx, chunks)
	if err != nil {
		return err
	}
	return c.decode(ctx, data, request)
}

func (c *guardedCall) decode(ctx context.Context, data []byte, request proto.Message) error {
	items, err := c.spec.Body.CountWire(data, request.ProtoReflect().Descriptor())
	if err != nil {
		return err
	}
	if err := c.lease.Add(ctx, int64(items)*admission.ItemCost); err != nil {
		return err
	}
	if err := (proto.UnmarshalOptions{DiscardUnknown: true}).Unmarshal(data, request); err != nil {
		return errdefs.Invalid.Errorf("the request is not a valid %s", request.ProtoReflect().Descriptor().Name())
	}
	return nil
}

// finish counts, logs and audits the outcome of a call, and returns its error as a gRPC status.
func (c *guardedCall) finish(ctx context.Context, reply any, err error) error {
	result := apierror.Status(err)
	code := result.Code()
	switch {
	case c.spec.IsPublic(): // Probes are no calls of the API.
	case code == codes.OK:
		c.succeeded.Inc()
	default:
		c.requests.WithLabelValues(c.name, code.String()).Inc()
	}
	if code == codes.Internal || code == codes.DataLoss {
		c.log.ErrorContext(ctx, "call failed", "method", c.name, "error", err)
	}
	authenticated := c.caller.Name != ""
	if authenticated && c.spec.Audited() {
		c.audit(ctx, reply, code)
	}
	c.endSpan(code)
	c.request = nil // It must not stay in memory with a reply that waits for its reader.
	return result.Err()
}

// expand returns content in one piece, for the reply of a unary call. Over gRPC, that reply is needed only until
// it is encoded, so content of a usual size borrows a buffer and leaves no garbage.
func (c *guardedCall) expand(content storage.Content) []byte {
	if c.local != nil || content.Len() > admission.Chunk {
		return content.Bytes()
	}
	c.borrowed = mem.DefaultBufferPool().Get(content.Len())
	buffer := bytes.NewBuffer((*c.borrowed)[:0])
	_, _ = content.WriteTo(buffer) // A bytes.Buffer takes every write.
	return buffer.Bytes()
}

// handOver encodes the reply of a unary call over gRPC. The lease holds it until it is written.
func (c *guardedCall) handOver(reply proto.Message) (any, error) {
	stopWaitingForClose := c.conn.AfterClose(c.release)
	written := func() {
		stopWaitingForClose()
		c.release()
	}
	encoded, err := encodeReply(reply, c.lease, written)
	if c.borrowed != nil {
		mem.DefaultBufferPool().Put(c.borrowed)
	}
	if err != nil {
		written()
		return nil, apierror.Status(err).Err()
	}
	c.lease.Settle(admission.CallCost + int64(encoded.buffers.Len()))
	c.lease.BeginTransfer(c.conn)
	return encoded, nil
}
