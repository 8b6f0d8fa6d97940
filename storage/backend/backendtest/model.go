package backendtest

import (
	"flag"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/bootstore/bootstore/internal/digest"
	"github.com/bootstore/bootstore/internal/errdefs"
	"github.com/bootstore/bootstore/storage"
)

// model is a cluster without deltas, caches or transactions. Content is an index into similar.
type model struct {
	f       *fixture
	cluster string
	pools   map[string]*modelPool
	// released is when each existing content last lost a holder.
	released map[int]int64
	// deleted is the last revision number of each deleted pool.
	deleted map[string]int
}

type modelPool struct {
	pruned    int
	revisions []int // pruned ones too
}

var (
	poolNames = rapid.SampledFrom([]string{"a", "b", "c"})
	contents  = rapid.IntRange(0, 5)
)

func matchesModel(f *fixture) {
	// -rapid.seed and -rapid.checks explore further.
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "25", "rapid.nofailfile": "true"} {
		if setting := flag.Lookup(name); setting.Value.String() == setting.DefValue {
			require.NoError(f.t, flag.Set(name, value))
		}
	}
	runs := 0
	rapid.Check(f.t, func(t *rapid.T) {
		runs++
		m := &model{f, fmt.Sprint("run-", runs), map[string]*modelPool{}, map[int]int64{}, map[string]int{}}
		m.put(t)
		t.Repeat(map[string]func(*rapid.T){
			"put": m.put, "put more": m.put, "rollback": m.rollback, "prune": m.prune, "delete": m.delete, "collect": m.collect,
			"wait": func(*rapid.T) { f.advanceClock(grace/2 + time.Second) }, "restart": func(*rapid.T) { f.reopen() },
			"": m.check,
		})
	})
}

func (m *model) advance(name string, content int) {
	if m.pools[name] == nil {
		// The numbers of a deleted pool are not used again.
		used := m.deleted[name]
		m.pools[name] = &modelPool{pruned: used, revisions: make([]int, used)}
	}
	if p := m.pools[name]; len(p.revisions) == p.pruned || p.revisions[len(p.revisions)-1] != content {
		p.revisions = append(p.revisions, content)
	}
	m.released[content] += 0 // creates the entry if it is missing
}

func (m *model) release(dropped []int) {
	for _, content := range dropped {
		m.released[content] = m.f.clock.Load()
	}
}

func (m *model) target(t *rapid.T) (storage.Target, *modelPool) {
	name := poolNames.Draw(t, "pool")
	return storage.Target{Cluster: m.cluster, Pool: name}, m.pools[name]
}

func (m *model) put(t *rapid.T) {
	name, content := poolNames.Draw(t, "pool"), contents.Draw(t, "content")
	writes := []storage.Write{{Pool: name, Data: similar[content].Data}}
	_, err := m.f.PoolWriter.Apply(t.Context(), m.cluster, storage.Origin{}, writes, false)
	require.NoError(t, err)
	m.advance(name, content)
}

func (m *model) rollback(t *rapid.T) {
	target, p := m.target(t)
	number := rapid.IntRange(1, 5).Draw(t, "revision")
	_, err := m.f.History.Rollback(t.Context(), target, uint32(number), false, "test", "")
	if p == nil || number <= p.pruned || number > len(p.revisions) {
		require.ErrorIs(t, err, errdefs.NotFound)
		return
	}
	require.NoError(t, err)
	m.advance(target.Pool, p.revisions[number-1])
}

func (m *model) prune(t *rapid.T) {
	target, p := m.target(t)
	keep := rapid.IntRange(1, 2).Draw(t, "keep")
	_, err := m.f.History.Prune(t.Context(), target, uint32(keep), false)
	if p == nil {
		require.ErrorIs(t, err, errdefs.NotFound)
		return
	}
	require.NoError(t, err)
	pruned := max(p.pruned, len(p.revisions)-keep)
	m.release(p.revisions[p.pruned:pruned])
	p.pruned = pruned
}

func (m *model) delete(t *rapid.T) {
	target, p := m.target(t)
	err := m.f.PoolWriter.Delete(t.Context(), target)
	if p == nil {
		require.ErrorIs(t, err, errdefs.NotFound)
		return
	}
	require.NoError(t, err)
	m.release(p.revisions[p.pruned:])
	m.deleted[target.Pool] = len(p.revisions)
	delete(m.pools, target.Pool)
}

func (m *model) collect(t *rapid.T) {
	skipGrace, want := rapid.Bool().Draw(t, "skip grace"), 0
	removed, err := m.f.Collector.Collect(t.Context(), m.cluster, skipGrace)
	require.NoError(t, err)
	for content, released := range m.released {
		held := false
		for _, p := range m.pools {
			held = held || slices.Contains(p.revisions[p.pruned:], content)
		}
		if !held && (skipGrace || released+grace.Milliseconds() <= m.f.clock.Load()) {
			delete(m.released, content)
			want++
		}
	}
	require.Equal(t, want, removed)
}

func (m *model) check(t *rapid.T) {
	pools, err := m.f.Pools.List(t.Context(), m.cluster, "", 100)
	require.NoError(t, err)
	require.Len(t, pools, len(m.pools))
	for name, p := range m.pools {
		revisions, err := m.f.Revisions.List(t.Context(), m.cluster, name, math.MaxUint32, 1000)
		require.NoError(t, err)
		require.Len(t, revisions, len(p.revisions)-p.pruned)
		for i, revision := range revisions {
			require.EqualValues(t, len(p.revisions)-i, revision.Number)
			require.Equal(t, digest.Of(similar[p.revisions[len(p.revisions)-1-i]].Data), revision.Digest)
		}
	}
	for content := range 6 {
		data, err := m.f.Blobs.Get(t.Context(), m.cluster, digest.Of(similar[content].Data))
		if _, exists := m.released[content]; exists {
			require.NoError(t, err)
			require.Equal(t, similar[content].Data, data.Bytes())
		} else {
			require.ErrorIs(t, err, errdefs.NotFound)
		}
	}
}
