package bench_test

import (
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/bootstore/bootstore/test/fleet"
	"github.com/bootstore/bootstore/test/rig"
)

// startNginx serves pools as static files, without and with TLS, from one process.
// Each has the setting of sendfile that is fastest for it.
func startNginx(b *testing.B, pools []fleet.Pool, certificate *rig.Certificate) (plain, secure site, pid int) {
	root, plainAddr, secureAddr := b.TempDir(), rig.Address(b), rig.Address(b)
	plain, secure = site{pools: pools}, site{pools: pools, tls: certificate.Client}
	for _, pool := range pools {
		require.NoError(b, os.WriteFile(filepath.Join(root, pool.Name), pool.Data, 0o600))
		plain.urls, secure.urls = append(plain.urls, "http://"+plainAddr+"/"+pool.Name), append(secure.urls, "https://"+secureAddr+"/"+pool.Name)
	}
	config := fmt.Sprintf(`daemon off; master_process off; pid %[1]s/.pid; events { worker_connections 4096; }
		http { access_log off; keepalive_requests 1000000000; root %[1]s;
		  client_body_temp_path %[1]s; proxy_temp_path %[1]s; fastcgi_temp_path %[1]s; uwsgi_temp_path %[1]s; scgi_temp_path %[1]s;
		  server { listen %s backlog=4096; sendfile on; tcp_nopush on; }
		  server { listen %s ssl backlog=4096; ssl_protocols TLSv1.3; ssl_certificate %s; ssl_certificate_key %s; } }`,
		root, plainAddr, secureAddr, certificate.Cert, certificate.Key)
	nginx := rig.NewProcess(b, rig.Tool(b, "nginx"), "-e", "stderr", "-c", rig.WriteFile(b, "nginx.conf", config))
	nginx.Launch()
	nginx.Await(func() bool {
		conn, err := net.Dial("tcp", secureAddr)
		return err == nil && conn.Close() == nil
	})
	return plain, secure, nginx.PID()
}

// rawCodec passes messages as bytes, so that the same client calls both gRPC servers.
type rawCodec struct{}

func (rawCodec) Name() string                  { return "proto" }
func (rawCodec) Marshal(v any) ([]byte, error) { return v.([]byte), nil }
func (rawCodec) Unmarshal(data []byte, v any) error {
	*v.(*[]byte) = data
	return nil
}

// rawCall calls a method whose request has these strings as its fields 1, 2 and so on.
type rawCall func(ctx context.Context, method string, fields ...string) ([]byte, error)

func dialRaw(b *testing.B, address string) rawCall {
	conn, err := grpc.NewClient(address, grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithDefaultCallOptions(grpc.ForceCodec(rawCodec{})))
	require.NoError(b, err)
	b.Cleanup(func() { _ = conn.Close() })
	return func(ctx context.Context, method string, fields ...string) (reply []byte, _ error) {
		var request []byte
		for i, field := range fields {
			request = protowire.AppendString(protowire.AppendTag(request, protowire.Number(i+1), protowire.BytesType), field)
		}
		err := conn.Invoke(ctx, method, request, &reply)
		return reply, err
	}
}

func startEtcd(b *testing.B, pools []fleet.Pool) (rawCall, int) {
	address, peer := rig.Address(b), "http://"+rig.Address(b)
	etcd := rig.NewProcess(b, rig.Tool(b, "etcd"), "--data-dir", b.TempDir(), "--listen-client-urls", "http://"+address, "--advertise-client-urls", "http://"+address,
		"--listen-peer-urls", peer, "--initial-advertise-peer-urls", peer, "--initial-cluster", "default="+peer)
	etcd.Launch()
	call := dialRaw(b, address)
	for _, pool := range pools {
		etcd.Await(func() bool {
			_, err := call(b.Context(), "/etcdserverpb.KV/Put", pool.Name, string(pool.Data))
			return err == nil
		})
	}
	return call, etcd.PID()
}
