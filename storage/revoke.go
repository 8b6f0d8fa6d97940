package storage

import (
	"context"
	"time"

	recordv1 "github.com/bootstore/bootstore/gen/bootstore/record/v1"
	"github.com/bootstore/bootstore/internal/digest"
	"github.com/bootstore/bootstore/internal/errdefs"
	"github.com/bootstore/bootstore/internal/names"
	"github.com/bootstore/bootstore/storage/internal/records"
	"github.com/bootstore/bootstore/storage/internal/txn"
)

// maxRevocations keeps a pool's record small. It applies to overlaps, and to the revocations of single revisions.
const maxRevocations = 100

func (l *links) Revoke(ctx context.Context, cluster, name string, overlap time.Duration) (Pool, error) {
	return l.revoke(ctx, cluster, name, overlap, func(tx *txn.Tx, pool records.Pool) error {
		pool.Links = records.RevokeLinks(pool.GetLinks(), tx.Now, tx.Now+overlap.Milliseconds())
		if len(pool.GetLinks().GetOverlaps()) > maxRevocations {
			return errdefs.Refused.Errorf(
				"pool %q has %d revocations whose overlap has not ended: revoke without an overlap", name, maxRevocations)
		}
		if overlap == 0 {
			pool.Followers = nil
		}
		return nil
	})
}

func (l *links) RevokeRevision(ctx context.Context, cluster, name string, number uint32, overlap time.Duration) (Pool, error) {
	return l.revoke(ctx, cluster, name, overlap, func(tx *txn.Tx, pool records.Pool) error {
		if !pool.IsLive() {
			return pool.NotFound()
		}
		revision, err := records.Revision(tx.Reader, pool, number)
		if err != nil {
			return err
		}
		content := digest.FromBytes(revision.GetDigest())
		pool.Links = records.RevokeContent(pool.GetLinks(), content, tx.Now, tx.Now+overlap.Milliseconds())
		if len(pool.GetLinks().GetContents()) > maxRevocations {
			return errdefs.Refused.Errorf(
				"pool %q has %d revocations of single revisions: revoke all its links, without an overlap", name, maxRevocations)
		}
		return nil
	})
}

// revoke saves what change does to a pool's record, which may be a tombstone or empty.
func (l *links) revoke(
	ctx context.Context, cluster, name string, overlap time.Duration, change func(*txn.Tx, records.Pool) error,
) (Pool, error) {
	if err := names.CheckCluster(cluster, name); err != nil {
		return Pool{}, err
	}
	if overlap < 0 {
		return Pool{}, errdefs.Invalid.Errorf("the overlap is negative")
	}
	// A full store must not keep a leaked link alive.
	options := txn.Options{Prefetch: records.PoolKeys(name), AllowWhenFull: true, Priority: txn.Urgent}
	return txn.Update(ctx, l.db, cluster, options, func(tx *txn.Tx) (Pool, error) {
		pool, err := records.LoadPool(tx.Reader, name)
		if err != nil {
			return Pool{}, err
		}
		if err := change(tx, pool); err != nil {
			return Pool{}, err
		}
		records.SavePool(tx, pool, recordv1.Event_KIND_LINKS_REVOKED)
		return l.poolOf(pool, tx.Cluster), nil
	})
}
