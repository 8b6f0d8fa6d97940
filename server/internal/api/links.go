package api

import (
	"context"
	"math/rand/v2"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	bootstorev1 "github.com/bootstore/bootstore/gen/bootstore/v1"
	"github.com/bootstore/bootstore/internal/bootlink"
	"github.com/bootstore/bootstore/internal/errdefs"
	"github.com/bootstore/bootstore/storage"
)

// GetBootLink implements the RPC.
func (s *Service) GetBootLink(ctx context.Context, req *bootstorev1.GetBootLinkRequest) (*bootstorev1.BootLink, error) {
	pool, err := s.Store.Revisions.PoolAt(ctx, req.GetCluster(), req.GetPool(), req.GetRevision())
	if err != nil {
		return nil, err
	}
	link, err := linkFor(pool, req)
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

// linkRequest is a request for a link, or for a stub that holds one.
type linkRequest interface {
	GetRevision() uint32
	GetFollow() bool
	GetExpireTime() *timestamppb.Timestamp
	GetMachine() string
	GetOnce() bool
}

// linkFor returns the link that a request asks for. The pool must be at the request's revision.
func linkFor(pool storage.Pool, req linkRequest) (bootlink.Link, error) {
	if req.GetFollow() && req.GetRevision() != 0 {
		return bootlink.Link{}, errdefs.Invalid.Errorf("a link either follows the pool or is pinned to a revision, not both")
	}
	if req.GetOnce() && req.GetMachine() == "" {
		return bootlink.Link{}, errdefs.Invalid.Errorf("a one-time link is for one machine: name it")
	}
	if err := bootlink.CheckMachine(req.GetMachine()); err != nil {
		return bootlink.Link{}, err
	}
	expiry, err := expiryFromProto(req.GetExpireTime())
	if err != nil {
		return bootlink.Link{}, err
	}
	link := pool.Link()
	if req.GetFollow() {
		link = pool.FollowingLink()
	}
	link.Expiry = expiry
	link.Machine = req.GetMachine()
	if req.GetOnce() {
		link.Nonce = rand.Uint64() | 1 // It only tells links apart. The signature is the secret.
	}
	return link, nil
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
	var pool storage.Pool
	var err error
	if req.GetRevision() == 0 {
		pool, err = s.Store.Links.Revoke(ctx, req.GetCluster(), req.GetPool(), req.GetOverlap().AsDuration())
	} else {
		pool, err = s.Store.Links.RevokeRevision(ctx, req.GetCluster(), req.GetPool(), req.GetRevision(), req.GetOverlap().AsDuration())
	}
	if err != nil {
		return nil, err
	}
	return s.poolToProto(pool), nil
}
