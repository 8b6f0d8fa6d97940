package api

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"net"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	healthv1 "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	bootstorev1 "github.com/bootstore/bootstore/gen/bootstore/v1"
	"github.com/bootstore/bootstore/internal/errdefs"
	"github.com/bootstore/bootstore/internal/parallel"
	"github.com/bootstore/bootstore/server/internal/admission"
	"github.com/bootstore/bootstore/server/internal/authn"
	"github.com/bootstore/bootstore/storage"
)

// knownCallers maps the values of Authorization headers to callers.
type knownCallers map[string]authn.Identity

func (k knownCallers) Authenticate(_ context.Context, authorization string) (authn.Identity, error) {
	caller, ok := k[authorization]
	if !ok {
		return authn.Identity{}, errdefs.Unauthenticated
	}
	return caller, nil
}

// guardTest is a guard in front of handlers that only record that they ran.
type guardTest struct {
	t       *testing.T
	guard   *guard
	callers knownCallers
	log     bytes.Buffer
	// handlerErr is what a handler returns.
	handlerErr error
	// inHandler, if set, runs in the handler.
	inHandler func()
	// wire and handledFor tell how far the last call got.
	wire       *fakeWire
	handledFor string
}

// newGuardTest knows the callers "reader", "writer" and "owner" of the cluster "own", and "admin".
func newGuardTest(t *testing.T) *guardTest {
	g := &guardTest{t: t, callers: knownCallers{"admin": authn.Admin}}
	for name, role := range map[string]bootstorev1.Role{
		"reader": bootstorev1.Role_ROLE_READ,
		"writer": bootstorev1.Role_ROLE_WRITE,
		"owner":  bootstorev1.Role_ROLE_ADMIN,
	} {
		g.callers[name] = authn.Identity{TokenID: storage.TokenID{Cluster: "own", Name: name}, Role: role}
	}
	g.guard = newGuard(Config{
		Budget:  admission.New(256<<20, nil),
		Logger:  slog.New(slog.NewJSONHandler(&g.log, nil)),
		Metrics: prometheus.NewRegistry(),
	})
	g.guard.authenticator = g.callers
	return g
}

// fakeWire is a transport stream with a call's requests.
type fakeWire struct {
	grpc.ServerTransportStream
	unread    io.Reader
	bytesRead int
}

func (w *fakeWire) ReadMessageHeader(buffer []byte) error {
	n, err := io.ReadFull(w.unread, buffer)
	w.bytesRead += n
	return err
}

func (*fakeWire) RecvCompress() string { return "" }

// context is that of a call over gRPC from 127.0.0.1:5000.
func (g *guardTest) context(token string, requests ...proto.Message) context.Context {
	var sent []byte
	for _, request := range requests {
		data, err := proto.Marshal(request)
		require.NoError(g.t, err)
		sent = binary.BigEndian.AppendUint32(append(sent, 0), uint32(len(data)))
		sent = append(sent, data...)
	}
	g.wire = &fakeWire{unread: bytes.NewReader(sent)}
	ctx := grpc.NewContextWithServerTransportStream(g.t.Context(), g.wire)
	ctx = peer.NewContext(ctx, &peer.Peer{Addr: &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: 5000}})
	return metadata.NewIncomingContext(ctx, metadata.Pairs("authorization", token))
}

// call makes a unary call, and reads its reply.
func (g *guardTest) call(token, method string, request proto.Message) error {
	reply, err := g.callWithoutReading(token, method, request)
	if err == nil {
		reply.(*encodedReply).buffers.Free()
	}
	return err
}

func (g *guardTest) callWithoutReading(token, method string, request proto.Message) (any, error) {
	g.handledFor = ""
	handler := func(_ any, ctx context.Context, decode func(any) error, _ grpc.UnaryServerInterceptor) (any, error) {
		if err := decode(request.ProtoReflect().New().Interface()); err != nil {
			return nil, err
		}
		if g.inHandler != nil {
			g.inHandler()
		}
		g.handledFor = callerOf(ctx).Name
		return &bootstorev1.Pool{Revision: 7, Digest: "sha256:00"}, g.handlerErr
	}
	return g.guard.forMethod(method).wrapUnary(handler)(nil, g.context(token, request), nil, nil)
}

// nextLogLine returns the next line of the log, without its time and level.
func (g *guardTest) nextLogLine() map[string]any {
	text, err := g.log.ReadBytes('\n')
	require.NoError(g.t, err)
	var line map[string]any
	require.NoError(g.t, json.Unmarshal(text, &line))
	delete(line, "time")
	delete(line, "level")
	return line
}

func TestAHandlerRunsOnlyForACallerWithItsRoleInTheCluster(t *testing.T) {
	g := newGuardTest(t)
	for _, c := range []struct {
		token, method string
		request       proto.Message
		want          codes.Code
	}{
		{"reader", "GetPool", &bootstorev1.GetPoolRequest{Cluster: "own"}, codes.OK},
		{"reader", "GetPool", &bootstorev1.GetPoolRequest{Cluster: "other"}, codes.PermissionDenied},
		{"reader", "ListClusters", &bootstorev1.ListClustersRequest{}, codes.OK},
		{"reader", "PutUserData", &bootstorev1.PutUserDataRequest{Cluster: "own"}, codes.PermissionDenied},
		{"writer", "PutUserData", &bootstorev1.PutUserDataRequest{Cluster: "own"}, codes.OK},
		{"writer", "DeleteCluster", &bootstorev1.DeleteClusterRequest{Cluster: "own"}, codes.PermissionDenied},
		{"owner", "DeleteCluster", &bootstorev1.DeleteClusterRequest{Cluster: "own"}, codes.OK},
		{"owner", "CreateToken", &bootstorev1.CreateTokenRequest{}, codes.PermissionDenied},
		{"owner", "RotateKey", &bootstorev1.RotateKeyRequest{}, codes.PermissionDenied},
		{"admin", "RotateKey", &bootstorev1.RotateKeyRequest{}, codes.OK},
	} {
		err := g.call(c.token, c.method, c.request)
		assert.Equal(t, c.want, status.Code(err), "%s calls %s", c.token, c.method)
		assert.Equal(t, c.want == codes.OK, g.handledFor == c.token, "%s calls %s", c.token, c.method)
	}
}

func TestTheRequestOfAnUnknownCallerIsNeverRead(t *testing.T) {
	g := newGuardTest(t)
	err := g.call("unknown", "PutUserData", &bootstorev1.PutUserDataRequest{Cluster: "own"})
	assert.Equal(t, codes.Unauthenticated, status.Code(err))
	assert.Zero(t, g.wire.bytesRead)
	assert.Empty(t, g.log.String())
}

func TestWritesAreAuditedWithValidNamesAndTheRealPeer(t *testing.T) {
	g := newGuardTest(t)
	require.NoError(t, g.call("reader", "GetPool", &bootstorev1.GetPoolRequest{Cluster: "own"}))
	assert.Empty(t, g.log.String())

	require.NoError(t, g.call("writer", "PutUserData", &bootstorev1.PutUserDataRequest{Cluster: "own", Pool: "a"}))
	assert.Equal(t, map[string]any{
		"msg": "audit", "method": "PutUserData", "code": "OK", "token": "own/writer", "peer": "127.0.0.1:5000",
		"cluster": "own", "pool": "a", "revision": 7.0, "digest": "sha256:00",
	}, g.nextLogLine())

	require.Error(t, g.call("reader", "PutUserData", &bootstorev1.PutUserDataRequest{Cluster: "own", Pool: "bst_x"}))
	assert.Equal(t, map[string]any{
		"msg": "audit", "method": "PutUserData", "code": "PermissionDenied", "token": "own/reader",
		"peer": "127.0.0.1:5000", "cluster": "own",
	}, g.nextLogLine())
}

func TestAnUnexpectedErrorGoesToTheLogAndNotToTheCaller(t *testing.T) {
	g := newGuardTest(t)
	g.handlerErr = errors.New("private detail")
	err := g.call("reader", "GetPool", &bootstorev1.GetPoolRequest{Cluster: "own"})
	assert.Equal(t, codes.Internal, status.Code(err))
	assert.NotContains(t, err.Error(), "private detail")
	assert.Equal(t, "private detail", g.nextLogLine()["error"])
}

func TestALargeRequestIsRefusedUnreadWithoutItsRoleOrPastItsLimit(t *testing.T) {
	const prefixSize = 5
	g := newGuardTest(t)
	err := g.call("reader", "PutBlob", &bootstorev1.PutBlobRequest{Cluster: "own", Data: make([]byte, 1<<20)})
	assert.Equal(t, codes.PermissionDenied, status.Code(err))
	assert.Equal(t, prefixSize, g.wire.bytesRead)

	err = g.call("reader", "GetPool", &bootstorev1.GetPoolRequest{Cluster: "own", Pool: strings.Repeat("a", 1<<20)})
	assert.Equal(t, codes.ResourceExhausted, status.Code(err))
	require.ErrorContains(t, err, "64 KiB a request")
	assert.Equal(t, prefixSize, g.wire.bytesRead)
	assert.Zero(t, g.guard.budget.Used())
}

func TestALargeRequestThatNeedsNoTokenIsRefusedForItsSize(t *testing.T) {
	g := newGuardTest(t)
	handler := func(_ any, _ context.Context, decode func(any) error, _ grpc.UnaryServerInterceptor) (any, error) {
		return nil, decode(&healthv1.HealthCheckRequest{})
	}
	ctx := g.context("", &healthv1.HealthCheckRequest{Service: strings.Repeat("a", 1<<20)})
	_, err := g.guard.forPublicMethod("Check").wrapUnary(handler)(nil, ctx, nil, nil)
	assert.Equal(t, codes.ResourceExhausted, status.Code(err))
	assert.ErrorContains(t, err, "4 KiB a request")
}

func TestACallIsChargedUntilItsReplyIsWritten(t *testing.T) {
	g := newGuardTest(t)
	g.inHandler = func() { assert.GreaterOrEqual(t, g.guard.budget.Used(), admission.RequestCost(1<<20)) }
	upload := &bootstorev1.PutBlobRequest{Cluster: "own", Data: make([]byte, 1<<20)}
	reply, err := g.callWithoutReading("writer", "PutBlob", upload)
	require.NoError(t, err)
	assert.Positive(t, g.guard.budget.Used())
	assert.Less(t, g.guard.budget.Used(), int64(1<<20))
	reply.(*encodedReply).buffers.Free()
	assert.Zero(t, g.guard.budget.Used())
}

func TestAPanicEndsOnlyItsCall(t *testing.T) {
	g := newGuardTest(t)
	g.inHandler = func() {
		_ = parallel.Each(1000, func(i int) error {
			if i == 999 {
				panic("private detail")
			}
			return nil
		})
	}
	err := g.call("reader", "GetPool", &bootstorev1.GetPoolRequest{Cluster: "own"})
	assert.Equal(t, codes.Internal, status.Code(err))
	assert.NotContains(t, err.Error(), "private detail")
	assert.Contains(t, g.nextLogLine()["error"], "panic: private detail")

	watch := g.guard.forMethod("Watch").wrapStream(func(any, grpc.ServerStream) error { panic("in a stream") })
	assert.Equal(t, codes.Internal, status.Code(watch(nil, &recordingStream{ctx: g.context("reader")})))
	assert.Zero(t, g.guard.budget.Used())
}

// recordingStream counts the replies.
type recordingStream struct {
	grpc.ServerStream
	ctx  context.Context
	sent int
}

func (s *recordingStream) Context() context.Context { return s.ctx }

func (s *recordingStream) SendMsg(reply any) error {
	reply.(*encodedReply).buffers.Free()
	s.sent++
	return nil
}

func TestAStreamEndsWhenItsTokenIsRevoked(t *testing.T) {
	g := newGuardTest(t)
	stream := &recordingStream{ctx: g.context("reader", &bootstorev1.WatchRequest{Cluster: "own"})}
	err := g.guard.forMethod("Watch").wrapStream(func(_ any, stream grpc.ServerStream) error {
		require.NoError(t, stream.RecvMsg(&bootstorev1.WatchRequest{}))
		require.NoError(t, stream.SendMsg(&bootstorev1.WatchResponse{}))
		delete(g.callers, "reader")
		return stream.SendMsg(&bootstorev1.WatchResponse{})
	})(nil, stream)
	assert.Equal(t, codes.Unauthenticated, status.Code(err))
	assert.Equal(t, 1, stream.sent)
}

func TestAStreamNeedsAnAuthorizedRequest(t *testing.T) {
	g := newGuardTest(t)
	restore := g.guard.forMethod("Restore").wrapStream(func(_ any, stream grpc.ServerStream) error {
		return stream.RecvMsg(&bootstorev1.RestoreRequest{})
	})
	request := &bootstorev1.RestoreRequest{Cluster: "other"}
	for want, stream := range map[codes.Code]*recordingStream{
		codes.OK:               {ctx: g.context("admin", request)},
		codes.Unauthenticated:  {ctx: g.context("unknown", request)},
		codes.PermissionDenied: {ctx: g.context("owner", request)},
		codes.InvalidArgument:  {ctx: g.context("reader")},
	} {
		assert.Equal(t, want, status.Code(restore(nil, stream)))
	}
}
