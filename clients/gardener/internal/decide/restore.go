package decide

import (
	"errors"
	"fmt"
	"slices"

	"github.com/bootstore/bootstore/clients/gardener/internal/worker"
)

// Original is what was found of the userData that Gardener wrote for a pushed pool.
type Original struct {
	// Inline is the inline userData, or nil if Gardener wrote none.
	Inline []byte
	// Lost, if set, says why the inline userData or Gardener's Secret cannot be found.
	Lost error
}

// PushedPools returns the pools whose spec holds what bootstore pushed.
func PushedPools(state *State) []*Pool {
	return filter(state.Pools, func(pool *Pool) bool { return pool.Pushed })
}

// RestorePatch returns the patch that gives a Worker back what Gardener wrote, and removes bootstore's marks. It
// starts the provider if the spec changes, or if a machine class holds what bootstore put there.
// It fails if what Gardener wrote is no longer known for some pool. Trying again does not help then.
func RestorePatch(state *State, originals map[*Pool]Original, classes []worker.MachineClass) (worker.Patch, error) {
	var patch worker.Patch
	for _, pool := range PushedPools(state) {
		inline, err := inlineToRestore(pool, originals[pool])
		if err != nil {
			return nil, fmt.Errorf("pool %q: %w: reconcile the Shoot", pool.Name, err)
		}
		patch.SetRef(state.Worker, pool.Index, pool.Record.Ref)
		patch.SetInline(state.Worker, pool.Index, inline)
	}
	wasWritten := func(class worker.MachineClass) bool { return class.DeliveredFor != "" }
	classesDiffer := slices.ContainsFunc(classes, wasWritten) && frozenReason(&state.Worker.Head) == ""
	if len(patch) > 0 || classesDiffer {
		patch.RequestReconcile(state.Worker)
	}
	patch.Unmark(state.Worker)
	return patch, nil
}

func inlineToRestore(pool *Pool, original Original) ([]byte, error) {
	switch {
	case original.Lost != nil:
		return nil, original.Lost
	case pool.Record.HasSource():
		return original.Inline, nil
	case len(pool.UserData) > 0:
		// The Worker's writer gave the pool a stub, which stays.
		return pool.UserData, nil
	default:
		return nil, errors.New("its source is unknown")
	}
}
