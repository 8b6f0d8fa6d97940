package decide

import (
	"bytes"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestWorkersTakeTurns(t *testing.T) {
	pace := Pace{Interval: 2 * time.Second}
	turns := map[string]Turn{}
	for _, step := range []struct {
		worker         string
		at, retryAfter time.Duration
		paused, waits  bool
	}{
		{worker: "a"},
		{worker: "b", waits: true, retryAfter: 2 * time.Second},
		{worker: "c", waits: true, retryAfter: 4 * time.Second},
		{worker: "a", at: time.Second},
		{worker: "b", at: time.Second, waits: true, retryAfter: time.Second},
		{worker: "b", at: 2 * time.Second, paused: true, waits: true},
		{worker: "c", at: 4 * time.Second, paused: true, waits: true},
		{worker: "c", at: time.Minute},
		{worker: "b", at: time.Minute, waits: true, retryAfter: 2 * time.Second},
		{worker: "b", at: time.Minute + 2*time.Second},
	} {
		pace.Paused = step.paused
		turn := pace.TakeTurn(turns[step.worker], start.Add(step.at))
		turns[step.worker] = turn
		assert.Equal(t, step.waits, turn.WaitReason != "", "%s after %s", step.worker, step.at)
		assert.Equal(t, step.retryAfter, turn.RetryAfter, "%s after %s", step.worker, step.at)
	}
}

func TestOnlyRoutineChangesWaitForATurn(t *testing.T) {
	first := [][]byte{oldData}
	written := [][]byte{oldData, newData}
	atOldURL := func(data []byte) []byte { return bytes.Replace(stubFor(data, 0), []byte("boot."), []byte("old."), 1) }
	for name, c := range map[string]struct {
		classCase
		pushedRevision uint32
		routine        bool
	}{
		"a new boot URL": {
			classCase: classCase{history: first, stubs: true, class: atOldURL(oldData)}, pushedRevision: 1, routine: true,
		},
		"a new boot URL for a hotfix": {
			classCase: classCase{history: written, stubs: true, class: atOldURL(newData)}, pushedRevision: 2, routine: true,
		},
		"copies in place of stubs": {
			classCase: classCase{history: first, class: stubFor(oldData, 0)}, pushedRevision: 1, routine: true,
		},
		"a write": {classCase: classCase{history: written, stubs: true, class: atOldURL(oldData)}, pushedRevision: 1},
		"a revocation": {
			classCase: classCase{history: first, stubs: true, revocations: 1, class: atOldURL(oldData)}, pushedRevision: 1,
		},
	} {
		t.Run(name, func(t *testing.T) {
			c.sourceRevision = 1
			_, d := c.observe(t)
			d.Pushed = true
			d.Record.Revision = c.pushedRevision
			d.Record.LinkEpoch = new(int64(0))
			push := Push{Deliveries: []Delivery{d}}

			require.Len(t, d.ClassWrites(true), 1)
			assert.Equal(t, c.routine, len(d.ClassWrites(false)) == 0)
			assert.Equal(t, c.routine, HasRoutineChanges([]Delivery{d}, Push{}))
			assert.Equal(t, c.routine, HasRoutineChanges(nil, push))
			assert.Equal(t, c.routine, len(push.LimitToTurn(Turn{WaitReason: "paused"}).Deliveries) == 0)
			assert.Len(t, push.LimitToTurn(Turn{}).Deliveries, 1)
		})
	}
}

func TestWhichPushesAreRoutineWithoutAFullRecord(t *testing.T) {
	first := [][]byte{oldData}
	for name, c := range map[string]struct {
		classCase
		pushed, routine bool
	}{
		"a first stub for Gardener's content": {classCase: classCase{history: first}, routine: true},
		"a first stub for a write":            {classCase: classCase{history: [][]byte{oldData, newData}}},
		"a new stub, with no known epoch":     {classCase: classCase{history: first}, pushed: true, routine: true},
		"a revocation, with no known epoch":   {classCase: classCase{history: first, revocations: 1}, pushed: true},
	} {
		t.Run(name, func(t *testing.T) {
			c.sourceRevision, c.stubs, c.class = 1, true, oldData
			_, d := c.observe(t)
			d.Pushed = c.pushed
			d.Record.Revision = 1
			d.Record.LinkEpoch = nil
			assert.Equal(t, c.routine, d.isRoutine())
		})
	}
}
