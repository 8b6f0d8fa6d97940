package backendtest

import (
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/bootstore/bootstore/internal/bootlink"
	"github.com/bootstore/bootstore/internal/digest"
	"github.com/bootstore/bootstore/internal/errdefs"
	"github.com/bootstore/bootstore/storage"
)

func (f *fixture) serves(link bootlink.Link, want string) {
	f.t.Helper()
	data, _, err := f.Links.Fetch(f.t.Context(), link)
	require.NoError(f.t, err)
	assert.Equal(f.t, want, string(data.Bytes()))
}

func (f *fixture) refuses(link bootlink.Link, kind errdefs.Kind) {
	f.t.Helper()
	_, _, err := f.Links.Fetch(f.t.Context(), link)
	require.ErrorIs(f.t, err, kind)
}

func (f *fixture) revoke(overlap time.Duration) storage.Pool {
	f.t.Helper()
	revoked, err := f.Links.Revoke(f.t.Context(), "c", "a", overlap)
	require.NoError(f.t, err)
	return revoked
}

func following(link bootlink.Link) bootlink.Link {
	link.Follow = true
	return link
}

var linkTests = map[string]func(*fixture){
	"a pinned link stays and a following link moves": func(f *fixture) {
		link := f.put("a", []byte("one")).Link()
		f.serves(following(link), "one")
		f.put("a", []byte("two"))
		f.serves(link, "one")
		f.serves(following(link), "two")
	},

	"a revocation ends earlier links after its overlap, and a later one does not prolong that": func(f *fixture) {
		old := f.put("a", []byte("one")).Link()
		middle := f.revoke(time.Minute).Link()
		fresh := f.revoke(time.Hour).Link()
		f.serves(old, "one")
		f.advanceClock(time.Minute)
		f.refuses(old, errdefs.NotFound)
		f.serves(middle, "one")
		f.revoke(0)
		f.refuses(middle, errdefs.NotFound)
		f.refuses(fresh, errdefs.NotFound)
	},

	"a link expires on request": func(f *fixture) {
		link := f.put("a", []byte("one")).Link()
		link.Expiry = f.clock.Load()/1000 + 10
		f.serves(link, "one")
		f.advanceClock(10 * time.Second)
		f.refuses(link, errdefs.NotFound)
	},

	"no link of a deleted pool serves a later pool of its name": func(f *fixture) {
		link := f.put("a", []byte("one")).Link()
		f.delete("a")
		f.serves(link, "one")
		f.put("a", []byte("two"))
		f.refuses(following(link), errdefs.NotFound)
		f.put("a", []byte("one"))
		f.advanceClock(grace)
		f.refuses(link, errdefs.NotFound)
	},

	"a link to pruned content ends with the grace period": func(f *fixture) {
		link := f.put("a", []byte("one")).Link()
		f.put("a", []byte("two"))
		_, err := f.History.Prune(f.t.Context(), storage.Target{Cluster: "c", Pool: "a"}, 1, false)
		require.NoError(f.t, err)
		f.collect()
		f.serves(link, "one")
		f.advanceClock(grace)
		f.collect()
		f.refuses(link, errdefs.NotFound)
	},

	"a link that the store knows nothing of works once its pool and bytes are back": func(f *fixture) {
		link := bootlink.Link{Cluster: "c", Pool: "a", Epoch: 5, Digest: digest.Of([]byte("one"))}
		f.refuses(link, errdefs.Unavailable)
		f.put("a", []byte("two"))
		f.refuses(link, errdefs.Unavailable)
		f.put("a", []byte("one"))
		f.serves(link, "one")
	},
}
