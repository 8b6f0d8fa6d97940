package cli

import (
	"fmt"
	"slices"

	bootstorev1 "github.com/bootstore/bootstore/gen/bootstore/v1"
	"github.com/bootstore/bootstore/internal/batching"
)

// stepsOf spreads writes over as few requests as possible.
func (s *session) stepsOf(writes []*bootstorev1.PoolWrite, options applyOptions) []*bootstorev1.ApplyPoolsRequest {
	var steps []*bootstorev1.ApplyPoolsRequest
	for _, batch := range batching.Split(writes) {
		steps = append(steps, &bootstorev1.ApplyPoolsRequest{
			Cluster: s.cluster,
			Pools:   batch,
			Exact:   options.exact,
			Force:   options.force,
			Note:    options.note,
		})
	}
	return steps
}

// checkSteps returns the pools as the steps would leave them, and stores nothing.
// It marks a step that needs no cleaning as exact, so that it is stored without a second check.
func (s *session) checkSteps(steps []*bootstorev1.ApplyPoolsRequest) ([]*bootstorev1.Pool, error) {
	progress := s.startProgress()
	defer progress.clear()
	var checked []*bootstorev1.Pool
	for i, request := range steps {
		progress.show("Checking the pools, step %d of %d", i+1, len(steps))
		request.ValidateOnly = true
		reply, err := s.ApplyPools(s.ctx, request)
		if err != nil {
			return nil, err
		}
		checked = append(checked, reply.GetPools()...)
		if !slices.ContainsFunc(reply.GetPools(), wasCleaned) {
			request.Exact = true
		}
	}
	return checked, nil
}

func wasCleaned(pool *bootstorev1.Pool) bool { return len(pool.GetChanges()) > 0 }

// storeSteps returns the stored pools. Checked is what checkSteps has returned, if that was called.
func (s *session) storeSteps(
	steps []*bootstorev1.ApplyPoolsRequest, checked []*bootstorev1.Pool,
) ([]*bootstorev1.Pool, error) {
	progress := s.startProgress()
	defer progress.clear()
	var stored []*bootstorev1.Pool
	for i, request := range steps {
		progress.show("Storing the pools, step %d of %d", i+1, len(steps))
		request.ValidateOnly = false
		reply, err := s.ApplyPools(s.ctx, request)
		if err != nil && i > 0 {
			return nil, fmt.Errorf("only the first %d pools are stored; run this again for the rest: %w", len(stored), err)
		}
		if err != nil {
			return nil, err
		}
		stored = append(stored, reply.GetPools()...)
	}
	// The pools that were stored without a second check have their warnings from the first.
	checkedByName := poolsByName(checked)
	for _, pool := range stored {
		if len(pool.GetWarnings()) == 0 {
			pool.Warnings = checkedByName[pool.GetName()].GetWarnings()
		}
	}
	return stored, nil
}

func poolsByName(pools []*bootstorev1.Pool) map[string]*bootstorev1.Pool {
	byName := make(map[string]*bootstorev1.Pool, len(pools))
	for _, pool := range pools {
		byName[pool.GetName()] = pool
	}
	return byName
}
