package bench_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/bootstore/bootstore/test/fleet"
	"github.com/bootstore/bootstore/test/rig"
)

// bootContest is nginx and a bootstore on each backend, which all serve the same pools.
type bootContest struct {
	peer   nginx
	stores [2]store
	pools  []fleet.Pool
	// certificate is nil if the contest is without TLS.
	certificate *rig.Certificate
}

// startBootContest stores each thousand of the pools in a cluster of its own.
func startBootContest(b *testing.B, pools []fleet.Pool, withTLS bool) bootContest {
	certificate := rig.NewCertificate(b)
	c := bootContest{pools: pools}
	if withTLS {
		c.certificate = certificate
	}
	onOwnCore(b, func() {
		c.peer = startNginx(b, pools, certificate)
		for i, kind := range backends {
			c.stores[i] = startEmpty(b, kind, c.certificate)
		}
	})
	for i := range c.stores {
		s := &c.stores[i]
		for batch := range slices.Chunk(pools, 1000) {
			s.stored = append(s.stored, s.Apply(fmt.Sprint("shoot--project--n", len(s.stored)), batch)...)
		}
	}
	return c
}

// compare fetches each pool once, and then measures and prints one row.
// A query, unless it is "", is added to bootstore's links.
func (c bootContest) compare(b *testing.B, work string, mode connectionMode, query string) {
	files := c.peer.plain
	if c.certificate != nil {
		files = c.peer.tls
	}
	requestEach(b, files.connector(keepAlive), len(files.urls))
	comparison{
		work:        work,
		peer:        "nginx",
		measurePeer: requestsPerCPUSecond(b, files.connector(mode), c.peer.PID()),
		measureStore: func(s store) measurement {
			links := s.links(c.pools, c.certificate)
			for i := range links.urls {
				links.urls[i] += query
			}
			requestEach(b, links.connector(keepAlive), len(links.urls))
			return requestsPerCPUSecond(b, links.connector(mode), s.pids...)
		},
	}.run(b, c.stores)
}

func (c bootContest) stop() {
	c.peer.Kill()
	for _, s := range c.stores {
		s.stop()
	}
}

func BenchmarkBootFetch(b *testing.B) {
	printComparisonHeader("Requests per CPU second")
	plain := startBootContest(b, thousandPools, false)
	plain.compare(b, "Boot fetch, keep-alive, plain", keepAlive, "")
	plain.compare(b, "Boot fetch, new plain connection", newConnection, "")
	plain.stop()

	secure := startBootContest(b, thousandPools, true)
	secure.compare(b, "Boot fetch, keep-alive, TLS", keepAlive, "")
	secure.compare(b, "Boot fetch, new TLS connection", newConnection, "")
	secure.compare(b, "The same by a stub that reports", newConnection, "?r=sh1")
}

func BenchmarkBootFleet(b *testing.B) {
	printComparisonHeader("Requests per CPU second")
	var memoryRows [][]any
	for _, thousands := range []int{20, 100} {
		var pools []fleet.Pool
		for seed := range thousands {
			pools = append(pools, fleet.New(fleet.Bash, 1000, uint64(seed))...)
		}
		size := fmt.Sprintf("%d,000 pools", thousands)
		contest := startBootContest(b, pools, true)
		pids := []int{contest.stores[0].PID(), contest.stores[1].PID()}
		peaks := peaksMiB(b, "RssAnon", pids, func() { contest.compare(b, "Boot fetch, TLS, "+size, keepAlive, "") })
		row := []any{size}
		for i, pid := range pids {
			row = append(row, peaks[i], memoryMiB(b, pid, "VmRSS"))
		}
		memoryRows = append(memoryRows, row)
		contest.stop()
	}
	printHeader("Server's memory, MiB", "Embedded: peak anonymous", "RSS at the end", "Redis: peak anonymous", "RSS at the end")
	for _, row := range memoryRows {
		printRow(row...)
	}
}

func BenchmarkBootLarge(b *testing.B) {
	const count, size = 100, 1_000_000
	var similar, unrelated []fleet.Pool
	for i := range count {
		name := fmt.Sprint("pool-", i)
		similar = append(similar, fleet.Pool{Name: name, Data: fleet.Script(name, size, 0)})
		unrelated = append(unrelated, fleet.Pool{Name: name, Data: fleet.Script(name, size, uint64(i))})
	}
	printComparisonHeader("Requests per CPU second")
	contest := startBootContest(b, similar, true)
	contest.compare(b, "Boot fetch, TLS, 100 pools of 1 MB", keepAlive, "")
	contest.stop()
	startBootContest(b, unrelated, true).compare(b, "The same, if they have nothing in common", keepAlive, "")
}
