package api

import (
	"context"
	"errors"
	"io"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"

	bootstorev1 "github.com/bootstore/bootstore/gen/bootstore/v1"
	"github.com/bootstore/bootstore/server/internal/admission"
	"github.com/bootstore/bootstore/server/internal/authn"
)

// runStream runs the handler of a stream until the caller's token expires.
func (c *guardedCall) runStream(
	ctx context.Context, handler grpc.StreamHandler, service any, stream grpc.ServerStream,
) (err error) {
	defer recoverInto(&err)
	if err := c.admit(ctx); err != nil {
		return err
	}
	if expiry := c.caller.ExpireTime; !expiry.IsZero() {
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadlineCause(ctx, expiry, authn.ErrExpired)
		defer cancel()
	}
	err = handler(service, &guardedStream{ServerStream: stream, ctx: c.handlerContext(ctx), call: c})
	if err != nil && errors.Is(context.Cause(ctx), authn.ErrExpired) {
		return authn.ErrExpired
	}
	return err
}

// guardedStream checks and charges every message of a stream.
type guardedStream struct {
	grpc.ServerStream
	ctx  context.Context
	call *guardedCall
	// droppedEvents counts the events that filterEvents has removed since the last reply.
	droppedEvents int
}

// maxDroppedEvents is the most events that a watch skips without a reply. That keeps its cursor from getting too old.
const maxDroppedEvents = 1000

// filterEvents removes from a watch's reply the events that the caller may not see. It leaves any other reply alone.
func (s *guardedStream) filterEvents(caller authn.Identity, reply any) (shouldSend bool) {
	watched, ok := reply.(*bootstorev1.WatchResponse)
	if !ok {
		return true
	}
	dropped := dropHiddenEvents(caller, watched)
	s.droppedEvents += dropped
	if dropped > 0 && len(watched.GetEvents()) == 0 && s.droppedEvents < maxDroppedEvents {
		return false
	}
	s.droppedEvents = 0
	return true
}

func (s *guardedStream) Context() context.Context { return s.ctx }

// RecvMsg authorizes each request. A stream that ends before its first request was never authorized, so it fails.
func (s *guardedStream) RecvMsg(request any) error {
	c := s.call
	isFirst := c.request == nil
	if !isFirst && c.local == nil {
		c.lease.Settle(c.spec.Work) // The previous request is done with.
	}
	err := c.receive(s.ctx, request, s.ServerStream.RecvMsg)
	if errors.Is(err, io.EOF) && isFirst && !c.spec.IsPublic() {
		return errNoRequest
	}
	if err != nil {
		return err
	}
	if !isFirst {
		_, err := s.checkAgain()
		return err
	}
	if !c.takesManyRequests {
		c.lease.Settle(0)
	}
	return c.lease.Add(s.ctx, c.spec.Work)
}

// checkAgain returns the caller as it is now, so that one who has lost its access sends and gets nothing more.
func (s *guardedStream) checkAgain() (authn.Identity, error) {
	caller, err := s.call.authenticate(s.ctx)
	if err != nil {
		return authn.Identity{}, err
	}
	return caller, s.call.authorize(caller)
}

// SendMsg returns once the reply is written, and the lease then holds only the call's work.
func (s *guardedStream) SendMsg(reply any) error {
	c := s.call
	caller, err := s.checkAgain()
	if err != nil {
		return err
	}
	defer c.lease.Settle(c.spec.Work)
	shouldSend := s.filterEvents(caller, reply)
	if !shouldSend {
		return nil
	}
	c.redact(caller, reply)
	if c.local != nil {
		return s.ServerStream.SendMsg(reply)
	}
	return s.sendToWire(reply.(proto.Message))
}

func (s *guardedStream) sendToWire(reply proto.Message) error {
	c := s.call
	written := make(chan struct{})
	encoded, err := encodeReply(reply, c.lease, func() { close(written) })
	if err != nil {
		return err
	}
	c.lease.Settle(c.spec.Work + admission.CallCost + int64(encoded.buffers.Len()))
	c.lease.BeginTransfer(c.conn)
	defer c.lease.EndTransfer()
	if err := s.ServerStream.SendMsg(encoded); err != nil {
		return err
	}
	select {
	case <-written:
		return nil
	case <-s.ctx.Done():
		return s.ctx.Err()
	}
}
