package backendtest

import (
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/bootstore/bootstore/internal/errdefs"
	"github.com/bootstore/bootstore/storage"
)

// adopt writes the pool "a" as its owner.
func (f *fixture) adopt(content string) storage.Written {
	f.t.Helper()
	writes := []storage.Write{{Pool: "a", Data: []byte(content)}}
	pools, err := f.PoolWriter.Apply(f.t.Context(), "c", storage.Origin{Owner: "w", OwnerUID: "uid"}, writes, false)
	require.NoError(f.t, err)
	return pools[0]
}

func (f *fixture) releaseLater(ownerUID string) {
	f.t.Helper()
	require.NoError(f.t, f.Clusters.ReleaseLater(f.t.Context(), "c", ownerUID))
}

var releaseTests = map[string]func(*fixture){
	"the links of an owner that has left end with the grace period, which a repeat does not prolong": func(f *fixture) {
		adopted := f.adopt("one").Link()
		own := f.put("b", []byte("two")).Link()
		f.releaseLater("uid")
		f.advanceClock(grace - time.Second)
		f.releaseLater("uid")
		f.collect()
		f.serves(following(adopted), "one")
		f.advanceClock(time.Second)
		f.collect()
		f.refuses(adopted, errdefs.NotFound)
		f.serves(own, "two")

		again := f.adopt("one").Link()
		f.advanceClock(grace)
		f.collect()
		f.serves(again, "one")
	},

	"an owner that comes back keeps its links and history": func(f *fixture) {
		link := f.adopt("one").Link()
		f.put("a", []byte("two"))
		f.releaseLater("uid")
		f.adopt("one")
		f.advanceClock(2 * grace)
		f.collect()
		f.serves(link, "one")
		assert.Equal(f.t, []uint32{2, 1}, f.history())
	},

	"only the owner's UID releases a cluster, and only the owner's write calls that off": func(f *fixture) {
		link := f.adopt("one").Link()
		f.releaseLater("other")
		f.releaseLater("")
		f.advanceClock(grace)
		f.collect()
		f.serves(link, "one")

		f.releaseLater("uid")
		f.put("a", []byte("two"))
		f.advanceClock(grace)
		f.collect()
		f.refuses(link, errdefs.NotFound)
	},

	"a restore brings back a release that is pending, but not one that is overdue": func(f *fixture) {
		link := f.adopt("one").Link()
		f.releaseLater("uid")
		file := f.backup()
		require.NoError(f.t, f.Clusters.Delete(f.t.Context(), "c", true))
		f.overwriteWith(file)
		f.advanceClock(grace)
		f.collect()
		f.refuses(link, errdefs.NotFound)

		f.overwriteWith(file)
		f.collect()
		f.serves(link, "one")
	},
}
