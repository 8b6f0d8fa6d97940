package api

import (
	"context"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	bootstorev1 "github.com/bootstore/bootstore/gen/bootstore/v1"
	"github.com/bootstore/bootstore/internal/errdefs"
)

// GetBootLink implements the RPC.
func (s *Service) GetBootLink(ctx context.Context, req *bootstorev1.GetBootLinkRequest) (*bootstorev1.BootLink, error) {
	if req.GetFollow() && req.GetRevision() != 0 {
		return nil, errdefs.Invalid.Errorf("a link either follows the pool or is pinned to a revision, not both")
	}
	pool, err := s.Store.Revisions.PoolAt(ctx, req.GetCluster(), req.GetPool(), req.GetRevision())
	if err != nil {
		return nil, err
	}
	link := pool.Link()
	link.Follow = req.GetFollow()
	link.Expiry, err = expiryFromProto(req.GetExpireTime())
	if err != nil {
		return nil, err
	}
	url := s.url(link)
	reply := &bootstorev1.BootLink{Url: url, NocloudArgument: link.NoCloudArgument(url)}
	if !link.Follow {
		reply.Digest = link.Digest.String()
	}
	if link.Expiry != 0 {
		reply.ExpireTime = &timestamppb.Timestamp{Seconds: link.Expiry}
	}
	return reply, nil
}

// expiryFromProto returns a link's end in Unix seconds, or 0 for none.
func expiryFromProto(end *timestamppb.Timestamp) (int64, error) {
	if end != nil && (!end.IsValid() || end.GetSeconds() <= time.Now().Unix()) {
		return 0, errdefs.Invalid.Errorf("the expiry is not a time in the future")
	}
	return end.GetSeconds(), nil
}

// RevokeLinks implements the RPC.
func (s *Service) RevokeLinks(ctx context.Context, req *bootstorev1.RevokeLinksRequest) (*bootstorev1.Pool, error) {
	pool, err := s.Store.Links.Revoke(ctx, req.GetCluster(), req.GetPool(), req.GetOverlap().AsDuration())
	if err != nil {
		return nil, err
	}
	return s.poolToProto(pool), nil
}
