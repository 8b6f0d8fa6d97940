package decide

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/bootstore/bootstore/clients/gardener/internal/worker"
	bootstorev1 "github.com/bootstore/bootstore/gen/bootstore/v1"
)

func TestOnlyContentThatStandsInForASourceIsAHotfix(t *testing.T) {
	notAdopted := &bootstorev1.Pool{Name: "b", Digest: "sha256:1"}
	assert.Empty(t, HotfixesOf([]*bootstorev1.Pool{adopted(oldData, 1), notAdopted}))
	assert.Empty(t, HotfixesOf([]*bootstorev1.Pool{overwritten(oldData)}), "it was rolled back to its source")
	assert.Len(t, HotfixesOf([]*bootstorev1.Pool{overwritten(newData)}), 1)
}

func TestWhatBecomesOfAHotfixInTheNextSeed(t *testing.T) {
	arrived := HotfixesOf([]*bootstorev1.Pool{overwritten(newData)})
	other := []byte("#!/bin/sh\necho other\n")
	for name, c := range map[string]struct {
		stored            *bootstorev1.Pool
		content           []byte
		isWritten, awaits bool
		dropped           string
	}{
		"it is written over the same source":   {stored: adopted(oldData, 1), content: newData, isWritten: true},
		"a shared store already has it":        {stored: overwritten(newData), content: newData},
		"a later write stays":                  {stored: overwritten(other), content: newData},
		"a later rollback to the source stays": {stored: overwritten(oldData), content: newData},
		"a new source wins":                    {stored: adopted(other, 1), content: newData, dropped: "other userData"},
		"its content is missing":               {stored: adopted(oldData, 1), dropped: "did not come along"},
		"its content is damaged":               {stored: adopted(oldData, 1), content: other, dropped: "did not come along"},
		"its pool is not adopted":              {content: newData, dropped: "has not adopted"},
		"it waits for an admission":            {stored: adopted(other, 1), content: newData, awaits: true},
	} {
		t.Run(name, func(t *testing.T) {
			state := newState(t, nil, worker.PoolSpec{Name: "a", Ref: gardenerRef})
			state.Pools[0].Stored = c.stored
			state.Pools[0].AwaitsAdmission = c.awaits
			arrival := Arrive(state, arrived, map[string][]byte{"a": c.content})
			assert.Equal(t, c.awaits, arrival.Waits)
			if c.isWritten {
				require.Len(t, arrival.Writes, 1)
				assert.Equal(t, newData, arrival.Writes[0].GetUserData())
				assert.EqualValues(t, 1, arrival.Writes[0].GetExpectedRevision())
			} else {
				assert.Empty(t, arrival.Writes)
			}
			if c.dropped == "" {
				assert.Empty(t, arrival.Dropped)
			} else {
				require.Len(t, arrival.Dropped, 1)
				assert.Contains(t, arrival.Dropped[0], c.dropped)
			}
		})
	}
}
