package backendtest

import (
	"bytes"
	"cmp"
	"maps"
	"math"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/bootstore/bootstore/internal/bootlink"
	"github.com/bootstore/bootstore/internal/errdefs"
	"github.com/bootstore/bootstore/internal/keyring"
	"github.com/bootstore/bootstore/storage"
	"github.com/bootstore/bootstore/storage/backend"
)

func (f *fixture) report(link bootlink.Link, report storage.BootReport) {
	f.t.Helper()
	require.NoError(f.t, f.Boots.Report(f.t.Context(), link, report))
}

// boots saves the reports that are waiting, and returns the boots of a pool.
func (f *fixture) boots(pool string, query storage.BootQuery) []storage.Boot {
	f.t.Helper()
	f.reopen()
	query.Before = cmp.Or(query.Before, math.MaxUint64)
	query.Limit = cmp.Or(query.Limit, math.MaxInt)
	boots, err := f.Boots.List(f.t.Context(), "c", pool, query)
	require.NoError(f.t, err)
	return boots
}

func (f *fixture) setReporting(reporting storage.Reporting) {
	f.t.Helper()
	_, err := f.Clusters.Put(f.t.Context(), "c", storage.Settings{Reporting: reporting})
	require.NoError(f.t, err)
}

func (f *fixture) revisions() []storage.Revision {
	f.t.Helper()
	revisions, err := f.Revisions.List(f.t.Context(), "c", "a", math.MaxUint32, 100)
	require.NoError(f.t, err)
	return revisions
}

func (f *fixture) bootRecords(table backend.Table) []backend.Item {
	items, _ := scanAll(f.t, f.backend, "c.boots", table, 50_000)
	return items
}

func started(id string) storage.BootReport {
	return storage.BootReport{BootID: id, Machine: "host-" + id, State: storage.BootStarted}
}

func succeeded(id string) storage.BootReport {
	return storage.BootReport{BootID: id, Machine: "host-" + id, State: storage.BootSucceeded}
}

func failed(id string) storage.BootReport {
	return storage.BootReport{
		BootID: id, Machine: "host-" + id, State: storage.BootFailed, ExitStatus: 3, Output: []byte("the secret end"),
	}
}

var bootTests = map[string]func(*fixture){
	"the reports of a boot make one entry, in any order, and count once for their revision": func(f *fixture) {
		old := f.put("a", []byte("one")).Link()
		link := f.put("a", []byte("two")).Link()
		for _, report := range []storage.BootReport{
			started("1"), started("2"), failed("3"), succeeded("1"), started("3"), failed("1"), failed("3"),
		} {
			f.report(link, report)
		}
		f.report(old, succeeded("4"))
		f.Links.CountFetch(old, old.Digest)

		boots := f.boots("a", storage.BootQuery{})
		require.Len(f.t, boots, 4)
		for i, want := range []storage.Boot{
			{Machine: "host-4", Revision: 1, State: storage.BootSucceeded},
			{Machine: "host-1", Revision: 2, State: storage.BootSucceeded},
			{Machine: "host-3", Revision: 2, State: storage.BootFailed, ExitStatus: 3},
			{Machine: "host-2", Revision: 2, State: storage.BootStarted},
		} {
			got := boots[i]
			assert.Equal(f.t, want, storage.Boot{
				Machine: got.Machine, Revision: got.Revision, State: got.State, ExitStatus: got.ExitStatus, Output: got.Output,
			})
			assert.Equal(f.t, i > 0, !got.StartTime.IsZero(), got.Machine)
		}
		revisions := f.revisions()
		assert.Equal(f.t, storage.Activity{Succeeded: 1, Failed: 1}, revisions[0].Activity)
		assert.EqualValues(f.t, 1, revisions[1].Activity.Succeeded)

		assert.Len(f.t, f.boots("a", storage.BootQuery{State: storage.BootFailed}), 1)
		assert.Equal(f.t, boots[1:3], f.boots("a", storage.BootQuery{Before: boots[0].Position, Limit: 2}))
		f.report(link, failed("2"))
		later := f.boots("a", storage.BootQuery{After: boots[0].Position})
		require.Len(f.t, later, 1)
		assert.Equal(f.t, "host-2", later[0].Machine)
	},

	"output is kept only where it is turned on, is sealed, and outlasts its master key": func(f *fixture) {
		link := f.put("a", []byte("one")).Link()
		other := f.put("b", []byte("one")).Link()
		f.setReporting(storage.Reporting{Output: true})
		edits := storage.PoolEdits{SetsBootOutput: true, BootOutput: new(false)}
		_, err := f.PoolWriter.Edit(f.t.Context(), storage.Target{Cluster: "c", Pool: "b"}, edits)
		require.NoError(f.t, err)
		long := failed("1")
		long.Output = append(bytes.Repeat([]byte("x"), 3*storage.MaxBootOutput), long.Output...)
		f.report(link, long)
		f.report(other, failed("1"))
		assert.Empty(f.t, f.boots("b", storage.BootQuery{})[0].Output)
		for _, item := range f.bootRecords('o') {
			assert.NotContains(f.t, string(item.Value), "secret")
		}

		keys := *f.keys.Load()
		keys.Masters = maps.Clone(keys.Masters)
		keys.AddMaster()
		f.keys.Store(&keys)
		_, err = f.Keys.Rotate(f.t.Context(), 2, keys.Masters[2].Fingerprint())
		require.NoError(f.t, err)
		retired := keys
		retired.Masters = map[uint32]keyring.Master{2: keys.Masters[2]}
		f.keys.Store(&retired)
		assert.Equal(f.t, long.Output[len(long.Output)-storage.MaxBootOutput:], f.boots("a", storage.BootQuery{})[0].Output)
	},

	"nothing is kept for a cluster with reports off, a revoked link or an earlier pool of the name": func(f *fixture) {
		link := f.put("a", []byte("one")).Link()
		f.setReporting(storage.Reporting{Off: true})
		f.report(link, failed("1"))
		assert.Empty(f.t, f.boots("a", storage.BootQuery{}))

		f.setReporting(storage.Reporting{})
		fresh := f.revoke(0).Link()
		require.ErrorIs(f.t, f.Boots.Report(f.t.Context(), link, failed("2")), errdefs.NotFound)
		f.report(fresh, failed("3"))
		assert.Len(f.t, f.boots("a", storage.BootQuery{}), 1)

		f.advanceClock(time.Second)
		f.delete("a")
		f.put("a", []byte("one"))
		assert.Empty(f.t, f.boots("a", storage.BootQuery{}))
	},

	"boots expire, leave the list of clusters and backups alone, and their counts stay": func(f *fixture) {
		link := f.put("a", []byte("one")).Link()
		file := f.backup()
		f.report(link, succeeded("1"))
		f.advanceClock(20 * 24 * time.Hour)
		f.report(link, succeeded("2"))
		require.Len(f.t, f.boots("a", storage.BootQuery{}), 2)
		for _, saved := range [][]byte{file, f.backup()} {
			restored, err := f.restore(saved, storage.RestoreOptions{})
			require.NoError(f.t, err)
			assert.Equal(f.t, 1, restored.Clusters)
		}
		clusters, err := f.Clusters.List(f.t.Context(), "", 10)
		require.NoError(f.t, err)
		assert.Len(f.t, clusters, 1)

		f.advanceClock(31 * 24 * time.Hour)
		f.report(link, started("3"))
		assert.Len(f.t, f.boots("a", storage.BootQuery{}), 1)
		_, err = f.Collector.CollectAll(f.t.Context())
		require.NoError(f.t, err)
		assert.Len(f.t, f.bootRecords('o'), 1)
		assert.Len(f.t, f.bootRecords('i'), 1)
		assert.EqualValues(f.t, 2, f.revisions()[0].Activity.Succeeded)
	},
}

// RunFlood checks that a flood of boot reports is cut off, takes bounded space, and touches no other pool or machine.
// It is slow and depends on no backend's traits, so it is not part of Run.
func RunFlood(t *testing.T, b backend.Backend) {
	f := newFixture(t, b)
	link := f.put("a", []byte("one")).Link()
	other := f.put("b", []byte("one")).Link()
	f.report(other, succeeded("1"))
	accepted := 0
	for accepted < 100_000 && f.Boots.Report(f.t.Context(), link, started(strconv.Itoa(accepted))) == nil {
		accepted++
	}
	assert.Equal(f.t, 25_000, accepted)
	require.ErrorIs(f.t, f.Boots.Report(f.t.Context(), link, failed("x")), errdefs.Unavailable)
	f.report(other, succeeded("2"))
	link.Machine = "own"
	f.report(link, succeeded("3"))
	require.EventuallyWithT(f.t, func(t *assert.CollectT) {
		newest, err := f.Boots.List(f.t.Context(), "c", "a", storage.BootQuery{Before: math.MaxUint64, Limit: 1})
		require.NoError(t, err)
		require.Len(t, newest, 1)
		assert.Equal(t, "own", newest[0].Machine)
	}, 2*time.Minute, 50*time.Millisecond)
	assert.Len(f.t, f.boots("b", storage.BootQuery{}), 2)
	assert.Len(f.t, f.bootRecords('o'), 20_002)
	assert.Len(f.t, f.bootRecords('i'), 20_002)
}
