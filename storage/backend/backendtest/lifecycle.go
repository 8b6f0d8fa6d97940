package backendtest

import (
	"bytes"
	"errors"
	"math"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/bootstore/bootstore/internal/bootlink"
	"github.com/bootstore/bootstore/internal/digest"
	"github.com/bootstore/bootstore/internal/errdefs"
	"github.com/bootstore/bootstore/storage"
	"github.com/bootstore/bootstore/storage/backend"
	"github.com/bootstore/bootstore/test/fleet"
)

// history returns the revision numbers of the pool "a".
func (f *fixture) history() []uint32 {
	f.t.Helper()
	revisions, err := f.Revisions.List(f.t.Context(), "c", "a", math.MaxUint32, 10_000)
	require.NoError(f.t, err)
	numbers := make([]uint32, len(revisions))
	for i, revision := range revisions {
		numbers[i] = revision.Number
	}
	return numbers
}

func (f *fixture) overwriteWith(file []byte) {
	f.t.Helper()
	_, err := f.restore(file, storage.RestoreOptions{Overwrite: true})
	require.NoError(f.t, err)
}

func (f *fixture) createToken(cluster string) storage.TokenID {
	f.t.Helper()
	id := storage.TokenID{Cluster: cluster, Name: "t"}
	_, err := f.Tokens.Create(f.t.Context(), storage.Token{TokenID: id, Role: 1, Proof: []byte("proof of " + id.String())})
	require.NoError(f.t, err)
	return id
}

func (f *fixture) hasToken(id storage.TokenID) bool {
	f.t.Helper()
	_, err := f.Tokens.Get(f.t.Context(), id, func(storage.Token) bool { return true })
	if !errors.Is(err, errdefs.NotFound) {
		require.NoError(f.t, err)
	}
	return err == nil
}

func (f *fixture) prune(pool string, keep uint32) {
	f.t.Helper()
	_, err := f.History.Prune(f.t.Context(), storage.Target{Cluster: "c", Pool: pool}, keep, false)
	require.NoError(f.t, err)
}

var lifecycleTests = map[string]func(*fixture){
	"a deleted cluster's tokens end with it": func(f *fixture) {
		f.put("a", []byte("one"))
		own, other, global := f.createToken("c"), f.createToken("c-2"), f.createToken("")
		require.ErrorIs(f.t, f.Clusters.Delete(f.t.Context(), "c", false), errdefs.Refused)
		assert.True(f.t, f.hasToken(own))

		require.NoError(f.t, f.Clusters.Delete(f.t.Context(), "c", true))
		f.put("a", []byte("two"))
		assert.False(f.t, f.hasToken(own))
		assert.True(f.t, f.hasToken(other))
		assert.True(f.t, f.hasToken(global))
	},

	"revision numbers go on after the deletion of a pool or its cluster": func(f *fixture) {
		f.put("a", []byte("one"))
		f.delete("a")
		assert.EqualValues(f.t, 2, f.put("a", []byte("two")).Current.Number)
		require.NoError(f.t, f.Clusters.Delete(f.t.Context(), "c", true))
		assert.EqualValues(f.t, 3, f.put("a", []byte("three")).Current.Number)
		assert.Equal(f.t, []uint32{3}, f.history())

		stale := []storage.Write{{Pool: "a", Data: []byte("four"), Expected: new(uint32(1))}}
		_, err := f.PoolWriter.Apply(f.t.Context(), "c", storage.Origin{}, stale, false)
		require.ErrorIs(f.t, err, errdefs.Stale)
	},

	"the numbers that a restore drops are not used again": func(f *fixture) {
		f.put("a", []byte("one"))
		f.put("a", []byte("two"))
		file := f.backup()
		f.put("a", []byte("three"))
		f.put("a", []byte("four"))
		f.overwriteWith(file)
		assert.Equal(f.t, []uint32{2, 1}, f.history())
		f.put("a", []byte("five"))
		assert.Equal(f.t, []uint32{5, 2, 1}, f.history())
		_, err := f.Revisions.PoolAt(f.t.Context(), "c", "a", 3)
		require.ErrorIs(f.t, err, errdefs.NotFound)

		f.prune("a", 2)
		assert.Equal(f.t, []uint32{5, 2}, f.history())
		f.advanceClock(2 * grace)
		assert.Equal(f.t, 3, f.collect())
		assert.Empty(f.t, f.problems())
	},

	"a restore gives a new number to content that may not have had its number here": func(f *fixture) {
		f.put("a", []byte("one"))
		file := f.backup()
		f.delete("a")
		f.put("a", []byte("two"))
		f.overwriteWith(file)
		assert.Equal(f.t, []uint32{3, 1}, f.history())
		_, data, err := f.Revisions.Content(f.t.Context(), "c", "a", 0)
		require.NoError(f.t, err)
		assert.Equal(f.t, "one", string(data))

		restored, err := f.restore(file, storage.RestoreOptions{})
		require.NoError(f.t, err)
		assert.Zero(f.t, restored.Pools, "a second restore finds nothing to do")
	},

	"restoring a deleted pool saves its links, but not those that were revoked or another pool's": func(f *fixture) {
		revoked := f.put("a", []byte("one")).Link()
		file := f.backup()
		kept := f.revoke(0).Link()
		f.delete("a")
		successor := f.put("a", []byte("two")).Link()
		f.delete("a")
		f.advanceClock(2 * grace)
		f.collect()
		f.refuses(kept, errdefs.NotFound)

		f.overwriteWith(file)
		f.advanceClock(10 * grace)
		f.collect()
		f.serves(kept, "one")
		f.serves(following(kept), "one")
		f.refuses(revoked, errdefs.NotFound)
		f.refuses(following(successor), errdefs.NotFound)

		f.delete("a")
		f.refuses(following(kept), errdefs.NotFound)
		f.serves(kept, "one")
	},

	"a deletion in a backup does not end the links of a live pool": func(f *fixture) {
		link := f.put("a", []byte("one")).Link()
		alive := f.backup()
		f.delete("a")
		deleted := f.backup()
		f.overwriteWith(alive)
		f.overwriteWith(deleted)
		f.serves(following(link), "one")
	},

	"a pool that is deleted again and again keeps a small record": func(f *fixture) {
		first := f.put("a", []byte("one")).Link()
		for range 100 {
			f.delete("a")
			f.put("a", []byte("one"))
		}
		assert.Less(f.t, len(f.records('p')[0].Value), 1500)
		f.serves(first, "one")
		f.refuses(following(first), errdefs.NotFound)

		f.advanceClock(grace)
		for range 100 {
			f.delete("a")
			f.put("a", []byte("one"))
		}
		f.refuses(first, errdefs.NotFound)
	},

	"the links of a pool that the store has lost can be revoked": func(f *fixture) {
		lost := bootlink.Link{Cluster: "c", Pool: "a", Epoch: 5, Digest: digest.Of([]byte("one"))}
		assert.Zero(f.t, f.revoke(0).Current.Number)
		f.refuses(lost, errdefs.NotFound)
		refilled := f.put("a", []byte("one"))
		f.refuses(lost, errdefs.NotFound)
		f.serves(refilled.Link(), "one")
	},

	"a replica with a shorter grace period keeps what another has promised": func(f *fixture) {
		link := f.put("a", []byte("one")).Link()
		f.put("a", []byte("two"))
		f.prune("a", 1)

		f.grace = time.Second
		f.reopen()
		f.put("b", []byte("one"))
		f.delete("b")
		f.advanceClock(grace - time.Millisecond)
		assert.Zero(f.t, f.collect())
		f.serves(link, "one")
		f.advanceClock(time.Millisecond)
		assert.Equal(f.t, 1, f.collect())
	},

	"a cluster with damaged records can be deleted, and its links and numbers end with it": func(f *fixture) {
		var link bootlink.Link
		for _, content := range []string{"one", "two", "three"} {
			link = following(f.put("a", []byte(content)).Link())
			f.put("b", []byte("b"+content))
		}
		f.serves(link, "three")
		f.prune("b", 2)
		f.tamper(item('p', "a", "\xff"))
		f.tamper(item('g', "b", "\xff"))
		require.NoError(f.t, f.Clusters.Delete(f.t.Context(), "c", true))

		next := f.put("a", []byte("new"))
		assert.EqualValues(f.t, 4, next.Current.Number)
		f.serves(following(next.Link()), "new")
		f.refuses(link, errdefs.NotFound)
		f.advanceClock(grace)
		assert.Equal(f.t, 4, f.collect(), "all but what only the damaged records named")
	},

	"a damaged revision costs a backup only that revision": func(f *fixture) {
		for _, content := range []string{"one", "two", "three", "four"} {
			f.put("a", []byte(content))
		}
		f.tamper(item('r', "a/\x00\x00\x00\x03", "\xff"))
		var file bytes.Buffer
		require.ErrorIs(f.t, f.Backups.Backup(f.t.Context(), "", &file), errdefs.Damaged)
		f.delete("a")
		f.overwriteWith(file.Bytes())
		assert.Equal(f.t, []uint32{4, 2, 1}, f.history())
	},

	"a token that is revoked during a backup stays revoked in a store that never had it": func(f *fixture) {
		id := f.createToken("")
		store, hooked := f.secondReplica()
		hooked.beforeScan = func(table backend.Table) {
			if table == 'v' {
				require.NoError(f.t, f.Tokens.Revoke(f.t.Context(), id))
			}
		}
		var file bytes.Buffer
		require.NoError(f.t, store.Backups.Backup(f.t.Context(), "", &file))
		tombstones, version := scanAll(f.t, f.backend, "_system", 'v', 10)
		forget := backend.Commit{Space: "_system", Expected: version, ID: version + 1, Writes: []backend.Item{{Key: tombstones[0].Key}}}
		require.NoError(f.t, f.backend.Commit(f.t.Context(), forget))

		f.reopen()
		f.overwriteWith(file.Bytes())
		assert.False(f.t, f.hasToken(id))
	},

	"a backup that is cut short, or that conflicts in its last cluster, writes nothing": func(f *fixture) {
		// The content is random, so that the first cluster ends well before the file does.
		f.put("a", fleet.Script("a", 1<<20, 1))
		last := []storage.Write{{Pool: "a", Data: fleet.Script("z", 1<<20, 2)}}
		_, err := f.PoolWriter.Apply(f.t.Context(), "z", storage.Origin{}, last, false)
		require.NoError(f.t, err)
		file := f.backup()
		require.NoError(f.t, f.Clusters.Delete(f.t.Context(), "c", true))
		_, before := scanAll(f.t, f.backend, "c", 'p', 10)

		_, err = f.restore(file[:len(file)-1], storage.RestoreOptions{})
		require.ErrorIs(f.t, err, errdefs.Invalid)
		last[0].Data = []byte("changed")
		_, err = f.PoolWriter.Apply(f.t.Context(), "z", storage.Origin{}, last, false)
		require.NoError(f.t, err)
		_, err = f.restore(file, storage.RestoreOptions{})
		require.ErrorIs(f.t, err, errdefs.Exists)

		_, after := scanAll(f.t, f.backend, "c", 'p', 10)
		assert.Equal(f.t, before, after)
	},
}
