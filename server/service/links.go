package service

import (
	"context"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	bootstorev1 "github.com/bootstore/bootstore/gen/bootstore/v1"
	"github.com/bootstore/bootstore/storage/fault"
)

// GetBootLink implements the RPC.
func (s *Service) GetBootLink(ctx context.Context, req *bootstorev1.GetBootLinkRequest) (*bootstorev1.BootLink, error) {
	if req.GetFollow() && req.GetRevision() != 0 {
		return nil, fault.Invalid.Errorf("a link either follows the pool or is pinned to a revision, not both")
	}
	p, err := s.Store.PoolAt(ctx, req.GetCluster(), req.GetPool(), req.GetRevision())
	if err != nil {
		return nil, err
	}
	l, reply := p.Link(), &bootstorev1.BootLink{}
	if l.Follow = req.GetFollow(); !l.Follow {
		reply.Digest = l.Digest.String()
	}
	if expiry := req.GetExpireTime(); expiry != nil {
		if l.Expiry = expiry.GetSeconds(); !expiry.IsValid() || l.Expiry <= time.Now().Unix() {
			return nil, fault.Invalid.Errorf("the expiry is not a time in the future")
		}
		reply.ExpireTime = &timestamppb.Timestamp{Seconds: l.Expiry}
	}
	reply.Url = s.url(l)
	return reply, nil
}

// RevokeLinks implements the RPC.
func (s *Service) RevokeLinks(ctx context.Context, req *bootstorev1.RevokeLinksRequest) (*bootstorev1.Pool, error) {
	p, err := s.Store.Revoke(ctx, req.GetCluster(), req.GetPool(), req.GetOverlap().AsDuration())
	return s.pool(p), err
}
