package storage_test

import (
	"context"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/bootstore/bootstore/internal/errdefs"
	"github.com/bootstore/bootstore/internal/keyring"
	"github.com/bootstore/bootstore/internal/limits"
	"github.com/bootstore/bootstore/storage"
	"github.com/bootstore/bootstore/storage/backend"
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
