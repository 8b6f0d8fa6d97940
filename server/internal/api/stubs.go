package api

import (
	"context"
	"slices"

	bootstorev1 "github.com/bootstore/bootstore/gen/bootstore/v1"
	"github.com/bootstore/bootstore/internal/bootlink"
	"github.com/bootstore/bootstore/internal/limits"
	"github.com/bootstore/bootstore/internal/placeholder"
	"github.com/bootstore/bootstore/internal/stub"
	"github.com/bootstore/bootstore/internal/userdata"
	"github.com/bootstore/bootstore/server/internal/admission"
	"github.com/bootstore/bootstore/storage"
)

// GetStub implements the RPC.
func (s *Service) GetStub(ctx context.Context, req *bootstorev1.GetStubRequest) (*bootstorev1.Stub, error) {
	values, err := placeholder.ParseValues(req.GetSet())
	if err != nil {
		return nil, err
	}
	target := stub.Target{Cloud: req.GetCloud(), Client: userdata.Client(req.GetClient()), Values: values}
	if err := target.Validate(); err != nil {
		return nil, err
	}
	callOf(ctx).lease.Expect(admission.ContentCost(limits.Payload) + admission.MaxParseCost)
	pool, payload, err := s.Store.Revisions.Content(ctx, req.GetCluster(), req.GetPool(), req.GetRevision())
	if err != nil {
		return nil, err
	}
	link, err := linkFor(pool, req)
	if err != nil {
		return nil, err
	}
	source := s.stubSource(pool, link)
	text, err := s.makeStub(ctx, target, source, payload)
	if err != nil {
		return nil, err
	}
	if link.Follow {
		if err := s.addFollower(ctx, pool, target, source, payload); err != nil {
			return nil, err
		}
	}
	return &bootstorev1.Stub{Stub: text, Digest: link.Digest.String(), Revision: pool.Current.Number}, nil
}

func (s *Service) stubSource(pool storage.Pool, link bootlink.Link) stub.Source {
	source := stub.Source{URL: s.url(link), CA: s.BootCA(), Follow: link.Follow, Once: link.Nonce != 0}
	switch {
	case pool.Reporting.Off:
		source.Reports = userdata.NoReports
	case pool.Reporting.Output:
		source.Reports = userdata.ReportOutput
	default:
		source.Reports = userdata.ReportResult
	}
	return source
}

func (s *Service) makeStub(ctx context.Context, target stub.Target, source stub.Source, payload []byte) ([]byte, error) {
	return withParseBudget(ctx, payload, func() ([]byte, error) { return stub.MakeFor(target, payload, source) })
}

// addFollower makes the pool refuse content that a following stub could not boot.
func (s *Service) addFollower(
	ctx context.Context, pool storage.Pool, target stub.Target, source stub.Source, payload []byte,
) error {
	kind, err := withParseBudget(ctx, payload, func() (string, error) { return stub.FollowerKind(target, payload, source) })
	if err != nil || slices.Contains(pool.Followers, kind) {
		return err
	}
	// If the pool has changed since it was read, nothing has checked its new content against this stub.
	unchanged := storage.Target{Cluster: pool.Cluster, Pool: pool.Name, Expected: &pool.Current.Number}
	return s.Store.PoolWriter.AddFollower(ctx, unchanged, kind)
}
