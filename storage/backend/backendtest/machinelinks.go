package backendtest

import (
	"bytes"
	"errors"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/bootstore/bootstore/internal/bootlink"
	"github.com/bootstore/bootstore/internal/errdefs"
	"github.com/bootstore/bootstore/storage"
	"github.com/bootstore/bootstore/storage/backend"
)

func oneTime(link bootlink.Link, nonce uint64) bootlink.Link {
	link.Machine = "m"
	link.Nonce = nonce
	return link
}

func (f *fixture) revokeRevision(number uint32, overlap time.Duration) {
	f.t.Helper()
	_, err := f.Links.RevokeRevision(f.t.Context(), "c", "a", number, overlap)
	require.NoError(f.t, err)
}

func (f *fixture) linkTo(number uint32) bootlink.Link {
	f.t.Helper()
	pool, err := f.Revisions.PoolAt(f.t.Context(), "c", "a", number)
	require.NoError(f.t, err)
	return pool.Link()
}

// checkFollower stands for stubs that boot only content which starts with their kind.
func checkFollower(kind string, content []byte) error {
	if !bytes.HasPrefix(content, []byte(kind)) {
		return errors.New("it starts otherwise")
	}
	return nil
}

var machineLinkTests = map[string]func(*fixture){
	"a one-time link works until its machine reports, and stays spent after a restart and a restore": func(f *fixture) {
		pool := f.put("a", []byte("one"))
		link, sibling := oneTime(pool.Link(), 1), oneTime(pool.Link(), 2)
		before := f.backup()
		f.advanceClock(time.Hour)
		f.serves(link, "one")
		f.serves(link, "one")
		f.report(link, started("1"))
		f.refuses(link, errdefs.NotFound)
		f.serves(sibling, "one")

		f.reopen()
		f.overwriteWith(before)
		f.refuses(link, errdefs.NotFound)
		f.report(link, failed("1"))
		boots := f.boots("a", storage.BootQuery{})
		require.Len(f.t, boots, 1)
		assert.Equal(f.t, "m", boots[0].Machine)

		after := f.backup()
		for _, item := range f.records('u') {
			f.tamper(backend.Item{Key: item.Key})
		}
		f.overwriteWith(after)
		f.refuses(link, errdefs.NotFound)
		f.advanceClock(24 * time.Hour)
		require.ErrorIs(f.t, f.Boots.Report(f.t.Context(), link, failed("2")), errdefs.NotFound)
	},

	"a one-time link ends ten minutes after its first fetch": func(f *fixture) {
		link := oneTime(f.put("a", []byte("one")).Link(), 1)
		f.serves(link, "one")
		f.advanceClock(10*time.Minute - time.Millisecond)
		f.serves(link, "one")
		f.advanceClock(time.Millisecond)
		f.refuses(link, errdefs.NotFound)
	},

	"the links of one revision end without the pool's, for good, and its new links work": func(f *fixture) {
		first := f.put("a", []byte("one")).Link()
		second := f.put("a", []byte("two")).Link()
		file := f.backup()
		f.revokeRevision(1, time.Minute)
		f.serves(first, "one")
		f.advanceClock(time.Minute)
		f.refuses(first, errdefs.NotFound)
		assert.Equal(f.t, second, f.linkTo(2))
		f.serves(second, "two")

		f.revokeRevision(2, 0)
		f.refuses(second, errdefs.NotFound)
		f.serves(following(first), "two")
		fresh := f.linkTo(2)
		f.delete("a")
		f.refuses(second, errdefs.NotFound)
		f.reopen()
		f.overwriteWith(file)
		f.refuses(first, errdefs.NotFound)
		f.refuses(second, errdefs.NotFound)
		f.serves(fresh, "two")

		f.revoke(time.Minute)
		f.refuses(second, errdefs.NotFound)
		f.revoke(0)
		f.refuses(fresh, errdefs.NotFound)
		f.serves(f.linkTo(1), "one")
	},

	"content that a following stub could not boot needs force": func(f *fixture) {
		target := storage.Target{Cluster: "c", Pool: "a"}
		f.put("a", []byte("yaml"))
		f.put("a", []byte("script 1"))
		require.NoError(f.t, f.PoolWriter.AddFollower(f.t.Context(), target, "script"))
		assert.EqualValues(f.t, 2, f.put("a", []byte("script 2")).Previous)

		for _, canary := range []*storage.Canary{nil, {Machines: 1, Timeout: time.Minute}} {
			_, err := f.write(storage.Write{Pool: "a", Data: []byte("json"), Canary: canary})
			require.ErrorIs(f.t, err, errdefs.Refused)
			require.ErrorContains(f.t, err, "it starts otherwise")
		}
		_, err := f.History.Rollback(f.t.Context(), target, 1, false, "test", "")
		require.ErrorIs(f.t, err, errdefs.Refused)

		_, err = f.write(storage.Write{Pool: "a", Data: []byte("json"), Force: true})
		require.NoError(f.t, err)
		f.put("a", []byte("json 2"))
	},
}
