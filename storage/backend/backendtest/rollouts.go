package backendtest

import (
	"errors"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/bootstore/bootstore/internal/bootlink"
	"github.com/bootstore/bootstore/internal/digest"
	"github.com/bootstore/bootstore/internal/errdefs"
	"github.com/bootstore/bootstore/storage"
)

func (f *fixture) write(write storage.Write) ([]storage.Written, error) {
	return f.PoolWriter.Apply(f.t.Context(), "c", storage.Origin{Author: "test"}, []storage.Write{write}, false)
}

func canaryWrite(content string, machines uint32) storage.Write {
	return storage.Write{Pool: "a", Data: []byte(content), Canary: &storage.Canary{Machines: machines, Timeout: time.Minute}}
}

// startRollout gives the pool "a" the revision "old" and the candidate "new", and returns its following link.
func (f *fixture) startRollout(machines uint32) bootlink.Link {
	f.t.Helper()
	link := following(f.put("a", []byte("old")).Link())
	_, err := f.write(canaryWrite("new", machines))
	require.NoError(f.t, err)
	return link
}

// boot fetches as a following stub does, and returns the content or the error. Any goroutine may call it.
func (f *fixture) boot(link bootlink.Link, bootID string) string {
	f.t.Helper()
	data, _, err := f.Links.Fetch(f.t.Context(), f.Rollouts.Choose(f.t.Context(), link, bootID))
	if err != nil {
		return err.Error()
	}
	return string(data.Bytes())
}

func of(content string, report storage.BootReport) storage.BootReport {
	report.Content = digest.Of([]byte(content))
	return report
}

func (f *fixture) requireRollout(state storage.RolloutState, current uint32) *storage.Rollout {
	f.t.Helper()
	pool, err := f.Pools.Get(f.t.Context(), "c", "a")
	require.NoError(f.t, err)
	require.NotNil(f.t, pool.Rollout)
	require.Equal(f.t, state, pool.Rollout.State, pool.Rollout.Reason)
	require.Equal(f.t, current, pool.Current.Number)
	return pool.Rollout
}

var rolloutTests = map[string]func(*fixture){
	"the first machines get the candidate and keep it, and their successes promote it": func(f *fixture) {
		link := f.startRollout(2)
		f.serves(link, "old")
		assert.Equal(f.t, "old", f.boot(f.linkTo(1), "pinned"))
		for id, want := range []string{"new", "new", "old"} {
			assert.Equal(f.t, want, f.boot(link, strconv.Itoa(id)))
		}
		f.advanceClock(time.Second)
		f.collect()
		f.reopen()
		assert.Equal(f.t, "new", f.boot(link, "0"))

		f.report(link, of("old", failed("2")))
		f.report(link, of("new", failed("stranger")))
		f.report(link, of("new", succeeded("0")))
		f.report(link, of("new", succeeded("0")))
		assert.EqualValues(f.t, 1, f.requireRollout(storage.Running, 1).Succeeded)
		f.report(link, of("new", succeeded("1")))
		assert.EqualValues(f.t, 2, f.requireRollout(storage.Promoted, 2).Succeeded)
		f.serves(link, "new")
		f.reopen()
		assert.Equal(f.t, []uint32{2, 1}, f.history())
		assert.EqualValues(f.t, 2, f.revisions()[0].Activity.Succeeded)
		assert.Empty(f.t, f.problems())
	},

	"a crowd gets no more places than there are": func(f *fixture) {
		link := f.startRollout(5)
		var canaries atomic.Int32
		var crowd sync.WaitGroup
		for id := range 50 {
			crowd.Go(func() {
				content := f.boot(link, strconv.Itoa(id))
				assert.Contains(f.t, []string{"old", "new"}, content)
				if content == "new" {
					canaries.Add(1)
				}
			})
		}
		crowd.Wait()
		assert.EqualValues(f.t, 5, canaries.Load())
	},

	"one failure withdraws the candidate, which stays readable until it is pruned": func(f *fixture) {
		link := f.startRollout(2)
		f.boot(link, "1")
		f.report(link, of("new", failed("1")))
		assert.Contains(f.t, f.requireRollout(storage.Aborted, 1).Reason, `"host-1" failed with exit status 3`)
		assert.Equal(f.t, "old", f.boot(link, "1"))

		assert.EqualValues(f.t, 3, f.put("a", []byte("third")).Current.Number)
		f.advanceClock(2 * grace)
		f.reopen()
		_, err := f.Collector.Collect(f.t.Context(), "c", true)
		require.NoError(f.t, err)
		assert.Equal(f.t, []uint32{3, 2, 1}, f.history())
		assert.True(f.t, f.revisions()[1].IsCandidate)
		assert.EqualValues(f.t, 1, f.revisions()[1].Activity.Failed)
		f.serves(f.linkTo(2), "new")

		f.prune("a", 5)
		f.advanceClock(grace)
		assert.Equal(f.t, 1, f.collect())
		assert.Equal(f.t, []uint32{3, 1}, f.history())
		assert.Empty(f.t, f.problems())
	},

	"a candidate holds content that was waiting to be collected": func(f *fixture) {
		f.put("a", []byte("new"))
		f.put("a", []byte("old"))
		f.prune("a", 1)
		link := f.startRollout(1)
		f.advanceClock(grace)
		assert.Zero(f.t, f.collect())
		assert.Equal(f.t, "new", f.boot(link, "1"))
		f.delete("a")
		f.advanceClock(grace)
		assert.Equal(f.t, 2, f.collect())
	},

	"a silent machine withdraws the candidate, also after a restart": func(f *fixture) {
		link := f.startRollout(2)
		f.advanceClock(time.Hour)
		f.boot(link, "1")
		f.advanceClock(time.Minute - time.Millisecond)
		require.NoError(f.t, f.Rollouts.AbortSilent(f.t.Context()))
		f.reopen()
		f.requireRollout(storage.Running, 1)
		f.advanceClock(time.Millisecond)
		require.NoError(f.t, f.Rollouts.AbortSilent(f.t.Context()))
		assert.Contains(f.t, f.requireRollout(storage.Aborted, 1).Reason, "within 1m0s")
	},

	"a machine that got the current revision after all frees its place, and a named one keeps it": func(f *fixture) {
		link := f.startRollout(1)
		f.boot(link, "1")
		f.report(link, of("old", failed("1")))
		link.Machine = "m"
		assert.Equal(f.t, "new", f.boot(link, "2"))
		assert.Equal(f.t, "new", f.boot(link, "3"))
		f.report(link, of("new", succeeded("3")))
		f.requireRollout(storage.Promoted, 2)
	},

	"a write or a rollback ends a rollout, but the same content again does not": func(f *fixture) {
		f.startRollout(1)
		f.put("a", []byte("old"))
		again, err := f.write(canaryWrite("new", 1))
		require.NoError(f.t, err)
		assert.True(f.t, again[0].Unchanged)
		for _, content := range []string{"other", "old"} {
			_, err = f.write(canaryWrite(content, 1))
			require.ErrorContains(f.t, err, "promote or abort it first")
		}
		f.requireRollout(storage.Running, 1)

		_, err = f.History.Rollback(f.t.Context(), storage.Target{Cluster: "c", Pool: "a"}, 1, false, "test", "")
		require.NoError(f.t, err)
		f.requireRollout(storage.Aborted, 1)
		f.startRollout(1)
		f.put("a", []byte("other"))
		assert.EqualValues(f.t, 3, f.requireRollout(storage.Aborted, 4).Revision)
	},

	"an operator promotes or aborts only the candidate that is meant": func(f *fixture) {
		f.startRollout(1)
		_, err := f.Rollouts.Promote(f.t.Context(), "c", "a", 7, "me")
		require.ErrorIs(f.t, err, errdefs.Stale)
		for range 2 {
			_, err = f.Rollouts.Promote(f.t.Context(), "c", "a", 2, "me")
			require.NoError(f.t, err)
		}
		_, err = f.Rollouts.Abort(f.t.Context(), "c", "a", 0, "me")
		require.ErrorContains(f.t, err, "promoted by me")
		f.requireRollout(storage.Promoted, 2)
	},

	"a restore leaves a rollout out, and does not use its number again": func(f *fixture) {
		link := f.startRollout(1)
		file := f.backup()
		f.delete("a")
		f.overwriteWith(file)
		assert.Equal(f.t, "old", f.boot(link, "1"))
		assert.EqualValues(f.t, 3, f.put("a", []byte("third")).Current.Number)
		assert.Empty(f.t, f.problems())
	},

	"a canary is refused where nothing could decide it": func(f *fixture) {
		_, err := f.write(canaryWrite("new", 1))
		require.ErrorContains(f.t, err, "does not exist")
		f.put("a", []byte("old"))
		_, err = f.write(canaryWrite("new", storage.MaxCanaries+1))
		require.ErrorIs(f.t, err, errdefs.Invalid)
		f.setReporting(storage.Reporting{Off: true})
		_, err = f.write(canaryWrite("new", 1))
		require.ErrorContains(f.t, err, "turned off")
		f.adopt("old")
		_, err = f.write(canaryWrite("new", 1))
		refusal, isOwners := errors.AsType[*storage.OwnerError](err)
		require.True(f.t, isOwners)
		assert.Equal(f.t, storage.NoCanary, refusal.Rule)
	},
}
