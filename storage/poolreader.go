package storage

import (
	"context"
	"errors"

	"github.com/bootstore/bootstore/internal/digest"
	"github.com/bootstore/bootstore/internal/limits"
	"github.com/bootstore/bootstore/internal/names"
	"github.com/bootstore/bootstore/storage/internal/blob"
	"github.com/bootstore/bootstore/storage/internal/cache"
	"github.com/bootstore/bootstore/storage/internal/records"
	"github.com/bootstore/bootstore/storage/internal/txn"
)

// maxIndexedNames bounds the pool names that a replica keeps for paging.
const maxIndexedNames = 50_000

// PoolReader reads the current state of pools.
type PoolReader interface {
	// Get returns a pool, or errdefs.NotFound.
	Get(ctx context.Context, cluster, name string) (Pool, error)
	// List returns, in order, up to limit pools whose names sort after the given one.
	List(ctx context.Context, cluster, after string, limit int) ([]Pool, error)
	// Resolve calls use with the named pools, or with all if there are no names, from one state of the cluster.
	// If use calls EachContent, and a revision was collected meanwhile, Resolve starts again.
	Resolve(ctx context.Context, cluster string, poolNames []string, use func([]Pool) error) error
	// EachContent calls visit with the index and the current content of each pool. The pools must be of one
	// cluster. It loads a bounded amount at a time, and may call visit from several goroutines at once.
	EachContent(ctx context.Context, pools []Pool, visit func(i int, data []byte) error) error
}

type poolReader struct {
	*core
	// nameIndex holds a cluster's pool names, sorted.
	// Backends scan in no order, so without it each page of a list would scan all pools.
	nameIndex *cache.Cache[poolSet, []string]
}

// poolSet identifies one set of a cluster's live pools. A new set gets a new id, so the index is never stale.
type poolSet struct {
	cluster string
	id      uint64
}

func newPoolReader(shared *core, limiter *cache.Limiter) poolReader {
	weigh := func(poolNames []string) int { return len(poolNames) + 10 }
	return poolReader{core: shared, nameIndex: cache.New[poolSet](limiter, "pool_names", maxIndexedNames, weigh)}
}

func (p poolReader) Get(ctx context.Context, cluster, name string) (Pool, error) {
	if err := names.CheckCluster(cluster, name); err != nil {
		return Pool{}, err
	}
	pool, clusterRecord, err := records.LivePool(p.db.Unpinned(ctx, cluster), name)
	if err != nil {
		return Pool{}, err
	}
	return p.poolOf(pool, clusterRecord), nil
}

func (p poolReader) List(ctx context.Context, cluster, after string, limit int) ([]Pool, error) {
	if err := names.CheckCluster(cluster); err != nil {
		return nil, err
	}
	return txn.Read(ctx, p.db, cluster, func(r *txn.Reader) ([]Pool, error) {
		clusterRecord, err := records.LiveCluster(r)
		if err != nil {
			return nil, err
		}
		page, err := p.readPage(r, poolSet{cluster, clusterRecord.GetPoolSetId()}, after, limit)
		return p.poolsOf(page, clusterRecord), err
	})
}

func (p poolReader) readPage(r *txn.Reader, set poolSet, after string, limit int) ([]records.Pool, error) {
	if poolNames, ok := p.nameIndex.Get(set); ok {
		rest := namesAfter(poolNames, after)
		page, _, err := records.LivePools(r, rest[:min(limit, len(rest))]...)
		return page, err
	}
	all, _, err := records.AllLivePools(r)
	if err != nil {
		return nil, err
	}
	poolNames := make([]string, len(all))
	for i, pool := range all {
		poolNames[i] = pool.Name
	}
	p.nameIndex.Set(set, poolNames)
	rest := all[len(all)-len(namesAfter(poolNames, after)):]
	return rest[:min(limit, len(rest))], nil
}

func (p poolReader) Resolve(ctx context.Context, cluster string, poolNames []string, use func([]Pool) error) error {
	if err := errors.Join(CheckPoolCount(len(poolNames)), names.CheckCluster(cluster, poolNames...)); err != nil {
		return err
	}
	_, err := blob.RetryIfCollected(func() ([]Pool, error) {
		pools, err := txn.Read(ctx, p.db, cluster, func(r *txn.Reader) ([]Pool, error) { return p.readPools(r, poolNames) })
		if err != nil {
			return nil, err
		}
		return pools, use(pools)
	})
	return err
}

func (p poolReader) readPools(r *txn.Reader, poolNames []string) ([]Pool, error) {
	if len(poolNames) == 0 {
		pools, cluster, err := records.AllLivePools(r)
		return p.poolsOf(pools, cluster), err
	}
	pools, cluster, err := records.LivePools(r, poolNames...)
	return p.poolsOf(pools, cluster), err
}

func (p poolReader) EachContent(ctx context.Context, pools []Pool, visit func(i int, data []byte) error) error {
	for done := 0; done < len(pools); {
		digests := firstDigests(pools[done:], limits.Payload)
		err := p.blobs.GetEach(ctx, pools[done].Cluster, digests, func(i int, data []byte) error { return visit(done+i, data) })
		if err != nil {
			return err
		}
		done += len(digests)
	}
	return nil
}

// firstDigests returns the digests of the first pools, up to the one whose content reaches maxBytes in all.
func firstDigests(pools []Pool, maxBytes int) []digest.Digest {
	var digests []digest.Digest
	size := 0
	for i := 0; i < len(pools) && size < maxBytes; i++ {
		digests = append(digests, pools[i].Current.Digest)
		size += int(pools[i].Current.Size)
	}
	return digests
}
