package backendtest

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/bootstore/bootstore/internal/digest"
	"github.com/bootstore/bootstore/internal/errdefs"
	"github.com/bootstore/bootstore/internal/keyring"
	"github.com/bootstore/bootstore/storage"
	"github.com/bootstore/bootstore/test/fleet"
)

var similar = fleet.New(fleet.Bash, 12, 1)

var storeTests = map[string]func(*fixture){
	"a batch is all or nothing": func(f *fixture) {
		f.put("a", similar[0].Data)
		_, err := f.PoolWriter.Apply(f.t.Context(), "c", storage.Origin{}, []storage.Write{
			{Pool: "b", Data: similar[1].Data}, {Pool: "a", Data: similar[2].Data, Expected: new(uint32(7))},
		}, false)
		require.ErrorIs(f.t, err, errdefs.Stale)
		assert.Len(f.t, f.records('p'), 1)
		assert.Len(f.t, f.records('b'), 1)
	},

	"no content is readable in the backend": func(f *fixture) {
		f.put("a", []byte("tiny secret"))
		f.put("b", fleet.Script("big-secret", 40_000, 1))
		items := append(f.records('b'), f.records('f')...)
		require.Len(f.t, items, 3)
		for _, it := range items {
			assert.NotContains(f.t, string(it.Value), "secret")
		}
	},

	"another key is refused": func(f *fixture) {
		options, other := f.options(), keyring.Generate()
		options.Keys = func() *keyring.Keyring { return other }
		_, err := storage.Open(f.t.Context(), f.backend, options)
		require.ErrorContains(f.t, err, "wrong key file")
	},

	"clusters share no content": func(f *fixture) {
		_, err := f.Blobs.Get(f.t.Context(), "other", f.put("a", similar[0].Data).Current.Digest)
		require.ErrorIs(f.t, err, errdefs.NotFound)
	},

	"a damaged base gives errors until it is written again": func(f *fixture) {
		base, dependent := f.put("a", similar[0].Data), f.put("b", similar[1].Data)
		for _, it := range f.records('b') {
			if digest.FromBytes([]byte(it.Name)) == base.Current.Digest {
				it.Value[len(it.Value)/2] ^= 1
				f.tamper(it)
			}
		}
		f.reopen()
		for _, pool := range []storage.Written{base, dependent} {
			_, _, err := f.Revisions.Content(f.t.Context(), "c", pool.Name, 0)
			require.ErrorIs(f.t, err, errdefs.Damaged)
		}
		assert.True(f.t, f.put("a", similar[0].Data).Unchanged)
		_, content, err := f.Revisions.Content(f.t.Context(), "c", "b", 0)
		require.NoError(f.t, err)
		assert.Equal(f.t, similar[1].Data, content)
	},

	"a cached delta outlasts the collection of its base": func(f *fixture) {
		f.put("base", similar[0].Data)
		f.put("a", similar[1].Data)
		f.put("b", similar[2].Data)
		expectContent := func() {
			_, content, err := f.Revisions.Content(f.t.Context(), "c", "a", 0)
			require.NoError(f.t, err)
			assert.Equal(f.t, similar[1].Data, content)
		}
		expectContent()
		f.delete("base")
		f.advanceClock(grace)
		require.Equal(f.t, 1, f.collect())
		expectContent()
	},

	"a blob without a pool lasts for the grace period": func(f *fixture) {
		d, err := f.Blobs.Put(f.t.Context(), "c", []byte("loose"))
		require.NoError(f.t, err)
		f.advanceClock(grace - 1e6)
		assert.Zero(f.t, f.collect())
		f.advanceClock(1e6)
		assert.Equal(f.t, 1, f.collect())
		_, err = f.Blobs.Get(f.t.Context(), "c", d)
		require.ErrorIs(f.t, err, errdefs.NotFound)
	},

	"a source that is sent again does not undo a rollback": func(f *fixture) {
		adopt := func(data []byte) storage.Written {
			writes := []storage.Write{{Pool: "a", Data: data}}
			pools, err := f.PoolWriter.Apply(f.t.Context(), "c", storage.Origin{Owner: "w"}, writes, false)
			require.NoError(f.t, err)
			return pools[0]
		}
		adopt(similar[0].Data)
		adopt(similar[1].Data)
		target := storage.Target{Cluster: "c", Pool: "a"}
		_, err := f.History.Rollback(f.t.Context(), target, 1, false, "test", "")
		require.Equal(f.t, &storage.OwnerError{
			Rule: storage.NoRollbackPastSource, Pool: "a", Owner: "w", Revision: 1, SourceRevision: 2,
		}, unwrapOwnerError(err))
		_, err = f.History.Rollback(f.t.Context(), target, 1, true, "test", "")
		require.NoError(f.t, err)
		assert.Equal(f.t, digest.Of(similar[0].Data), adopt(similar[1].Data).Current.Digest)
		assert.EqualValues(f.t, 4, adopt(similar[2].Data).Current.Number)
	},

	"a watch resumes after its cursor": func(f *fixture) {
		done := errors.New("done")
		watch := func(cursor string, count int) (names []string, last string) {
			require.ErrorIs(f.t, f.Changes.Watch(f.t.Context(), "", cursor, func(events []storage.Event, cursor string) error {
				for _, event := range events {
					names = append(names, event.Pool)
				}
				last = cursor
				if len(names) >= count {
					return done
				}
				return nil
			}), done)
			return names, last
		}
		f.put("before", []byte("x"))
		_, cursor := watch("", 0)
		f.put("a", []byte("x"))
		f.put("b", []byte("x"))
		f.reopen()
		names, cursor := watch(cursor, 1)
		assert.Equal(f.t, []string{"a"}, names)
		names, _ = watch(cursor, 1)
		assert.Equal(f.t, []string{"b"}, names)
	},

	"nothing held is collected, whatever races with it": func(f *fixture) {
		f.put("first", []byte("x"))
		ctx, stop := context.WithCancel(f.t.Context())
		var collector, writers sync.WaitGroup
		collector.Go(func() {
			for ctx.Err() == nil {
				_, err := f.Collector.Collect(f.t.Context(), "c", true)
				assert.NoError(f.t, err)
			}
		})
		for w := range 4 {
			writers.Go(func() {
				name := fmt.Sprint("pool-", w)
				for i := range 25 {
					data := similar[(w+i)%3].Data
					_, err := f.PoolWriter.Apply(ctx, "c", storage.Origin{}, []storage.Write{{Pool: name, Data: data}}, false)
					_, content, readErr := f.Revisions.Content(ctx, "c", name, 0)
					assert.Equal(f.t, data, content)
					assert.NoError(f.t, errors.Join(err, readErr, f.PoolWriter.Delete(ctx, storage.Target{Cluster: "c", Pool: name})))
				}
			})
		}
		writers.Wait()
		stop()
		collector.Wait()
	},
}

func unwrapOwnerError(err error) *storage.OwnerError {
	refusal, _ := errors.AsType[*storage.OwnerError](err)
	return refusal
}
