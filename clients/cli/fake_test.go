package cli_test

import (
	"context"
	"net"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/spf13/cobra"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/bootstore/bootstore/clients/cli"
	bootstorev1 "github.com/bootstore/bootstore/gen/bootstore/v1"
	"github.com/bootstore/bootstore/internal/limits"
	"github.com/bootstore/bootstore/internal/program"
)

// call is a request that the fake server expects, and its answer.
type call struct {
	method  string
	request proto.Message
	reply   proto.Message
	err     error
}

// fakeServer answers the calls that a test expects, in order. Any other call fails the test.
type fakeServer struct {
	bootstorev1.UnimplementedBootstoreServiceServer
	t       *testing.T
	address string
	dataDir string

	mutex         sync.Mutex
	expected      []call
	authorization []string
}

func startFake(t *testing.T, expected ...call) *fakeServer {
	t.Helper()
	t.Setenv("BOOTSTORE_TOKEN", "")
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	fake := &fakeServer{
		t:        t,
		address:  listener.Addr().String(),
		dataDir:  folderWith(t, map[string]string{"admin.token": "admin-secret\n"}),
		expected: expected,
	}
	server := grpc.NewServer(
		grpc.UnaryInterceptor(fake.answerUnary),
		grpc.StreamInterceptor(fake.answerStream),
		grpc.MaxRecvMsgSize(limits.Message),
	)
	bootstorev1.RegisterBootstoreServiceServer(server, fake)
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(func() {
		server.GracefulStop()
		assert.Empty(t, fake.expected, "calls that the command did not make")
	})
	return fake
}

// next takes the next expected call, which must be of this method.
func (f *fakeServer) next(ctx context.Context, fullMethod string) (call, error) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	f.authorization = metadata.ValueFromIncomingContext(ctx, "authorization")
	if len(f.expected) == 0 || f.expected[0].method != path.Base(fullMethod) {
		f.t.Errorf("unexpected call of %s", fullMethod)
		return call{}, status.Error(codes.Unimplemented, "unexpected call")
	}
	next := f.expected[0]
	f.expected = f.expected[1:]
	return next, nil
}

func (f *fakeServer) lastAuthorization() []string {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	return f.authorization
}

func (f *fakeServer) checkRequest(expected call, request proto.Message) {
	assert.True(f.t, proto.Equal(expected.request, request), "%s: want {%.500v}, got {%.500v}",
		expected.method, expected.request, request)
}

func (f *fakeServer) answerUnary(
	ctx context.Context, request any, info *grpc.UnaryServerInfo, _ grpc.UnaryHandler,
) (any, error) {
	expected, err := f.next(ctx, info.FullMethod)
	if err != nil {
		return nil, err
	}
	f.checkRequest(expected, request.(proto.Message))
	return expected.reply, expected.err
}

// answerStream checks the first message of a stream, sends the reply if there is one, and ends with the error.
func (f *fakeServer) answerStream(_ any, stream grpc.ServerStream, info *grpc.StreamServerInfo, _ grpc.StreamHandler) error {
	expected, err := f.next(stream.Context(), info.FullMethod)
	if err != nil {
		return err
	}
	request := expected.request.ProtoReflect().New().Interface()
	if err := stream.RecvMsg(request); err != nil {
		return err
	}
	f.checkRequest(expected, request)
	if expected.reply != nil {
		if err := stream.SendMsg(expected.reply); err != nil {
			return err
		}
	}
	return expected.err
}

type result struct {
	stdout, stderr string
	err            error
}

// run runs a command against the fake server. Its standard input is stdin, and is not a terminal.
func (f *fakeServer) run(stdin string, args ...string) result {
	root := &cobra.Command{Use: "bootstore"}
	cli.AddCommands(root, cli.Local{DataDir: f.dataDir, TokenName: "admin.token"}, &cobra.Command{Use: "serve"})
	program.Prepare(root)
	var stdout, stderr strings.Builder
	root.SetIn(strings.NewReader(stdin))
	root.SetOut(&stdout)
	root.SetErr(&stderr)
	root.SetArgs(append(args, "--server", f.address))
	err := root.ExecuteContext(f.t.Context())
	return result{stdout: stdout.String(), stderr: stderr.String(), err: err}
}

func folderWith(t *testing.T, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, content := range files {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}
	return dir
}
