package api

import (
	"context"

	bootstorev1 "github.com/bootstore/bootstore/gen/bootstore/v1"
	"github.com/bootstore/bootstore/internal/bootlink"
	"github.com/bootstore/bootstore/internal/limits"
	"github.com/bootstore/bootstore/internal/stub"
	"github.com/bootstore/bootstore/internal/userdata"
	"github.com/bootstore/bootstore/server/internal/admission"
)

// GetStub implements the RPC.
func (s *Service) GetStub(ctx context.Context, req *bootstorev1.GetStubRequest) (*bootstorev1.Stub, error) {
	target := stub.Target{Cloud: req.GetCloud(), Client: userdata.Client(req.GetClient())}
	if err := target.Validate(); err != nil {
		return nil, err
	}
	callOf(ctx).lease.Expect(admission.ContentCost(limits.Payload) + admission.MaxParseCost)
	pool, payload, err := s.Store.Revisions.Content(ctx, req.GetCluster(), req.GetPool(), req.GetRevision())
	if err != nil {
		return nil, err
	}
	link := pool.Link()
	link.Expiry, err = expiryFromProto(req.GetExpireTime())
	if err != nil {
		return nil, err
	}
	text, err := s.makeStub(ctx, target, link, payload)
	if err != nil {
		return nil, err
	}
	return &bootstorev1.Stub{Stub: text, Digest: link.Digest.String(), Revision: pool.Current.Number}, nil
}

func (s *Service) makeStub(ctx context.Context, target stub.Target, link bootlink.Link, payload []byte) ([]byte, error) {
	return withRoomToParse(ctx, payload, func() ([]byte, error) {
		return stub.MakeFor(target, payload, stub.Source{URL: s.url(link), CA: s.BootCA()})
	})
}
