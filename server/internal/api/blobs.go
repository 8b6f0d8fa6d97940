package api

import (
	"context"

	bootstorev1 "github.com/bootstore/bootstore/gen/bootstore/v1"
	"github.com/bootstore/bootstore/internal/digest"
	"github.com/bootstore/bootstore/internal/errdefs"
)

// PutBlob implements the RPC.
func (s *Service) PutBlob(ctx context.Context, req *bootstorev1.PutBlobRequest) (*bootstorev1.Blob, error) {
	if req.GetDigest() != "" {
		expected, err := digest.Parse(req.GetDigest())
		if err != nil {
			return nil, err
		}
		if actual := digest.Of(req.GetData()); actual != expected {
			return nil, errdefs.Invalid.Errorf("the bytes have the digest %s, not %s", actual, expected)
		}
	}
	d, err := s.Store.Blobs.Put(ctx, req.GetCluster(), req.GetData())
	return &bootstorev1.Blob{Digest: d.String(), Size: uint32(len(req.GetData()))}, err
}

// GetBlob implements the RPC.
func (s *Service) GetBlob(ctx context.Context, req *bootstorev1.GetBlobRequest) (*bootstorev1.Blob, error) {
	d, err := digest.Parse(req.GetDigest())
	if err != nil {
		return nil, err
	}
	content, err := s.Store.Blobs.Get(ctx, req.GetCluster(), d)
	if err != nil {
		return nil, err
	}
	return &bootstorev1.Blob{Digest: req.GetDigest(), Size: uint32(content.Len()), Data: callOf(ctx).expand(content)}, nil
}

// Collect implements the RPC.
func (s *Service) Collect(ctx context.Context, req *bootstorev1.CollectRequest) (*bootstorev1.CollectResponse, error) {
	removed, err := s.Store.Collector.Collect(ctx, req.GetCluster(), req.GetSkipGrace())
	return &bootstorev1.CollectResponse{RemovedBlobs: uint32(removed)}, err
}
