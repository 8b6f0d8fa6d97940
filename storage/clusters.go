package storage

import (
	"context"
	"errors"
	"time"

	recordv1 "github.com/bootstore/bootstore/gen/bootstore/record/v1"
	"github.com/bootstore/bootstore/internal/errdefs"
	"github.com/bootstore/bootstore/internal/names"
	"github.com/bootstore/bootstore/storage/internal/gc"
	"github.com/bootstore/bootstore/storage/internal/records"
	"github.com/bootstore/bootstore/storage/internal/txn"
)

// Cluster is a tenant: the scope of access, deduplication and atomic writes.
type Cluster struct {
	Name       string
	Settings   Settings
	PoolCount  uint32
	CreateTime time.Time
	// OwnerUID is as in Origin.
	OwnerUID string
	// ReleaseTime is set by Clusters.ReleaseLater.
	ReleaseTime time.Time
}

// Clusters reads and writes clusters.
type Clusters interface {
	// Get returns a cluster, or errdefs.NotFound.
	Get(ctx context.Context, name string) (Cluster, error)
	// List returns, in order, up to limit clusters whose names sort after the given one.
	List(ctx context.Context, after string, limit int) ([]Cluster, error)
	// Put creates a cluster or replaces its settings. An empty region keeps the current one.
	Put(ctx context.Context, name string, settings Settings) (Cluster, error)
	// Delete deletes a cluster and revokes its tokens. If it has pools, force must be set, and they end as with
	// PoolWriter.Delete. The cluster is gone for readers at once, and its name is free when Delete returns.
	// After a failure, calling it again or the next collection finishes the work.
	Delete(ctx context.Context, name string, force bool) error
	// Release is Delete for only the pools that have an owner. If others remain, so does the cluster,
	// without its settings and tokens. It does nothing unless the cluster has this OwnerUID.
	Release(ctx context.Context, name, ownerUID string) error
	// ReleaseLater has the first collection after the grace period release the cluster, with no further grace.
	// A write by an owner calls that off. It does nothing unless the cluster has this OwnerUID, which may be "".
	ReleaseLater(ctx context.Context, name, ownerUID string) error
}

type clusters struct {
	*core
	collector *gc.Collector
}

func clusterOf(name string, record *recordv1.Cluster) Cluster {
	return Cluster{
		Name:        name,
		Settings:    settingsOf(record.GetSettings()),
		OwnerUID:    record.GetOwnerUid(),
		ReleaseTime: timeOf(record.GetReleaseTime()),
		PoolCount:   record.GetPools(),
		CreateTime:  timeOf(record.GetCreateTime()),
	}
}

func (c clusters) Get(ctx context.Context, name string) (Cluster, error) {
	if err := names.CheckCluster(name); err != nil {
		return Cluster{}, err
	}
	record, err := records.LiveCluster(c.db.Unpinned(ctx, name))
	if err != nil {
		return Cluster{}, err
	}
	return clusterOf(name, record), nil
}

func (c clusters) List(ctx context.Context, after string, limit int) ([]Cluster, error) {
	spaces, err := c.db.ClusterSpaces(ctx)
	if err != nil {
		return nil, err
	}
	var found []Cluster
	for _, name := range namesAfter(spaces, after) {
		if len(found) == limit {
			break
		}
		cluster, err := c.Get(ctx, name)
		if errors.Is(err, errdefs.NotFound) {
			continue
		}
		if err != nil {
			return nil, err
		}
		found = append(found, cluster)
	}
	return found, nil
}

func (c clusters) Put(ctx context.Context, name string, settings Settings) (Cluster, error) {
	if err := names.CheckCluster(name); err != nil {
		return Cluster{}, err
	}
	return txn.Update(ctx, c.db, name, txn.Options{}, func(tx *txn.Tx) (Cluster, error) {
		if err := records.PutCluster(tx, settings.record(), c.admit); err != nil {
			return Cluster{}, err
		}
		return clusterOf(name, tx.Cluster), nil
	})
}

func (c clusters) Delete(ctx context.Context, name string, force bool) error {
	if err := names.CheckCluster(name); err != nil {
		return err
	}
	return c.collector.DeleteCluster(ctx, name, force)
}

func (c clusters) Release(ctx context.Context, name, ownerUID string) error {
	if err := names.CheckCluster(name); err != nil {
		return err
	}
	return c.collector.ReleaseCluster(ctx, name, ownerUID)
}

func (c clusters) ReleaseLater(ctx context.Context, name, ownerUID string) error {
	if err := names.CheckCluster(name); err != nil {
		return err
	}
	return c.collector.ReleaseClusterLater(ctx, name, ownerUID)
}
