package bench_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/protobuf/encoding/protowire"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"

	"github.com/bootstore/bootstore/clients/gardener/test/seed"
	"github.com/bootstore/bootstore/test/fleet"
	"github.com/bootstore/bootstore/test/rig"
)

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
	conn, err := grpc.NewClient(address, grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithDefaultCallOptions(grpc.ForceCodec(rawCodec{})))
	require.NoError(b, err)
	b.Cleanup(func() { _ = conn.Close() })
	return func(ctx context.Context, method string, fields ...string) ([]byte, error) {
		var request, reply []byte
		for i, field := range fields {
			request = protowire.AppendString(protowire.AppendTag(request, protowire.Number(i+1), protowire.BytesType), field)
		}
		err := conn.Invoke(ctx, method, request, &reply)
		return reply, err
	}
}

// startEtcd starts an etcd with a key for each pool. It returns a client and the process id.
func startEtcd(b *testing.B, pools []fleet.Pool) (rawCall, int) {
	address := rig.Address(b)
	peer := "http://" + rig.Address(b)
	etcd := rig.NewProcess(b, rig.Tool(b, "etcd"), "--data-dir", b.TempDir(),
		"--listen-client-urls", "http://"+address, "--advertise-client-urls", "http://"+address,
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

// secretStore keeps pools as Kubernetes Secrets. It uses protobuf, the API server's fastest encoding.
type secretStore struct {
	corev1client.SecretInterface
	b *testing.B
}

func startSecretStore(b *testing.B) secretStore {
	config := rest.CopyConfig(seed.Start(b, seed.RefOnly).Config)
	config.ContentType = runtime.ContentTypeProtobuf
	return secretStore{SecretInterface: corev1client.NewForConfigOrDie(config).Secrets("default"), b: b}
}

func newSecret(name string, data []byte) *corev1.Secret {
	return &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: name}, Data: map[string][]byte{"userData": data}}
}

// createAll creates a Secret for each of thousandPools, one after another.
func (s secretStore) createAll(namePrefix string) {
	for _, pool := range thousandPools {
		_, err := s.Create(s.b.Context(), newSecret(namePrefix+pool.Name, pool.Data), metav1.CreateOptions{})
		require.NoError(s.b, err)
	}
}

// read is a requester for the Secrets of thousandPools.
func (s secretStore) read(i int) error {
	pool := thousandPools[i%1000]
	secret, err := s.Get(s.b.Context(), pool.Name, metav1.GetOptions{})
	if err != nil {
		return err
	}
	return checkContains(secret.Data["userData"], pool)
}
