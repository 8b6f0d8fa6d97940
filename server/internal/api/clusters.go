package api

import (
	"context"
	"errors"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/emptypb"

	bootstorev1 "github.com/bootstore/bootstore/gen/bootstore/v1"
	"github.com/bootstore/bootstore/internal/autoscaler"
	"github.com/bootstore/bootstore/internal/errdefs"
	"github.com/bootstore/bootstore/internal/policy"
	"github.com/bootstore/bootstore/storage"
)

// maxSettingsSize keeps the cluster's record small, since every call reads it.
const maxSettingsSize = 4 << 10

// PutCluster implements the RPC.
func (s *Service) PutCluster(ctx context.Context, req *bootstorev1.PutClusterRequest) (*bootstorev1.Cluster, error) {
	if name := req.GetSettings().GetName(); name != "" && name != req.GetCluster() {
		return nil, errdefs.Invalid.Errorf("the name in the settings is not that of the request's cluster")
	}
	settings, err := settingsFromProto(req.GetSettings())
	if err != nil {
		return nil, err
	}
	cluster, err := s.Store.Clusters.Put(ctx, req.GetCluster(), settings)
	if err != nil {
		return nil, err
	}
	return clusterToProto(cluster), nil
}

func settingsFromProto(given *bootstorev1.Cluster) (storage.Settings, error) {
	if size := proto.Size(given); size > maxSettingsSize {
		return storage.Settings{}, errdefs.TooLarge.Errorf("the settings take %d bytes; the limit is %d", size, maxSettingsSize)
	}
	defaults, err := autoscaler.Texts(given.GetAutoscalerDefaults())
	if err != nil {
		return storage.Settings{}, err
	}
	settings := storage.Settings{
		Region:     given.GetRegion(),
		Autoscaler: defaults,
		Reporting:  storage.Reporting{Off: given.GetDisableBootReports(), Output: given.GetBootOutput()},
	}
	for i, t := range given.GetTolerations() {
		if t.GetKey() == "" {
			return storage.Settings{}, errdefs.Invalid.Errorf("tolerations[%d] has no key", i)
		}
		settings.Tolerations = append(settings.Tolerations, policy.Toleration{Key: t.GetKey(), Value: t.GetValue()})
	}
	return settings, nil
}

// GetCluster implements the RPC.
func (s *Service) GetCluster(ctx context.Context, req *bootstorev1.GetClusterRequest) (*bootstorev1.Cluster, error) {
	cluster, err := s.Store.Clusters.Get(ctx, req.GetCluster())
	if err != nil {
		return nil, err
	}
	return clusterToProto(cluster), nil
}

// ListClusters implements the RPC.
func (s *Service) ListClusters(
	ctx context.Context, req *bootstorev1.ListClustersRequest,
) (*bootstorev1.ListClustersResponse, error) {
	nameOf := func(cluster storage.Cluster) string { return cluster.Name }
	clusters, next, err := paginate(ctx, req, "clusters", nameOf, func(after string, limit int) ([]storage.Cluster, error) {
		return s.visibleClusters(ctx, after, limit)
	})
	if err != nil {
		return nil, err
	}
	return &bootstorev1.ListClustersResponse{Clusters: convertAll(clusters, clusterToProto), NextPageToken: next}, nil
}

// visibleClusters lists the clusters that the caller may see.
func (s *Service) visibleClusters(ctx context.Context, after string, limit int) ([]storage.Cluster, error) {
	caller := callerOf(ctx)
	if caller.Has(bootstorev1.Role_ROLE_VIEW, "") {
		return s.Store.Clusters.List(ctx, after, limit)
	}
	if caller.Subject != nil {
		return s.scanForVisibleClusters(ctx, after, limit)
	}
	own := caller.Cluster
	cluster, err := s.Store.Clusters.Get(ctx, own)
	if errors.Is(err, errdefs.NotFound) || own <= after {
		return nil, nil
	}
	return []storage.Cluster{cluster}, err
}

// scanForVisibleClusters reads clusters in order, until it has found limit of them that the caller may see.
func (s *Service) scanForVisibleClusters(ctx context.Context, after string, limit int) ([]storage.Cluster, error) {
	const batchSize = 500
	if err := callOf(ctx).lease.Add(ctx, batchSize*smallItemCost); err != nil {
		return nil, err
	}
	var visible []storage.Cluster
	for len(visible) < limit {
		batch, err := s.Store.Clusters.List(ctx, after, batchSize)
		if err != nil {
			return nil, err
		}
		for _, cluster := range batch {
			if callerOf(ctx).Has(bootstorev1.Role_ROLE_VIEW, cluster.Name) {
				visible = append(visible, cluster)
			}
			after = cluster.Name
		}
		if len(batch) < batchSize {
			break
		}
	}
	return visible[:min(len(visible), limit)], nil
}

// DeleteCluster implements the RPC.
func (s *Service) DeleteCluster(ctx context.Context, req *bootstorev1.DeleteClusterRequest) (*emptypb.Empty, error) {
	return &emptypb.Empty{}, s.Store.Clusters.Delete(ctx, req.GetCluster(), req.GetForce())
}

// ReleaseCluster implements the RPC.
func (s *Service) ReleaseCluster(ctx context.Context, req *bootstorev1.ReleaseClusterRequest) (*emptypb.Empty, error) {
	if req.GetAfterGracePeriod() {
		return &emptypb.Empty{}, s.Store.Clusters.ReleaseLater(ctx, req.GetCluster(), req.GetShootUid())
	}
	if req.GetShootUid() == "" {
		return nil, errdefs.Invalid.Errorf("name the UID of the Shoot that is gone")
	}
	return &emptypb.Empty{}, s.Store.Clusters.Release(ctx, req.GetCluster(), req.GetShootUid())
}

// GetUsage implements the RPC.
func (s *Service) GetUsage(ctx context.Context, req *bootstorev1.GetUsageRequest) (*bootstorev1.Usage, error) {
	usage, err := s.Store.Inspector.Usage(ctx, req.GetCluster())
	if err != nil {
		return nil, err
	}
	return &bootstorev1.Usage{
		LogicalBytes: usage.LogicalBytes,
		StoredBytes:  usage.StoredBytes,
		Pools:        usage.Pools,
		Revisions:    usage.Revisions,
		Blobs:        usage.Blobs,
	}, nil
}
