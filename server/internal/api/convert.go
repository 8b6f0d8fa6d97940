package api

import (
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	bootstorev1 "github.com/bootstore/bootstore/gen/bootstore/v1"
	"github.com/bootstore/bootstore/internal/autoscaler"
	"github.com/bootstore/bootstore/internal/policy"
	"github.com/bootstore/bootstore/storage"
)

func convertAll[A, B any](items []A, convert func(A) B) []B {
	converted := make([]B, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}

// timeToProto returns nil for the zero time.
func timeToProto(t time.Time) *timestamppb.Timestamp {
	if t.IsZero() {
		return nil
	}
	return timestamppb.New(t)
}

func (s *Service) poolToProto(p storage.Pool) *bootstorev1.Pool {
	if p.Current.Number == 0 {
		return &bootstorev1.Pool{Name: p.Name, Cluster: p.Cluster}
	}
	pool := &bootstorev1.Pool{
		Name:          p.Name,
		Cluster:       p.Cluster,
		Digest:        p.Current.Digest.String(),
		Size:          p.Current.Size,
		Revision:      p.Current.Number,
		Format:        p.Current.Format,
		BootUrl:       s.url(p.Link()),
		UpdateTime:    timeToProto(p.Current.CreateTime),
		Author:        p.Current.Author,
		Note:          p.Current.Note,
		FetchCount:    p.Fetches.Count,
		LastFetchTime: timeToProto(p.Fetches.LastTime),
		Boots:         bootCountsToProto(p.Current.Activity),
		BootOutput:    p.BootOutput,
		Rollout:       rolloutToProto(p.Rollout),

		Autoscaler:                   autoscaler.FromTexts(p.Autoscaler),
		MachineDeploymentAnnotations: autoscaler.Annotations(p.AutoscalerDefaults, p.Autoscaler),
	}
	if p.Source != nil {
		pool.Source = &bootstorev1.Source{
			Worker:     p.Source.Owner,
			Digest:     p.Source.Digest.String(),
			Revision:   p.Source.Revision,
			Generation: p.Source.Generation,
		}
		pool.Delivery = &bootstorev1.Delivery{
			Revision:   p.Delivery.Revision,
			WaitReason: p.Delivery.WaitReason,
			HoldReason: p.Delivery.HoldReason,
		}
	}
	return pool
}

func (s *Service) writtenToProto(written storage.Written) *bootstorev1.Pool {
	pool := s.poolToProto(written.Pool)
	pool.Unchanged = new(written.Unchanged)
	if written.CreatedCluster {
		pool.CreatedCluster = new(true)
	}
	if written.Previous != 0 {
		pool.PreviousRevision = new(written.Previous)
	}
	return pool
}

func revisionToProto(r storage.Revision) *bootstorev1.Revision {
	return &bootstorev1.Revision{
		Revision:   r.Number,
		Digest:     r.Digest.String(),
		Size:       r.Size,
		Format:     r.Format,
		CreateTime: timeToProto(r.CreateTime),
		Author:     r.Author,
		Note:       r.Note,
		RollbackOf: r.RollbackOf,
		Candidate:  r.IsCandidate,

		Boots:         bootCountsToProto(r.Activity),
		FetchCount:    r.Activity.Fetches.Count,
		LastFetchTime: timeToProto(r.Activity.Fetches.LastTime),
	}
}

func clusterToProto(c storage.Cluster) *bootstorev1.Cluster {
	return &bootstorev1.Cluster{
		Name:               c.Name,
		Region:             c.Settings.Region,
		ShootUid:           c.OwnerUID,
		ReleaseTime:        timeToProto(c.ReleaseTime),
		DisableBootReports: c.Settings.Reporting.Off,
		BootOutput:         c.Settings.Reporting.Output,
		PoolCount:          c.PoolCount,
		CreateTime:         timeToProto(c.CreateTime),
		AutoscalerDefaults: autoscaler.FromTexts(c.Settings.Autoscaler),
		Tolerations: convertAll(c.Settings.Tolerations, func(t policy.Toleration) *bootstorev1.Toleration {
			return &bootstorev1.Toleration{Key: t.Key, Value: t.Value}
		}),
	}
}

func tokenToProto(t storage.Token) *bootstorev1.Token {
	return &bootstorev1.Token{
		Name:       t.Name,
		Cluster:    t.Cluster,
		Role:       bootstorev1.Role(t.Role),
		ExpireTime: timeToProto(t.ExpireTime),
		CreateTime: timeToProto(t.CreateTime),
	}
}

// poolRequest is a request that changes one pool.
type poolRequest interface {
	GetCluster() string
	GetPool() string
}

func targetOf(req poolRequest, expectedRevision *uint32) storage.Target {
	return storage.Target{Cluster: req.GetCluster(), Pool: req.GetPool(), Expected: expectedRevision}
}
