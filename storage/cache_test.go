package storage_test

import (
	"context"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	recordv1 "github.com/bootstore/bootstore/gen/bootstore/record/v1"
	"github.com/bootstore/bootstore/internal/errdefs"
	"github.com/bootstore/bootstore/internal/keyring"
	"github.com/bootstore/bootstore/internal/limits"
	"github.com/bootstore/bootstore/storage"
	"github.com/bootstore/bootstore/storage/backend"
	"github.com/bootstore/bootstore/storage/internal/schema"
	"github.com/bootstore/bootstore/storage/internal/txn"
	"github.com/bootstore/bootstore/test/fleet"
)

// storePools writes pools into a new backend, through a store that it then leaves alone.
func storePools(t *testing.T, pools ...fleet.Pool) (*mapBackend, []storage.Written) {
	b := &mapBackend{records: map[backend.Key][]byte{}}
	writes := make([]storage.Write, len(pools))
	for i, pool := range pools {
		writes[i] = storage.Write{Pool: pool.Name, Data: pool.Data}
	}
	written, err := openStore(t, b).PoolWriter.Apply(t.Context(), "c", storage.Origin{}, writes, false)
	require.NoError(t, err)
	return b, written
}

func TestACacheHoldsSimilarPoolsOfManyTimesItsSize(t *testing.T) {
	pools := fleet.New(fleet.Bash, 1000, 1)
	b, written := storePools(t, pools...)
	options := storage.Options{Keys: func() *keyring.Keyring { return testKeys }, CacheBytes: 1 << 20}
	s, err := storage.Open(t.Context(), b, options)
	require.NoError(t, err)
	t.Cleanup(s.Close)
	fetchAll := func() (size int) {
		for i, pool := range written {
			content, _, err := s.Links.Fetch(t.Context(), pool.Link())
			require.NoError(t, err)
			require.Equal(t, pools[i].Data, content.Bytes())
			size += content.Len()
		}
		return size
	}

	require.Greater(t, fetchAll(), 8<<20)
	b.onGet = func(context.Context) error { return errdefs.Unavailable.Errorf("the backend is down") }
	fetchAll()
}

func TestAPoolIsCachedAgainAfterTheCollectorHasGivenItAnotherBase(t *testing.T) {
	script := fleet.Script("a", 5000, 1)
	pools := []fleet.Pool{
		{Name: "base", Data: script},
		{Name: "one", Data: slices.Concat(script, []byte("echo 1\n"))},
		{Name: "two", Data: slices.Concat(script, []byte("echo 2\n"))},
	}
	b, written := storePools(t, pools...)
	s := openStore(t, b)
	fetch := func(i int) {
		content, _, err := s.Links.Fetch(t.Context(), written[i].Link())
		require.NoError(t, err)
		require.Equal(t, pools[i].Data, content.Bytes())
	}
	isDelta := func(i int) bool {
		key := schema.BlobKey(written[i].Current.Digest)
		record, err := txn.Decode[recordv1.Blob](key, b.records[key])
		require.NoError(t, err)
		return record.GetBase() != nil
	}
	require.True(t, isDelta(1) && isDelta(2))
	fetch(1)
	fetch(2)

	require.NoError(t, s.PoolWriter.Delete(t.Context(), storage.Target{Cluster: "c", Pool: "base"}))
	removed, err := s.Collector.Collect(t.Context(), "c", true)
	require.NoError(t, err)
	require.Equal(t, 1, removed)
	require.NotEqual(t, isDelta(1), isDelta(2), "one has become the base of the other")
	dependent := 1
	if isDelta(2) {
		dependent = 2
	}

	fetch(dependent)
	b.onGet = func(context.Context) error { return errdefs.Unavailable.Errorf("the backend is down") }
	fetch(dependent)
}

// recordingGate admits all content, and notes the sizes that it was asked about.
type recordingGate struct{ sizes []int }

func (g *recordingGate) AdmitContent(_ context.Context, size int, _ bool) error {
	g.sizes = append(g.sizes, size)
	return nil
}

func TestSmallContentKeepsNoLargeBaseInMemoryWithoutAsking(t *testing.T) {
	large := fleet.Script("a", 4*limits.SmallContent, 1)
	small := slices.Clone(large[:limits.SmallContent/2])
	b, written := storePools(t, fleet.Pool{Name: "large", Data: large}, fleet.Pool{Name: "small", Data: small})
	s := openStore(t, b)
	var gate recordingGate

	for range 2 {
		content, _, err := s.Links.Fetch(limits.WithContentGate(t.Context(), &gate), written[1].Link())
		require.NoError(t, err)
		assert.Equal(t, small, content.Bytes())
		assert.LessOrEqual(t, content.Footprint(), limits.SmallContent)
	}
	assert.Equal(t, []int{len(large)}, gate.sizes, "only the first fetch needs the base")
}
