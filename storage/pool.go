package storage

import (
	"context"
	"time"

	recordv1 "github.com/bootstore/bootstore/gen/bootstore/record/v1"
	"github.com/bootstore/bootstore/internal/bootlink"
	"github.com/bootstore/bootstore/internal/digest"
	"github.com/bootstore/bootstore/internal/names"
	"github.com/bootstore/bootstore/storage/internal/records"
	"github.com/bootstore/bootstore/storage/internal/schema"
	"github.com/bootstore/bootstore/storage/internal/txn"
)

// Pool is a name with a history of content.
type Pool struct {
	Cluster, Name string
	// Current is the current revision. Its number is 0 if the pool is deleted.
	Current Revision
	// Autoscaler holds the pool's autoscaler options by name, and AutoscalerDefaults those of its cluster.
	Autoscaler, AutoscalerDefaults map[string]string
	// Source is nil unless the pool has an owner. Delivery is what that owner has reported.
	Source   *Source
	Delivery Delivery
	Fetches  Fetches
	// Rollout is the latest one, or nil.
	Rollout *Rollout
	// BootOutput is the pool's own setting, if it has one, and Reporting what follows from it and the cluster's.
	BootOutput *bool
	Reporting  Reporting
	// Followers are the kinds of following stub that were handed out.
	Followers []string

	// pinnedEpoch is later than linkEpoch if the links to the current content were revoked on their own.
	linkEpoch, pinnedEpoch int64
}

// Revision is one version of a pool's content.
type Revision struct {
	Number     uint32
	Digest     digest.Digest
	Size       uint32
	Format     string
	CreateTime time.Time
	Author     string
	// Note is what the author said about it.
	Note string
	// RollbackOf is the revision that a rollback copied, or 0.
	RollbackOf uint32
	// Activity is what machines have done with it.
	Activity Activity
	// IsCandidate says that it is or was on trial, and has not become current.
	IsCandidate bool
}

// Source is the content that a pool's owner supplies. An owner is an object outside
// the store, such as one that a controller watches. Users can still write the pool.
type Source struct {
	// Owner is the owner's name.
	Owner  string
	Digest digest.Digest
	// Revision is the pool's first revision since this content arrived.
	Revision uint32
	// Generation is the owner's generation when it last changed the content or the options.
	Generation int64
}

// Delivery says how far a pool has got on its way to machines.
type Delivery struct {
	Revision uint32
	// WaitReason says why that is not the current revision.
	WaitReason string
	// HoldReason says why nothing at all can be delivered for now.
	HoldReason string
}

// Target names the pool that an operation changes.
type Target struct {
	Cluster, Pool string
	// Expected, if set, is the revision that the pool must be at.
	Expected *uint32
}

// Link returns the boot link that is pinned to the pool's current content.
func (p Pool) Link() bootlink.Link {
	return bootlink.Link{Cluster: p.Cluster, Pool: p.Name, Epoch: p.pinnedEpoch, Digest: p.Current.Digest}
}

// FollowingLink returns the boot link that follows the pool. It is the same whichever revision is current.
func (p Pool) FollowingLink() bootlink.Link {
	return bootlink.Link{Cluster: p.Cluster, Pool: p.Name, Epoch: p.linkEpoch, Follow: true}
}

// CheckPoolCount refuses more pools than a cluster may have.
func CheckPoolCount(count int) error { return records.CheckPoolCount(count) }

func (c *core) poolOf(record records.Pool, cluster *recordv1.Cluster) Pool {
	pool := Pool{
		Cluster:            record.Cluster,
		Name:               record.Name,
		Current:            revisionOf(record.GetCurrent()),
		Autoscaler:         record.GetAutoscaler(),
		AutoscalerDefaults: cluster.GetSettings().GetAutoscaler(),
		Delivery:           deliveryOf(record.GetDelivery()),
		Fetches:            c.activity.fetchesOf(record),
		Rollout:            rolloutOf(record.GetRollout()),
		BootOutput:         record.BootOutput,
		Reporting:          reportingOf(record.Pool, cluster.GetSettings()),
		Followers:          record.GetFollowers(),
		linkEpoch:          records.LinkEpoch(record.GetLinks()),
		pinnedEpoch:        records.PinnedEpoch(record.GetLinks(), record.Digest()),
	}
	if record.HasRunningRollout() {
		c.runningRollouts.add(poolID{record.Cluster, record.Name})
	}
	if source := record.GetSource(); source != nil {
		pool.Source = &Source{
			Owner:      source.GetOwner(),
			Digest:     digest.FromBytes(source.GetDigest()),
			Revision:   source.GetRevision(),
			Generation: source.GetGeneration(),
		}
	}
	return pool
}

func deliveryOf(record *recordv1.Delivery) Delivery {
	return Delivery{Revision: record.GetRevision(), WaitReason: record.GetWaitReason(), HoldReason: record.GetHoldReason()}
}

func (c *core) poolsOf(found []records.Pool, cluster *recordv1.Cluster) []Pool {
	pools := make([]Pool, len(found))
	for i, record := range found {
		pools[i] = c.poolOf(record, cluster)
	}
	return pools
}

func revisionOf(record *recordv1.Revision) Revision {
	return Revision{
		Number:     record.GetNumber(),
		Digest:     digest.FromBytes(record.GetDigest()),
		Size:       record.GetSize(),
		Format:     record.GetFormat(),
		CreateTime: timeOf(record.GetTime()),
		Author:     record.GetAuthor(),
		Note:       record.GetNote(),
		RollbackOf: record.GetRollbackOf(),
		Activity:   activityOf(record.GetActivity()),
	}
}

func revisionsOf(pool records.Pool, found []*recordv1.Revision) []Revision {
	revisions := make([]Revision, len(found))
	for i, record := range found {
		revisions[i] = revisionOf(record)
		revisions[i].IsCandidate = record == pool.Candidate()
	}
	return revisions
}

// updatePool runs an operation on one pool, which must exist and be at the expected revision.
func updatePool[T any](
	ctx context.Context, db *txn.DB, target Target, options txn.Options, update func(*txn.Tx, records.Pool) (T, error),
) (T, error) {
	var zero T
	if err := names.CheckCluster(target.Cluster, target.Pool); err != nil {
		return zero, err
	}
	options.Prefetch = append(options.Prefetch, schema.PoolKey(target.Pool))
	return txn.Update(ctx, db, target.Cluster, options, func(tx *txn.Tx) (T, error) {
		pool, _, err := records.LivePool(tx.Reader, target.Pool)
		if err != nil {
			return zero, err
		}
		if err := pool.CheckRevision(target.Expected); err != nil {
			return zero, err
		}
		return update(tx, pool)
	})
}
