package decide

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/bootstore/bootstore/clients/gardener/internal/worker"
	bootstorev1 "github.com/bootstore/bootstore/gen/bootstore/v1"
)

func TestOnlyContentThatStandsInForASourceIsAHotfix(t *testing.T) {
	notAdopted := &bootstorev1.Pool{Name: "b", Digest: "sha256:1"}
	assert.Empty(t, HotfixesOf([]*bootstorev1.Pool{adopted(oldData, 1), notAdopted}).Hotfixes)
	assert.Empty(t, HotfixesOf([]*bootstorev1.Pool{overwritten(oldData)}).Hotfixes, "it was rolled back to its source")
	assert.Len(t, HotfixesOf([]*bootstorev1.Pool{overwritten(newData)}).Hotfixes, 1)
}

// madeAt returns a pool whose current revision was made this long after the start.
func madeAt(after time.Duration, pool *bootstorev1.Pool) *bootstorev1.Pool {
	pool.UpdateTime = timestamppb.New(start.Add(after))
	return pool
}

func stateWith(t *testing.T, stored *bootstorev1.Pool) *State {
	state := newState(t, nil, worker.PoolSpec{Name: "a", Ref: gardenerRef})
	state.Pools[0].Stored = stored
	return state
}

func TestAHotfixThatWasUndoneInAnotherSeedStaysUndone(t *testing.T) {
	saved := HotfixesOf([]*bootstorev1.Pool{madeAt(0, overwritten(oldData))})
	writes := UndoneHotfixes(stateWith(t, madeAt(-time.Hour, overwritten(newData))), saved)
	require.Len(t, writes, 1)
	assert.Equal(t, adopted(oldData, 1).GetDigest(), writes[0].GetDigest())
	assert.Empty(t, UndoneHotfixes(stateWith(t, madeAt(time.Second, overwritten(newData))), saved), "a later write stays")
}

func TestOnlyAStoreThatLostItsDataGetsItsHotfixesBack(t *testing.T) {
	saved := HotfixesOf([]*bootstorev1.Pool{madeAt(0, overwritten(newData))})
	for name, c := range map[string]struct {
		stored *bootstorev1.Pool
		lost   int
	}{
		"adopted into an empty store": {stored: madeAt(time.Hour, adopted(oldData, 1)), lost: 1},
		"adopted after its deletion":  {stored: madeAt(time.Hour, adopted(oldData, 3))},
		"restored from a backup":      {stored: madeAt(-time.Hour, adopted(oldData, 1))},
		"unchanged":                   {stored: madeAt(0, overwritten(newData))},
	} {
		assert.Len(t, LostHotfixes(stateWith(t, c.stored), saved), c.lost, name)
	}
}

func TestWhatBecomesOfAHotfixInTheNextSeed(t *testing.T) {
	arrived := HotfixesOf([]*bootstorev1.Pool{madeAt(0, overwritten(newData))})
	other := []byte("#!/bin/sh\necho other\n")
	for name, c := range map[string]struct {
		stored            *bootstorev1.Pool
		content           []byte
		isWritten, awaits bool
		dropped           string
	}{
		"it is written over the same source":   {stored: adopted(oldData, 1), content: newData, isWritten: true},
		"a shared store already has it":        {stored: overwritten(newData), content: newData},
		"a later write stays":                  {stored: madeAt(time.Second, overwritten(other)), content: newData},
		"it replaces one from an earlier stay": {stored: madeAt(-time.Hour, overwritten(other)), content: newData, isWritten: true},
		"a later rollback to the source stays": {stored: madeAt(time.Second, overwritten(oldData)), content: newData},
		"a new source wins":                    {stored: adopted(other, 1), content: newData, dropped: "other userData"},
		"its content is missing":               {stored: adopted(oldData, 1), dropped: "did not come along"},
		"its content is damaged":               {stored: adopted(oldData, 1), content: other, dropped: "did not come along"},
		"its pool is not adopted":              {content: newData, dropped: "has not adopted"},
		"it waits for an admission":            {stored: adopted(other, 1), content: newData, awaits: true},
	} {
		t.Run(name, func(t *testing.T) {
			state := stateWith(t, c.stored)
			state.Pools[0].AwaitsAdmission = c.awaits
			result := ImportHotfixes(state, arrived, map[string][]byte{"a": c.content})
			assert.Equal(t, c.awaits, result.Waits)
			if c.isWritten {
				require.Len(t, result.Writes, 1)
				assert.Equal(t, newData, result.Writes[0].GetUserData())
				assert.Equal(t, c.stored.GetRevision(), result.Writes[0].GetExpectedRevision())
			} else {
				assert.Empty(t, result.Writes)
			}
			if c.dropped == "" {
				assert.Empty(t, result.Dropped)
			} else {
				require.Len(t, result.Dropped, 1)
				assert.Contains(t, result.Dropped[0], c.dropped)
			}
		})
	}
}
