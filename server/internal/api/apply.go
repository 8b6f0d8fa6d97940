package api

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"

	bootstorev1 "github.com/bootstore/bootstore/gen/bootstore/v1"
	"github.com/bootstore/bootstore/internal/autoscaler"
	"github.com/bootstore/bootstore/internal/errdefs"
	"github.com/bootstore/bootstore/internal/limits"
	"github.com/bootstore/bootstore/internal/names"
	"github.com/bootstore/bootstore/internal/parallel"
	"github.com/bootstore/bootstore/internal/userdata"
	"github.com/bootstore/bootstore/server/internal/admission"
	"github.com/bootstore/bootstore/storage"
)

// maxKubernetesName is Kubernetes' limit on the length of a name.
const maxKubernetesName = 253

// PutUserData implements the RPC.
func (s *Service) PutUserData(ctx context.Context, req *bootstorev1.PutUserDataRequest) (*bootstorev1.Pool, error) {
	write := &bootstorev1.PoolWrite{
		Name:             req.GetPool(),
		ExpectedRevision: req.ExpectedRevision,
		Content:          &bootstorev1.PoolWrite_UserData{UserData: req.GetUserData()},
	}
	canary, err := canaryOf(req)
	if err != nil {
		return nil, err
	}
	reply, err := s.apply(ctx, canary, &bootstorev1.ApplyPoolsRequest{
		Cluster: req.GetCluster(),
		Exact:   req.GetExact(),
		Force:   req.GetForce(),
		Note:    req.GetNote(),
		Pools:   []*bootstorev1.PoolWrite{write},
	})
	if err != nil {
		return nil, err
	}
	return reply.GetPools()[0], nil
}

// ApplyPools implements the RPC.
func (s *Service) ApplyPools(ctx context.Context, req *bootstorev1.ApplyPoolsRequest) (*bootstorev1.ApplyPoolsResponse, error) {
	return s.apply(ctx, nil, req)
}

// apply makes a request's writes. With a canary, they make candidates.
func (s *Service) apply(
	ctx context.Context, canary *storage.Canary, req *bootstorev1.ApplyPoolsRequest,
) (*bootstorev1.ApplyPoolsResponse, error) {
	origin, err := originOf(ctx, req.GetAdoption())
	if err != nil {
		return nil, err
	}
	origin.Note = req.GetNote()
	writes, contents, err := s.prepareWrites(ctx, req)
	if err != nil {
		return nil, err
	}
	for i := range writes {
		writes[i].Canary = canary
		writes[i].Force = req.GetForce()
	}
	written, err := s.Store.PoolWriter.Apply(ctx, req.GetCluster(), origin, writes, req.GetValidateOnly())
	if err != nil {
		return nil, explainOwnerError(err)
	}
	reply := &bootstorev1.ApplyPoolsResponse{Pools: convertAll(written, s.writtenToProto)}
	for i, pool := range reply.GetPools() {
		pool.Changes = contents[i].Changes
		pool.Warnings = contents[i].Warnings
		if canary != nil && len(written[i].Followers) == 0 {
			pool.Warnings = append(slices.Clip(pool.Warnings), noFollowersWarning)
		}
	}
	return reply, nil
}

// originOf says who makes a write. In an adoption, the Worker becomes the owner of the pools.
func originOf(ctx context.Context, adoption *bootstorev1.Adoption) (storage.Origin, error) {
	origin := storage.Origin{
		Author:     callerOf(ctx).Name,
		Owner:      adoption.GetWorker(),
		OwnerUID:   adoption.GetShootUid(),
		Generation: adoption.GetGeneration(),
		Region:     adoption.GetRegion(),
	}
	longest := max(len(origin.Owner), len(origin.OwnerUID), len(origin.Region))
	if adoption != nil && (origin.Owner == "" || longest > maxKubernetesName) {
		return origin, errdefs.Invalid.Errorf(
			"an adoption needs a Worker's name, and that, the UID and the region have at most %d characters", maxKubernetesName)
	}
	return origin, nil
}

// prepareWrites returns what to store for each pool of a request, and what the checks say of its content.
func (s *Service) prepareWrites(
	ctx context.Context, req *bootstorev1.ApplyPoolsRequest,
) ([]storage.Write, []userdata.Cleaned, error) {
	count := len(req.GetPools())
	if err := storage.CheckPoolCount(count); err != nil {
		return nil, nil, err
	}
	namesBlob := func(write *bootstorev1.PoolWrite) bool { return write.GetDigest() != "" }
	if slices.ContainsFunc(req.GetPools(), namesBlob) {
		// How large the blobs are shows only as they are loaded.
		callOf(ctx).lease.Expect(int64(count) * admission.RequestCost(limits.Payload))
	}
	writes := make([]storage.Write, count)
	contents := make([]userdata.Cleaned, count)
	var checker userdata.Checker
	var totalBytes atomic.Int64
	err := parallel.Each(count, func(i int) (err error) {
		given := req.GetPools()[i]
		if err := names.Check("pool", given.GetName()); err != nil {
			return err
		}
		// A large batch takes a while to check, and its caller may have given up.
		if err := ctx.Err(); err != nil {
			return err
		}
		contents[i], err = s.contentOf(ctx, &checker, req, given)
		if err == nil {
			writes[i], err = writeOf(given, contents[i])
		}
		if err != nil {
			return fmt.Errorf("pool %q: %w", given.GetName(), err)
		}
		if totalBytes.Add(int64(len(writes[i].Data))) > limits.Message {
			return errdefs.TooLarge.Errorf("the pools' content is past the limit of %d MiB a request", limits.Message>>20)
		}
		return nil
	})
	return writes, contents, err
}

func writeOf(given *bootstorev1.PoolWrite, content userdata.Cleaned) (write storage.Write, err error) {
	write = storage.Write{
		Pool:     given.GetName(),
		Data:     content.Data,
		Format:   string(content.Format),
		Expected: given.ExpectedRevision,
	}
	if given.GetAutoscaler() != nil {
		write.Autoscaler, err = autoscaler.Texts(given.GetAutoscaler())
	}
	return write, err
}

// contentOf returns what a write stores. Only uploaded files are cleaned, and refused for their content.
func (s *Service) contentOf(
	ctx context.Context, checker *userdata.Checker, req *bootstorev1.ApplyPoolsRequest, given *bootstorev1.PoolWrite,
) (userdata.Cleaned, error) {
	isAdoption := req.GetAdoption() != nil
	if isAdoption && given.GetContent() == nil {
		return userdata.Cleaned{}, nil
	}
	data := given.GetUserData()
	isStoredBlob := given.GetDigest() != ""
	if isStoredBlob {
		blob, err := s.GetBlob(ctx, &bootstorev1.GetBlobRequest{Cluster: req.GetCluster(), Digest: given.GetDigest()})
		if err != nil {
			return userdata.Cleaned{}, err
		}
		data = blob.GetData()
		// The store has charged for reading a large blob. This is for writing it, and for holding many small ones.
		if err := callOf(ctx).lease.Add(ctx, int64(len(data))); err != nil {
			return userdata.Cleaned{}, err
		}
	}
	if err := storage.CheckContent(data); err != nil {
		return userdata.Cleaned{}, err
	}
	if !isAdoption && (req.GetExact() || isStoredBlob) {
		return userdata.Cleaned{Data: data, Format: userdata.Detect(data)}, nil
	}
	return checkContent(ctx, checker, data, isAdoption)
}

// checkContent checks a payload within the call's lease. What Gardener wrote stays as it is, whatever the findings.
func checkContent(ctx context.Context, checker *userdata.Checker, data []byte, isAdoption bool) (userdata.Cleaned, error) {
	budget := parseBudget{ctx: ctx}
	defer budget.unlock()
	var content userdata.Cleaned
	var err error
	if isAdoption {
		content = userdata.Cleaned{Data: data, Format: userdata.Detect(data)}
		content.Warnings, err = checker.Findings(data, budget.reserveStep)
	} else {
		content, err = checker.Clean(data, budget.reserveStep)
	}
	if err != nil {
		return content, err
	}
	size := 0
	for _, warning := range content.Warnings {
		size += len(warning)
	}
	return content, callOf(ctx).lease.Add(ctx, admission.ContentCost(int64(size)))
}
