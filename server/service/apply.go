package service

import (
	"context"
	"fmt"

	bootstorev1 "github.com/bootstore/bootstore/gen/bootstore/v1"
	"github.com/bootstore/bootstore/storage"
	"github.com/bootstore/bootstore/storage/digest"
	"github.com/bootstore/bootstore/storage/fault"
	"github.com/bootstore/bootstore/storage/limits"
)

// maxName is Kubernetes' limit on names.
const maxName = 253

// PutUserData implements the RPC.
func (s *Service) PutUserData(ctx context.Context, req *bootstorev1.PutUserDataRequest) (*bootstorev1.Pool, error) {
	reply, err := s.ApplyPools(ctx, &bootstorev1.ApplyPoolsRequest{
		Cluster: req.GetCluster(), Exact: req.GetExact(),
		Pools: []*bootstorev1.PoolWrite{{
			Name: req.GetPool(), ExpectedRevision: req.ExpectedRevision,
			Content: &bootstorev1.PoolWrite_UserData{UserData: req.GetUserData()},
		}},
	})
	if err != nil {
		return nil, err
	}
	return reply.GetPools()[0], nil
}

// ApplyPools implements the RPC.
func (s *Service) ApplyPools(ctx context.Context, req *bootstorev1.ApplyPoolsRequest) (*bootstorev1.ApplyPoolsResponse, error) {
	origin := storage.Origin{Author: callerOf(ctx).Name, Worker: req.GetAdoption().GetWorker(), Region: req.GetAdoption().GetRegion()}
	if req.GetAdoption() != nil && (origin.Worker == "" || max(len(origin.Worker), len(origin.Region)) > maxName) {
		return nil, fault.Invalid.Errorf("an adoption needs a Worker's name, and that and the region have at most %d characters", maxName)
	}
	if err := storage.CheckPoolCount(len(req.GetPools())); err != nil {
		return nil, err
	}
	writes, total := make([]storage.Write, len(req.GetPools())), 0
	for i, w := range req.GetPools() {
		if err := storage.CheckName("pool", w.GetName()); err != nil {
			return nil, err
		}
		data, err := s.contentOf(ctx, req.GetCluster(), w)
		if err != nil {
			return nil, fmt.Errorf("pool %q: %w", w.GetName(), err)
		}
		if total += len(data); total > limits.Message {
			return nil, fault.TooLarge.Errorf("the pools' content is past the limit of %d MiB a request", limits.Message>>20)
		}
		writes[i] = storage.Write{Pool: w.GetName(), Data: data, Expected: w.ExpectedRevision}
	}
	pools, err := s.Store.Apply(ctx, req.GetCluster(), origin, writes, req.GetValidateOnly())
	return &bootstorev1.ApplyPoolsResponse{Pools: convert(pools, s.written)}, err
}

func (s *Service) contentOf(ctx context.Context, cluster string, w *bootstorev1.PoolWrite) ([]byte, error) {
	if w.GetDigest() == "" {
		return w.GetUserData(), storage.CheckContent(w.GetUserData())
	}
	d, err := digest.Parse(w.GetDigest())
	if err != nil {
		return nil, err
	}
	return s.Store.Blob(ctx, cluster, d)
}
