package storage

import (
	"context"

	"github.com/bootstore/bootstore/internal/names"
	"github.com/bootstore/bootstore/storage/internal/blob"
	"github.com/bootstore/bootstore/storage/internal/records"
	"github.com/bootstore/bootstore/storage/internal/txn"
)

// RevisionReader reads a pool's history. The revision number 0 means the current one.
type RevisionReader interface {
	// List returns up to limit of a pool's revisions with numbers below before, newest first.
	// The pool's candidate is among them.
	List(ctx context.Context, cluster, pool string, before uint32, limit int) ([]Revision, error)
	// PoolAt returns a pool with the given revision in place of its current one.
	PoolAt(ctx context.Context, cluster, pool string, number uint32) (Pool, error)
	// Content is PoolAt with the revision's content.
	Content(ctx context.Context, cluster, pool string, number uint32) (Pool, []byte, error)
}

type revisionReader struct{ *core }

func (rr revisionReader) List(ctx context.Context, cluster, name string, before uint32, limit int) ([]Revision, error) {
	if err := names.CheckCluster(cluster, name); err != nil {
		return nil, err
	}
	// If this fails, the list only lacks the fetches that are not saved yet.
	_ = rr.saveActivity(ctx, cluster, name)
	return txn.Read(ctx, rr.db, cluster, func(r *txn.Reader) ([]Revision, error) {
		pool, _, err := records.LivePool(r, name)
		if err != nil {
			return nil, err
		}
		revisions, err := records.Revisions(r, pool, max(before, 1)-1, limit)
		if err != nil {
			return nil, err
		}
		if pool.Candidate().GetNumber() < before {
			revisions = records.WithCandidate(pool, revisions)
		}
		return revisionsOf(pool, revisions[:min(len(revisions), limit)]), nil
	})
}

func (rr revisionReader) PoolAt(ctx context.Context, cluster, name string, number uint32) (Pool, error) {
	if err := names.CheckCluster(cluster, name); err != nil {
		return Pool{}, err
	}
	return txn.Read(ctx, rr.db, cluster, func(r *txn.Reader) (Pool, error) {
		pool, clusterRecord, err := records.LivePool(r, name)
		if err != nil {
			return Pool{}, err
		}
		pool.Current, err = records.Revision(r, pool, number)
		if err != nil {
			return Pool{}, err
		}
		return rr.poolOf(pool, clusterRecord), nil
	})
}

func (rr revisionReader) Content(ctx context.Context, cluster, name string, number uint32) (Pool, []byte, error) {
	var pool Pool
	data, err := blob.RetryIfCollected(func() (_ []byte, err error) {
		pool, err = rr.PoolAt(ctx, cluster, name, number)
		if err != nil {
			return nil, err
		}
		content, err := rr.blobs.Get(ctx, cluster, pool.Current.Digest)
		return content.Bytes(), blob.MissingIsDamage(err)
	})
	return pool, data, err
}
