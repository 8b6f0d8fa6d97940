package api

import (
	"context"
	"math"
	"strconv"

	bootstorev1 "github.com/bootstore/bootstore/gen/bootstore/v1"
	"github.com/bootstore/bootstore/server/internal/admission"
	"github.com/bootstore/bootstore/storage"
)

// ListRevisions implements the RPC.
func (s *Service) ListRevisions(
	ctx context.Context, req *bootstorev1.ListRevisionsRequest,
) (*bootstorev1.ListRevisionsResponse, error) {
	scope := "revisions " + req.GetCluster() + "/" + req.GetPool()
	numberOf := func(r storage.Revision) string { return strconv.FormatUint(uint64(r.Number), 10) }
	revisions, next, err := paginate(ctx, req, scope, numberOf, func(after string, limit int) ([]storage.Revision, error) {
		before, err := strconv.ParseUint(after, 10, 32)
		if err != nil { // the first page
			before = math.MaxUint32
		}
		return s.Store.Revisions.List(ctx, req.GetCluster(), req.GetPool(), uint32(before), limit)
	})
	if err != nil {
		return nil, err
	}
	return &bootstorev1.ListRevisionsResponse{Revisions: convertAll(revisions, revisionToProto), NextPageToken: next}, nil
}

// RollbackPool implements the RPC.
func (s *Service) RollbackPool(ctx context.Context, req *bootstorev1.RollbackPoolRequest) (*bootstorev1.Pool, error) {
	target := targetOf(req, req.ExpectedRevision)
	author := callerOf(ctx).Name
	written, err := s.Store.History.Rollback(ctx, target, req.GetRevision(), req.GetForce(), author, req.GetNote())
	if err != nil {
		return nil, explainOwnerError(err)
	}
	return s.writtenToProto(written), nil
}

// PrunePool implements the RPC.
func (s *Service) PrunePool(ctx context.Context, req *bootstorev1.PrunePoolRequest) (*bootstorev1.PrunePoolResponse, error) {
	// The reply lists what is pruned, which may be every revision.
	pool, err := s.Store.Pools.Get(ctx, req.GetCluster(), req.GetPool())
	if err != nil {
		return nil, err
	}
	cost := min(int64(pool.Current.Number)*smallItemCost, admission.MaintenanceCost)
	if err := callOf(ctx).lease.Add(ctx, cost); err != nil {
		return nil, err
	}
	pruned, err := s.Store.History.Prune(ctx, targetOf(req, req.ExpectedRevision), req.GetKeep(), req.GetValidateOnly())
	if err != nil {
		return nil, err
	}
	return &bootstorev1.PrunePoolResponse{
		Pruned:       convertAll(pruned.Revisions, revisionToProto),
		GraceEndTime: timeToProto(pruned.GraceEnd),
		Revision:     pruned.Current,
	}, nil
}
