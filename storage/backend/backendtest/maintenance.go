package backendtest

import (
	"bytes"
	"context"
	"maps"
	"math"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/bootstore/bootstore/internal/digest"
	"github.com/bootstore/bootstore/internal/errdefs"
	"github.com/bootstore/bootstore/internal/keyring"
	"github.com/bootstore/bootstore/storage"
	"github.com/bootstore/bootstore/storage/backend"
	"github.com/bootstore/bootstore/test/fleet"
)

func (f *fixture) backup() []byte {
	var file bytes.Buffer
	require.NoError(f.t, f.Backups.Backup(f.t.Context(), "", &file))
	return file.Bytes()
}

func (f *fixture) restore(file []byte, options storage.RestoreOptions) (storage.Restored, error) {
	return f.Backups.Restore(f.t.Context(), bytes.NewReader(file), options)
}

func (f *fixture) problems() []string {
	report, err := f.Inspector.Verify(f.t.Context(), "c")
	require.NoError(f.t, err)
	return report.Problems
}

func blobKey(d digest.Digest) backend.Key { return backend.Key{Table: 'b', Name: string(d[:])} }

var maintenanceTests = map[string]func(*fixture){
	"verify finds what a cache hides, and a rewrite repairs it": func(f *fixture) {
		large := fleet.Script("large", 50_000, 1)
		first, second := f.put("a", similar[0].Data), f.put("a", large)
		f.serves(first.Link(), string(similar[0].Data))
		assert.Empty(f.t, f.problems())
		f.tamper(backend.Item{Key: blobKey(first.Current.Digest)})
		f.tamper(backend.Item{Key: f.records('f')[0].Key, Value: []byte("rot")})
		problems := f.problems()
		require.Len(f.t, problems, 3)
		assert.Contains(f.t, problems[0], second.Current.Digest.String())
		assert.Contains(f.t, problems[2], `revision 1 of pool "a"`)
		f.put("a", large)
		_, err := f.Blobs.Put(f.t.Context(), "c", similar[0].Data)
		require.NoError(f.t, err)
		assert.Empty(f.t, f.problems())
	},

	"a restore overwrites only on request, and what it replaces has its grace period": func(f *fixture) {
		f.put("a", []byte("one"))
		f.put("a", []byte("two"))
		file := f.backup()
		restored, err := f.restore(file, storage.RestoreOptions{})
		require.NoError(f.t, err)
		assert.Equal(f.t, storage.Restored{Clusters: 1}, restored)

		later := f.put("a", []byte("three")).Link()
		f.put("b", []byte("new"))
		_, err = f.restore(file, storage.RestoreOptions{})
		require.ErrorIs(f.t, err, errdefs.Exists)
		_, err = f.restore(file, storage.RestoreOptions{Overwrite: true, DryRun: true})
		require.NoError(f.t, err)
		f.serves(following(later), "three")
		_, err = f.restore(file, storage.RestoreOptions{Overwrite: true})
		require.NoError(f.t, err)
		f.serves(following(later), "two")
		f.serves(later, "three")
		f.advanceClock(grace + time.Hour)
		assert.Equal(f.t, 1, f.collect())
		revisions, err := f.Revisions.List(f.t.Context(), "c", "a", math.MaxUint32, 10)
		require.NoError(f.t, err)
		assert.Len(f.t, revisions, 2)
		assert.Len(f.t, f.records('p'), 2)
		assert.Empty(f.t, f.problems())
	},

	"a restore undoes no revocation": func(f *fixture) {
		id, link := storage.TokenID{Name: "t"}, f.put("a", []byte("one")).Link()
		_, err := f.Tokens.Create(f.t.Context(), storage.Token{TokenID: id, Role: 1, Proof: []byte("proof")})
		require.NoError(f.t, err)
		file := f.backup()
		f.revoke(0)
		f.delete("a")
		require.NoError(f.t, f.Tokens.Revoke(f.t.Context(), id))
		_, err = f.restore(file, storage.RestoreOptions{Overwrite: true})
		require.NoError(f.t, err)
		pool, err := f.Pools.Get(f.t.Context(), "c", "a")
		require.NoError(f.t, err)
		f.serves(pool.Link(), "one")
		f.refuses(link, errdefs.NotFound)
		_, err = f.Tokens.Get(f.t.Context(), id, func(storage.Token) bool { return true })
		require.ErrorIs(f.t, err, errdefs.NotFound)
	},

	"a backup that is cut or changed anywhere is refused": func(f *fixture) {
		f.put("a", []byte("plain text"))
		file := f.backup()
		assert.NotContains(f.t, string(file), "plain")
		for i := range file {
			changed := bytes.Clone(file)
			changed[i] ^= 1
			for _, broken := range [][]byte{file[:i], changed} {
				_, err := f.restore(broken, storage.RestoreOptions{DryRun: true})
				require.Contains(f.t, []errdefs.Kind{errdefs.Invalid, errdefs.Refused}, errdefs.KindOf(err), "at %d: %v", i, err)
			}
		}
	},

	"one damaged blob does not cost the rest of a backup": func(f *fixture) {
		f.put("a", []byte("sound"))
		f.tamper(backend.Item{Key: blobKey(f.put("b", []byte("lost")).Current.Digest)})
		var file bytes.Buffer
		require.ErrorIs(f.t, f.Backups.Backup(f.t.Context(), "", &file), errdefs.Damaged)
		f.delete("a")
		restored, err := f.restore(file.Bytes(), storage.RestoreOptions{})
		require.NoError(f.t, err)
		assert.Equal(f.t, 1, restored.Pools)
	},

	"after a rotation the old key is not needed, even for what a lagging replica wrote": func(f *fixture) {
		f.put("a", similar[0].Data)
		f.put("b", similar[1].Data)
		f.put("large", fleet.Script("large", 50_000, 1))
		keys := *f.keys.Load()
		keys.Masters = maps.Clone(keys.Masters)
		keys.AddMaster()
		f.keys.Store(&keys)
		lagging, err := storage.Open(f.t.Context(), withoutLog{f.backend}, f.options())
		require.NoError(f.t, err)
		defer lagging.Close()

		resealed, err := f.Keys.Rotate(f.t.Context(), 2, keys.Masters[2].Fingerprint())
		require.NoError(f.t, err)
		assert.Equal(f.t, 3, resealed)
		for _, cluster := range []string{"c", "new"} {
			writes := []storage.Write{{Pool: "late", Data: []byte("late")}}
			_, err = lagging.PoolWriter.Apply(f.t.Context(), cluster, storage.Origin{}, writes, false)
			require.NoError(f.t, err)
		}
		retired := *f.keys.Load()
		retired.Masters = map[uint32]keyring.Master{2: keys.Masters[2]}
		f.keys.Store(&retired)
		f.reopen()
		assert.Empty(f.t, f.problems())
		_, _, err = f.Revisions.Content(f.t.Context(), "new", "late", 0)
		require.NoError(f.t, err)
	},
}

// withoutLog is a backend whose log is empty.
type withoutLog struct{ backend.Backend }

func (withoutLog) Head(context.Context, int) (backend.Position, error) {
	return backend.Position{}, nil
}
