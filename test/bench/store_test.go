package bench_test

import (
	"crypto/tls"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/metadata"

	bootstorev1 "github.com/bootstore/bootstore/gen/bootstore/v1"
	"github.com/bootstore/bootstore/test/fleet"
	"github.com/bootstore/bootstore/test/rig"
)

const cluster = "shoot--project--name"

var thousandPools = fleet.New(fleet.Bash, 1000, 7)

// backend is where a server keeps its data. Its value is its name in the tables.
type backend string

const (
	embedded backend = "Embedded"
	onRedis  backend = "Redis"
)

var backends = [2]backend{embedded, onRedis}

// store is a running server and what a benchmark has put into it.
type store struct {
	*rig.Server
	// pids holds the server's process id, and that of its Redis if it has one.
	pids []int
	// redis is nil on the embedded store.
	redis  *rig.Redis
	stored []*bootstorev1.Pool
	// readToken may read the cluster.
	readToken string
}

// startEmpty starts a server, with TLS unless certificate is nil.
func startEmpty(b *testing.B, kind backend, certificate *rig.Certificate) store {
	var s store
	var flags []string
	if kind == onRedis {
		s.redis = rig.StartRedis(b, "redis-8")
		flags = rig.SharedStore(b, s.redis.URL())
		s.pids = []int{s.redis.PID()}
	}
	s.Server = rig.StartTLSServer(b, certificate, flags...)
	s.pids = append(s.pids, s.PID())
	return s
}

// stop ends the server and its Redis before the benchmark ends, so that they take no time from later rows.
func (s store) stop() {
	s.Kill()
	if s.redis != nil {
		s.redis.Kill()
	}
}

// restart gives the store a new server process, with empty caches. It returns once the client is connected to it.
func (s store) restart(b *testing.B) {
	s.Kill()
	s.Start()
	s.API = s.Client(s.Token())
	_, err := s.API.ListClusters(b.Context(), &bootstorev1.ListClustersRequest{PageSize: 1})
	require.NoError(b, err)
}

// startStores starts a server on each backend, and stores thousandPools in it.
func startStores(b *testing.B, certificate *rig.Certificate) [2]store {
	var stores [2]store
	for i, kind := range backends {
		s := startEmpty(b, kind, certificate)
		s.stored = s.Apply(cluster, thousandPools)
		s.readToken = s.NewToken("reader", bootstorev1.Role_ROLE_READ, cluster)
		stores[i] = s
	}
	return stores
}

// links returns the boot links of the stored pools, whose contents are those of pools.
func (s store) links(pools []fleet.Pool, certificate *rig.Certificate) site {
	links := site{pools: pools}
	if certificate != nil {
		links.tls = certificate.Client
	}
	for _, pool := range s.stored {
		links.urls = append(links.urls, pool.GetBootUrl())
	}
	return links
}

// blobReader reads thousandPools by their digests, over one gRPC connection.
func (s store) blobReader(b *testing.B, token string) connector {
	call := dialRaw(b, s.GRPCAddr)
	ctx := metadata.AppendToOutgoingContext(b.Context(), "authorization", "Bearer "+token)
	return sharedConnector(func(i int) error {
		reply, err := call(ctx, bootstorev1.BootstoreService_GetBlob_FullMethodName, cluster, s.stored[i%1000].GetDigest())
		if err != nil {
			return err
		}
		return checkContains(reply, thousandPools[i%1000])
	})
}

// restReader reads thousandPools by their names, with TLS unless its config is nil.
func (s store) restReader(token string, config *tls.Config) connector {
	routes := site{pools: thousandPools, tls: config, header: "Authorization: Bearer " + token + "\r\n"}
	for _, pool := range thousandPools {
		routes.urls = append(routes.urls, s.HTTPURL+"/v1/clusters/"+cluster+"/pools/"+pool.Name+"/userdata")
	}
	return routes.connector(keepAlive)
}
