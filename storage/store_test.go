package storage_test

import (
	"context"
	"maps"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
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

// mapBackend is a backend without a log whose records a test can replace.
type mapBackend struct {
	backend.Backend
	mu      sync.Mutex
	records map[backend.Key][]byte
	onGet   func(context.Context) error
}

func (*mapBackend) Shared() bool { return false }

func (*mapBackend) Head(context.Context, int) (backend.Position, error) {
	return backend.Position{}, nil
}

func (b *mapBackend) Get(ctx context.Context, _ string, keys []backend.Key) ([][]byte, backend.Version, error) {
	if b.onGet != nil {
		if err := b.onGet(ctx); err != nil {
			return nil, 0, err
		}
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	values := make([][]byte, len(keys))
	for i, key := range keys {
		values[i] = b.records[key]
	}
	return values, 1, nil
}

func (b *mapBackend) Scan(_ context.Context, _ string, table backend.Table, _ string, _ int) (backend.Page, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	page := backend.Page{Version: 1}
	for key, value := range b.records {
		if key.Table == table && value != nil {
			page.Items = append(page.Items, backend.Item{Key: key, Value: value})
		}
	}
	return page, nil
}

func (b *mapBackend) Commit(_ context.Context, commit backend.Commit) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, item := range commit.Writes {
		b.records[item.Key] = item.Value
	}
	return nil
}

var testKeys = keyring.Generate()

func openStore(t testing.TB, b backend.Backend) *storage.Store {
	s, err := storage.Open(t.Context(), b, storage.Options{Keys: func() *keyring.Keyring { return testKeys }})
	require.NoError(t, err)
	t.Cleanup(s.Close)
	return s
}

// threeRevisions returns a backend with a pool whose blobs are a large frame, a base and a delta.
func threeRevisions(t testing.TB) (*mapBackend, storage.Pool) {
	b := &mapBackend{records: map[backend.Key][]byte{}}
	s := openStore(t, b)
	var written []storage.Written
	for _, data := range [][]byte{fleet.Script("c", 15_000, 2), fleet.Script("a", 500, 1), fleet.Script("b", 500, 1)} {
		var err error
		written, err = s.PoolWriter.Apply(t.Context(), "c", storage.Origin{}, []storage.Write{{Pool: "p", Data: data}}, false)
		require.NoError(t, err)
	}
	return b, written[0].Pool
}

// FuzzRecords puts any bytes in the place of a record. The store must give right content or an error.
func FuzzRecords(f *testing.F) {
	original, pool := threeRevisions(f)
	keys := slices.SortedFunc(maps.Keys(original.records), backend.Key.Compare)
	for i, key := range keys {
		f.Add(uint8(i), original.records[key])
	}
	f.Fuzz(func(t *testing.T, which uint8, value []byte) {
		b := &mapBackend{records: maps.Clone(original.records)}
		s := openStore(t, b)
		b.records[keys[int(which)%len(keys)]] = value

		ctx := t.Context()
		for number := range uint32(4) {
			if got, data, err := s.Revisions.Content(ctx, "c", "p", number); err == nil {
				require.Equal(t, got.Current.Digest, digest.Of(data))
			}
		}
		if data, _, err := s.Links.Fetch(ctx, pool.Link()); err == nil {
			require.Equal(t, pool.Current.Digest, digest.Of(data.Bytes()))
		}
		// These may fail, but must not panic or hang.
		target := storage.Target{Cluster: "c", Pool: "p"}
		_, _ = s.Revisions.List(ctx, "c", "p", math.MaxUint32, 100)
		_, _ = s.Pools.List(ctx, "c", "", 100)
		_, _ = s.History.Rollback(ctx, target, 1, false, "", "")
		_, _ = s.PoolWriter.Apply(ctx, "c", storage.Origin{}, []storage.Write{{Pool: "p", Data: fleet.Script("d", 500, 1)}}, false)
		_, _ = s.History.Prune(ctx, target, 2, false)
		_ = s.PoolWriter.Delete(ctx, target)
		_, _ = s.Collector.Collect(ctx, "c", true)
	})
}

func TestConcurrentMissesShareTheirReads(t *testing.T) {
	b, pool := threeRevisions(t)
	var reads atomic.Int32
	b.onGet = func(context.Context) error {
		reads.Add(1)
		time.Sleep(time.Millisecond)
		return nil
	}
	readsForColdFetches := func(machines int) int32 {
		s := openStore(t, b)
		reads.Store(0)
		// In the bubble, the sleep of a read lasts until every machine is waiting.
		synctest.Test(t, func(t *testing.T) {
			var fetches sync.WaitGroup
			for range machines {
				fetches.Go(func() {
					_, _, err := s.Links.Fetch(t.Context(), pool.Link())
					assert.NoError(t, err)
				})
			}
			fetches.Wait()
		})
		return reads.Load()
	}
	assert.Equal(t, readsForColdFetches(1), readsForColdFetches(200))
}

func TestAHangingBackendIsUnavailableBeforeCloudInitGivesUp(t *testing.T) {
	b, pool := threeRevisions(t)
	s := openStore(t, b)
	b.onGet = func(ctx context.Context) error {
		<-ctx.Done()
		return errdefs.Unavailable.Errorf("%w", ctx.Err())
	}
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		_, _, err := s.Links.Fetch(t.Context(), pool.Link())
		require.ErrorIs(t, err, errdefs.Unavailable)
		assert.Less(t, time.Since(start), 5*time.Second)
	})
}
