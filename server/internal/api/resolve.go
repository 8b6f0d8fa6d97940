package api

import (
	"context"
	"errors"
	"sync/atomic"

	bootstorev1 "github.com/bootstore/bootstore/gen/bootstore/v1"
	"github.com/bootstore/bootstore/internal/errdefs"
	"github.com/bootstore/bootstore/internal/limits"
	"github.com/bootstore/bootstore/internal/stub"
	"github.com/bootstore/bootstore/server/internal/admission"
	"github.com/bootstore/bootstore/storage"
)

var errReplyTooLarge = errdefs.TooLarge.Errorf(
	"these pools are past the limit of %d MiB a reply: ask for fewer at once", limits.Message>>20)

// ResolvePools implements the RPC.
func (s *Service) ResolvePools(
	ctx context.Context, req *bootstorev1.ResolvePoolsRequest,
) (*bootstorev1.ResolvePoolsResponse, error) {
	wantsContent := req.GetIncludeUserData() || req.GetIncludeStub()
	if wantsContent {
		callOf(ctx).lease.Expect(admission.Everything) // The size of the content shows only once the pools are read.
	}
	// The guard has charged for the pools that the request names.
	if len(req.GetNames()) == 0 {
		if err := s.reserveAllPools(ctx, req.GetCluster()); err != nil {
			return nil, err
		}
	}
	reply := &bootstorev1.ResolvePoolsResponse{}
	err := s.Store.Pools.Resolve(ctx, req.GetCluster(), req.GetNames(), func(pools []storage.Pool) error {
		reply.Pools = convertAll(pools, s.poolToProto)
		if !wantsContent {
			return nil
		}
		return s.attachContent(ctx, req, pools, reply.GetPools())
	})
	if err != nil {
		return nil, err
	}
	return reply, nil
}

// attachContent gives each pool of a reply the userData or the stub that the request asks for.
func (s *Service) attachContent(
	ctx context.Context, req *bootstorev1.ResolvePoolsRequest, pools []storage.Pool, replies []*bootstorev1.Pool,
) error {
	if req.GetIncludeUserData() && contentSize(pools) > limits.Message {
		return errReplyTooLarge
	}
	if err := reserveContent(ctx, req, pools); err != nil {
		return err
	}
	// The sizes of stubs, and which pools need a copy in place of one, show only on the way.
	var attachedBytes atomic.Int64
	return s.Store.Pools.EachContent(ctx, pools, func(i int, data []byte) error {
		reply := replies[i]
		if req.GetIncludeStub() {
			if err := s.attachStub(ctx, pools[i], data, reply); err != nil {
				return err
			}
		}
		if req.GetIncludeUserData() || req.GetIncludeUserDataIfNoStub() && reply.NoStubReason != nil {
			reply.UserData = data
		}
		total := attachedBytes.Add(int64(len(reply.GetStub()) + len(reply.GetUserData())))
		if total > limits.Message {
			return errReplyTooLarge
		}
		return nil
	})
}

// attachStub gives the reply a pool's stub, or the reason why its payload can have none. Any other failure is an
// error: callers take a reason as final, and deliver a full copy.
func (s *Service) attachStub(ctx context.Context, pool storage.Pool, payload []byte, reply *bootstorev1.Pool) error {
	text, err := s.makeStub(ctx, stub.Target{}, s.stubSource(pool, pool.Link()), payload)
	if errors.Is(err, errdefs.NoStub) {
		reply.NoStubReason = new(err.Error())
		return nil
	}
	reply.Stub = text
	return err
}

// reserveContent charges a call for the content of pools. That also covers their stubs, which at worst repeat it.
func reserveContent(ctx context.Context, req *bootstorev1.ResolvePoolsRequest, pools []storage.Pool) error {
	lease := callOf(ctx).lease
	cost := admission.ContentCost(int64(min(contentSize(pools), limits.Message)))
	if req.GetIncludeStub() {
		cost += int64(len(pools)) * admission.ItemCost
		lease.Expect(cost + admission.MaxParseCost)
	} else {
		lease.Expect(cost)
	}
	return lease.Add(ctx, cost)
}

func contentSize(pools []storage.Pool) int {
	size := 0
	for _, pool := range pools {
		size += int(pool.Current.Size)
	}
	return size
}
