// Package backendtest is the one suite that every backend passes: the contract of
// backend.Backend, and then the whole store on top of it.
package backendtest

import (
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/bootstore/bootstore/internal/keyring"
	"github.com/bootstore/bootstore/storage"
	"github.com/bootstore/bootstore/storage/backend"
)

// Run runs the suite. Open returns an empty backend, and closes it when its test ends.
func Run(t *testing.T, open func(*testing.T) backend.Backend) {
	for name, test := range backendTests {
		t.Run("backend/"+name, func(t *testing.T) { test(t, open(t)) })
	}
	suites := []map[string]func(*fixture){
		storeTests, linkTests, maintenanceTests, lifecycleTests, releaseTests, stepTests,
		bootTests, rolloutTests, machineLinkTests, {"matches a model": matchesModel},
	}
	for _, tests := range suites {
		for name, test := range tests {
			t.Run("store/"+name, func(t *testing.T) { test(newFixture(t, open(t))) })
		}
	}
}

const grace = time.Hour

// fixture is a store with a clock that only the test moves.
type fixture struct {
	*storage.Store
	t       *testing.T
	backend backend.Backend
	keys    atomic.Pointer[keyring.Keyring]
	clock   atomic.Int64
	// grace is the grace period of the next store that opens.
	grace time.Duration
}

func newFixture(t *testing.T, b backend.Backend) *fixture {
	f := &fixture{t: t, backend: b, grace: grace}
	f.keys.Store(keyring.Generate())
	f.clock.Store(time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC).UnixMilli())
	f.reopen()
	t.Cleanup(func() { f.Close() })
	return f
}

func (f *fixture) options() storage.Options {
	now := func() time.Time { return time.UnixMilli(f.clock.Load()) }
	return storage.Options{Keys: f.keys.Load, Grace: f.grace, Now: now, CheckFollower: checkFollower}
}

// reopen replaces the store with one that has nothing cached.
func (f *fixture) reopen() {
	if f.Store != nil {
		f.Close()
	}
	store, err := storage.Open(f.t.Context(), f.backend, f.options())
	require.NoError(f.t, err)
	f.Store = store
}

func (f *fixture) advanceClock(d time.Duration) { f.clock.Add(d.Milliseconds()) }

func (f *fixture) put(pool string, data []byte) storage.Written {
	f.t.Helper()
	writes := []storage.Write{{Pool: pool, Data: data}}
	pools, err := f.PoolWriter.Apply(f.t.Context(), "c", storage.Origin{Author: "test"}, writes, false)
	require.NoError(f.t, err)
	return pools[0]
}

func (f *fixture) delete(pool string) {
	f.t.Helper()
	require.NoError(f.t, f.PoolWriter.Delete(f.t.Context(), storage.Target{Cluster: "c", Pool: pool}))
}

func (f *fixture) collect() int {
	f.t.Helper()
	removed, err := f.Collector.Collect(f.t.Context(), "c", false)
	require.NoError(f.t, err)
	return removed
}

// records returns a table of the cluster, as the backend has it.
func (f *fixture) records(table backend.Table) []backend.Item {
	items, _ := scanAll(f.t, f.backend, "c", table, 1000)
	return items
}

// tamper writes behind the store's back.
func (f *fixture) tamper(item backend.Item) {
	_, version := scanAll(f.t, f.backend, "c", item.Table, 1000)
	commit := backend.Commit{Space: "c", Expected: version, ID: version + 1, Writes: []backend.Item{item}}
	require.NoError(f.t, f.backend.Commit(f.t.Context(), commit))
}
