package client

import (
	"context"

	"google.golang.org/protobuf/proto"

	bootstorev1 "github.com/bootstore/bootstore/gen/bootstore/v1"
)

// WaitForRollout returns the rollout of a candidate revision once that is promoted or withdrawn. A withdrawal is
// no error: look at the state. It waits through any outage, until ctx ends. If progress is not nil, it gets the
// running rollout at first and after each change.
func (c *Client) WaitForRollout(
	ctx context.Context, cluster, pool string, candidate uint32, progress func(*bootstorev1.Rollout),
) (*bootstorev1.Rollout, error) {
	var latest *bootstorev1.Rollout
	err := poll(ctx, func() (bool, error) {
		rollout, err := c.rolloutOf(ctx, cluster, pool, candidate)
		if err != nil {
			return false, err
		}
		isRunning := rollout.GetState() == bootstorev1.RolloutState_ROLLOUT_STATE_RUNNING
		if isRunning && progress != nil && !proto.Equal(rollout, latest) {
			progress(rollout)
		}
		latest = rollout
		return !isRunning, nil
	})
	if err != nil {
		return nil, err
	}
	return latest, nil
}

func (c *Client) rolloutOf(ctx context.Context, cluster, name string, candidate uint32) (*bootstorev1.Rollout, error) {
	pool, err := c.GetPool(ctx, &bootstorev1.GetPoolRequest{Cluster: cluster, Pool: name})
	if err != nil {
		return nil, err
	}
	if rollout := pool.GetRollout(); rollout != nil && rollout.GetRevision() == candidate {
		return rollout, nil
	}
	// A pool shows only its latest rollout. An earlier candidate is in its history if it was promoted.
	revisions, err := c.Revisions(ctx, cluster, name)
	if err != nil {
		return nil, err
	}
	rollout := &bootstorev1.Rollout{
		State:    bootstorev1.RolloutState_ROLLOUT_STATE_ABORTED,
		Revision: candidate,
		Reason:   "the pool has had another rollout or a restore since",
	}
	for _, revision := range revisions {
		if revision.GetRevision() == candidate && !revision.GetCandidate() {
			rollout.State = bootstorev1.RolloutState_ROLLOUT_STATE_PROMOTED
		}
	}
	return rollout, nil
}
