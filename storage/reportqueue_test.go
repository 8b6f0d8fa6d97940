package storage_test

import (
	"context"
	"math"
	"strconv"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/bootstore/bootstore/storage"
	"github.com/bootstore/bootstore/storage/backend"
)

// slowBackend takes a second for each commit, and keeps the spaces apart.
type slowBackend struct {
	*mapBackend
	isSlow atomic.Bool
}

func inSpace(space string, key backend.Key) backend.Key {
	return backend.Key{Table: key.Table, Name: space + "/" + key.Name}
}

func (b *slowBackend) Get(ctx context.Context, space string, keys []backend.Key) ([][]byte, backend.Version, error) {
	var placed []backend.Key
	for _, key := range keys {
		placed = append(placed, inSpace(space, key))
	}
	return b.mapBackend.Get(ctx, space, placed)
}

func (b *slowBackend) Commit(ctx context.Context, commit backend.Commit) error {
	if b.isSlow.Load() {
		time.Sleep(time.Second)
	}
	var placed backend.Commit
	for _, item := range commit.Writes {
		placed.Writes = append(placed.Writes, backend.Item{Key: inSpace(commit.Space, item.Key), Value: item.Value})
	}
	return b.mapBackend.Commit(ctx, placed)
}

func TestReportsThatTakeLongerThanOneSaveAreAllSaved(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const machines = 3000
		b := &slowBackend{mapBackend: &mapBackend{records: map[backend.Key][]byte{}}}
		s := openStore(t, b)
		written, err := s.PoolWriter.Apply(t.Context(), "c", storage.Origin{}, []storage.Write{{Pool: "p", Data: []byte("x")}}, false)
		require.NoError(t, err)

		b.isSlow.Store(true)
		for i := range machines {
			report := storage.BootReport{BootID: strconv.Itoa(i), State: storage.BootStarted}
			require.NoError(t, s.Boots.Report(t.Context(), written[0].Link(), report))
		}
		time.Sleep(time.Minute) // This is the bubble's time.

		boots, err := s.Boots.List(t.Context(), "c", "p", storage.BootQuery{Before: math.MaxUint64, Limit: math.MaxInt})
		require.NoError(t, err)
		assert.Len(t, boots, machines)
	})
}

func TestFetchesOfManyPoolsAreSavedInTurns(t *testing.T) {
	b := &slowBackend{mapBackend: &mapBackend{records: map[backend.Key][]byte{}}}
	s := openStore(t, b)
	var writes []storage.Write
	for i := range 5 {
		writes = append(writes, storage.Write{Pool: "p" + strconv.Itoa(i), Data: []byte("x")})
	}
	written, err := s.PoolWriter.Apply(t.Context(), "c", storage.Origin{}, writes, false)
	require.NoError(t, err)
	for _, pool := range written {
		s.Links.CountFetch(pool.Link(), pool.Current.Digest)
	}
	fetchesSeenBy := func(replica *storage.Store) (count int) {
		for _, write := range writes {
			pool, err := replica.Pools.Get(t.Context(), "c", write.Pool)
			require.NoError(t, err)
			count += int(pool.Fetches.Count)
		}
		return count
	}

	other := openStore(t, b)
	for _, saved := range []int{2, 4, 5, 5} {
		require.NoError(t, s.Links.SaveFetches(t.Context(), 2))
		assert.Equal(t, saved, fetchesSeenBy(other))
		assert.Equal(t, 5, fetchesSeenBy(s))
	}
}
