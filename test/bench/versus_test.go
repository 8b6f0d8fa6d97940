package bench_test

import (
	"bytes"
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	bootstorev1 "github.com/bootstore/bootstore/gen/bootstore/v1"
	"github.com/bootstore/bootstore/test/fleet"
	"github.com/bootstore/bootstore/test/rig"
)

// comparison is one row of a table that sets bootstore beside a peer.
type comparison struct {
	work, peer string
	// lowerIsBetter is true for times, and false for rates.
	lowerIsBetter bool
	measurePeer   measurement
	measureStore  func(store) measurement
}

func printComparisonHeader(unit string) {
	printHeader(unit, "Peer", "Peer's", "Embedded", "Ratio", "Redis", "Ratio")
}

// run prints the peer's figure, and then bootstore's figure and ratio for each backend.
func (c comparison) run(b *testing.B, stores [2]store) {
	figures := medians(c.measurePeer, c.measureStore(stores[0]), c.measureStore(stores[1]))
	cells := []any{c.work, c.peer, figures[0]}
	row := chartRow{label: c.work + ", against " + c.peer}
	for i, figure := range figures[1:] {
		ratio := figure / figures[0]
		if c.lowerIsBetter {
			ratio = 1 / ratio
		}
		cells = append(cells, figure, fmt.Sprintf("%.2fx", ratio))
		row.ratios[i] = ratio
	}
	printRow(cells...)
	addToChart(b, row)
}

// checkContains fails unless a reply contains a pool's content.
func checkContains(reply []byte, pool fleet.Pool) error {
	if !bytes.Contains(reply, pool.Data) {
		return errWrongBytes
	}
	return nil
}

func BenchmarkGetBlob(b *testing.B) {
	var callEtcd rawCall
	var etcdPID int
	var stores [2]store
	onOwnCore(b, func() {
		callEtcd, etcdPID = startEtcd(b, thousandPools)
		stores = startStores(b, nil)
	})
	readFromEtcd := func(i int) error {
		pool := thousandPools[i%1000]
		reply, err := callEtcd(b.Context(), "/etcdserverpb.KV/Range", pool.Name)
		if err != nil {
			return err
		}
		return checkContains(reply, pool)
	}
	printComparisonHeader("Requests per CPU second")
	comparison{
		work:        "gRPC GetBlob",
		peer:        "etcd Range",
		measurePeer: requestsPerCPUSecond(b, sharedConnector(readFromEtcd), etcdPID),
		measureStore: func(s store) measurement {
			return requestsPerCPUSecond(b, s.blobReader(b, s.readToken), s.pids...)
		},
	}.run(b, stores)
}

func BenchmarkRESTRead(b *testing.B) {
	certificate := rig.NewCertificate(b)
	secrets := startSecretStore(b)
	secrets.createAll("")
	peerPIDs := append(childProcesses("kube-apiserver"), childProcesses("etcd")...)
	pin(b, "0", peerPIDs...)
	var stores [2]store
	onOwnCore(b, func() { stores = startStores(b, certificate) })
	printComparisonHeader("Requests per CPU second")
	comparison{
		work:        "REST read, TLS",
		peer:        "Secret GET",
		measurePeer: requestsPerCPUSecond(b, sharedConnector(secrets.read), peerPIDs...),
		measureStore: func(s store) measurement {
			return requestsPerCPUSecond(b, s.restReader(s.readToken, certificate.Client), s.pids...)
		},
	}.run(b, stores)
}

func BenchmarkBatches(b *testing.B) {
	ctx := b.Context()
	secrets := startSecretStore(b)
	stores := startStores(b, rig.NewCertificate(b))
	secrets.createAll("")
	round := 0 // gives each run new names and contents
	timed := func(fn func()) measurement {
		return func() float64 {
			round++
			return millis(fn)
		}
	}
	printComparisonHeader("Wall time in ms, TLS")

	comparison{
		work:          "Store 1,000 pools",
		peer:          "Secret creates",
		lowerIsBetter: true,
		measurePeer:   timed(func() { secrets.createAll(fmt.Sprint("r", round, "-")) }),
		measureStore: func(s store) measurement {
			return timed(func() {
				request := &bootstorev1.ApplyPoolsRequest{Cluster: fmt.Sprint("r", round), Pools: rig.Writes(thousandPools)}
				_, err := s.API.ApplyPools(ctx, request)
				require.NoError(b, err)
			})
		},
	}.run(b, stores)

	readSecrets := timed(func() {
		for i := range thousandPools {
			require.NoError(b, secrets.read(i))
		}
	})
	resolveAll := func(s store) measurement {
		return timed(func() { // the client checks each digest
			reply, err := s.API.ResolvePools(ctx, &bootstorev1.ResolvePoolsRequest{Cluster: cluster, IncludeUserData: true})
			require.NoError(b, err)
			require.Len(b, reply.GetPools(), 1000)
		})
	}
	comparison{
		work:          "Resolve 1,000 pools",
		peer:          "Secret GETs",
		lowerIsBetter: true,
		measurePeer:   readSecrets,
		measureStore:  resolveAll,
	}.run(b, stores)
	comparison{
		work:          "Resolve them from a cold cache",
		peer:          "Secret GETs",
		lowerIsBetter: true,
		measurePeer:   readSecrets,
		measureStore: func(s store) measurement {
			return func() float64 {
				s.restart(b)
				return resolveAll(s)()
			}
		},
	}.run(b, stores)

	timeWriters := func(write func(name string, data []byte) error) measurement {
		return timed(func() {
			inParallel(b, 64, func(worker int) error {
				pool := thousandPools[worker]
				for i := range 10 {
					edited := fmt.Appendf(slices.Clone(pool.Data), "# %d %d\n", round, i)
					if err := write(pool.Name, edited); err != nil {
						return err
					}
				}
				return nil
			})
		})
	}
	comparison{
		work:          "64 writers, 10 writes each",
		peer:          "Secret updates",
		lowerIsBetter: true,
		measurePeer: timeWriters(func(name string, data []byte) error {
			_, err := secrets.Update(ctx, newSecret(name, data), metav1.UpdateOptions{})
			return err
		}),
		measureStore: func(s store) measurement {
			return timeWriters(func(name string, data []byte) error {
				_, err := s.API.PutUserData(ctx, &bootstorev1.PutUserDataRequest{Cluster: cluster, Pool: name, UserData: data})
				return err
			})
		},
	}.run(b, stores)
}
