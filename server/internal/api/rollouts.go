package api

import (
	"context"

	"google.golang.org/protobuf/types/known/durationpb"

	bootstorev1 "github.com/bootstore/bootstore/gen/bootstore/v1"
	"github.com/bootstore/bootstore/internal/errdefs"
	"github.com/bootstore/bootstore/storage"
)

const noFollowersWarning = "only machines with a following stub get a candidate, and this pool has handed out none yet"

// canaryOf returns nil for a write that asks for no canary.
func canaryOf(req *bootstorev1.PutUserDataRequest) (*storage.Canary, error) {
	timeout := req.GetCanaryTimeout()
	switch {
	case req.GetCanary() == 0 && timeout != nil:
		return nil, errdefs.Invalid.Errorf("a canary's timeout needs a number of canaries")
	case req.GetCanary() == 0:
		return nil, nil
	case timeout == nil:
		return &storage.Canary{Machines: req.GetCanary(), Timeout: storage.DefaultCanaryTimeout}, nil
	default:
		return &storage.Canary{Machines: req.GetCanary(), Timeout: timeout.AsDuration()}, nil
	}
}

// PromoteRollout implements the RPC.
func (s *Service) PromoteRollout(ctx context.Context, req *bootstorev1.PromoteRolloutRequest) (*bootstorev1.Pool, error) {
	pool, err := s.Store.Rollouts.Promote(ctx, req.GetCluster(), req.GetPool(), req.GetRevision(), callerOf(ctx).Name)
	if err != nil {
		return nil, err
	}
	return s.poolToProto(pool), nil
}

// AbortRollout implements the RPC.
func (s *Service) AbortRollout(ctx context.Context, req *bootstorev1.AbortRolloutRequest) (*bootstorev1.Pool, error) {
	pool, err := s.Store.Rollouts.Abort(ctx, req.GetCluster(), req.GetPool(), req.GetRevision(), callerOf(ctx).Name)
	if err != nil {
		return nil, err
	}
	return s.poolToProto(pool), nil
}

var rolloutStates = map[storage.RolloutState]bootstorev1.RolloutState{
	storage.Running:  bootstorev1.RolloutState_ROLLOUT_STATE_RUNNING,
	storage.Promoted: bootstorev1.RolloutState_ROLLOUT_STATE_PROMOTED,
	storage.Aborted:  bootstorev1.RolloutState_ROLLOUT_STATE_ABORTED,
}

func rolloutToProto(r *storage.Rollout) *bootstorev1.Rollout {
	if r == nil {
		return nil
	}
	return &bootstorev1.Rollout{
		State:     rolloutStates[r.State],
		Revision:  r.Revision,
		Canary:    r.Machines,
		Started:   r.Started,
		Succeeded: r.Succeeded,
		Timeout:   durationpb.New(r.Timeout),
		Reason:    r.Reason,
	}
}
