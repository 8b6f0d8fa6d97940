package records

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"

	recordv1 "github.com/bootstore/bootstore/gen/bootstore/record/v1"
	"github.com/bootstore/bootstore/internal/digest"
	"github.com/bootstore/bootstore/internal/errdefs"
	"github.com/bootstore/bootstore/internal/limits"
	"github.com/bootstore/bootstore/storage/backend"
	"github.com/bootstore/bootstore/storage/internal/schema"
	"github.com/bootstore/bootstore/storage/internal/txn"
)

// Pool is a pool's record with its place. The record may also be a tombstone, or empty.
type Pool struct {
	Cluster, Name string
	*recordv1.Pool
}

// IsLive reports whether the pool exists and is not deleted.
func (p Pool) IsLive() bool { return p.GetCurrent() != nil }

// EverExisted reports whether the record is a pool or the tombstone of one.
func (p Pool) EverExisted() bool { return p.GetSerial() != 0 }

// Digest returns the digest of the pool's current content.
func (p Pool) Digest() digest.Digest { return digest.FromBytes(p.GetCurrent().GetDigest()) }

// Revision returns the number of the pool's current revision, or 0 if it is not live.
func (p Pool) Revision() uint32 { return p.GetCurrent().GetNumber() }

// NotFound returns the error for a pool that does not exist.
func (p Pool) NotFound() error {
	return errdefs.NotFound.Errorf("cluster %q has no pool %q", p.Cluster, p.Name)
}

// CheckRevision fails unless the pool is at the expected revision. Nil expects nothing, and 0 expects no pool.
func (p Pool) CheckRevision(expected *uint32) error {
	switch {
	case expected == nil || *expected == p.Revision():
		return nil
	case !p.IsLive():
		return errdefs.Stale.Errorf("pool %q does not exist, so it is not at revision %d", p.Name, *expected)
	default:
		return errdefs.Stale.Errorf("pool %q is at revision %d, not %d: read it again", p.Name, p.Revision(), *expected)
	}
}

// Event describes the pool's state for the change log.
func (p Pool) Event(kind recordv1.Event_Kind) *recordv1.Event {
	return &recordv1.Event{
		Kind:     kind,
		Name:     p.Name,
		Digest:   p.GetCurrent().GetDigest(),
		Revision: p.Revision(),
		Serial:   p.GetSerial(),
		Links:    p.GetLinks(),

		HasCandidate: p.HasRunningRollout(),
	}
}

// AddFollower notes a kind of following stub, unless the pool knows of it.
func (p Pool) AddFollower(kind string) {
	if !slices.Contains(p.GetFollowers(), kind) {
		p.Followers = append(p.Followers, kind)
	}
}

// CheckPoolCount refuses more pools than a cluster may have.
func CheckPoolCount(count int) error {
	if count > limits.Pools {
		return errdefs.TooLarge.Errorf("that makes %d pools; the limit is %d pools a cluster", count, limits.Pools)
	}
	return nil
}

// LoadPool returns a pool, its tombstone, or an empty record.
func LoadPool(r *txn.Reader, name string) (Pool, error) {
	pool := Pool{Cluster: r.Space(), Name: name}
	record, err := txn.Load[recordv1.Pool](r, schema.PoolKey(name))
	switch {
	case err != nil:
		return pool, err
	case record == nil:
		pool.Pool, err = txn.LoadOrEmpty[recordv1.Pool](r, schema.DeletedPoolKey(name))
	case record.GetCurrent() == nil:
		pool.Pool = upgradeTombstone(record)
	default:
		pool.Pool = record
	}
	return pool, err
}

// PoolKeys returns the keys that LoadPool may read. An unpinned reader must prefetch them together,
// or it could miss a pool that is created between its two reads.
func PoolKeys(names ...string) []backend.Key {
	return append(schema.KeysOf(names, schema.PoolKey), schema.KeysOf(names, schema.DeletedPoolKey)...)
}

// upgradeTombstone converts a tombstone that format 1 left in the pools table.
func upgradeTombstone(old *recordv1.Pool) *recordv1.Pool {
	return &recordv1.Pool{
		Serial: old.GetSerial(),
		Links:  separateLastDeletion(old.GetLinks()),
		// The last number was not kept. Each revision was an event, so there were no more revisions than those.
		LastRevision: uint32(min(old.GetSerial(), math.MaxInt32)),
	}
}

// LivePools returns the named pools and their cluster, which must all exist, from one read.
func LivePools(r *txn.Reader, names ...string) ([]Pool, *recordv1.Cluster, error) {
	if err := r.Prefetch(append(schema.KeysOf(names, schema.PoolKey), schema.ClusterKey)...); err != nil {
		return nil, nil, err
	}
	cluster, err := LiveCluster(r)
	if err != nil {
		return nil, nil, err
	}
	pools := make([]Pool, len(names))
	for i, name := range names {
		record, err := txn.Load[recordv1.Pool](r, schema.PoolKey(name))
		if err != nil {
			return nil, nil, err
		}
		pool := Pool{Cluster: r.Space(), Name: name, Pool: record}
		if !pool.IsLive() {
			return nil, nil, pool.NotFound()
		}
		pools[i] = pool
	}
	return pools, cluster, nil
}

// LivePool is LivePools for one pool.
func LivePool(r *txn.Reader, name string) (Pool, *recordv1.Cluster, error) {
	pools, cluster, err := LivePools(r, name)
	if err != nil {
		return Pool{}, nil, err
	}
	return pools[0], cluster, nil
}

// AllLivePools returns the pools of a cluster, sorted by name, and the cluster, which must exist.
func AllLivePools(r *txn.Reader) ([]Pool, *recordv1.Cluster, error) {
	cluster, err := LiveCluster(r)
	if err != nil {
		return nil, nil, err
	}
	pools := make([]Pool, 0, min(cluster.GetPools(), limits.Pools))
	err = txn.Each(r, schema.Pools, func(name string, record *recordv1.Pool) {
		if pool := (Pool{Cluster: r.Space(), Name: name, Pool: record}); pool.IsLive() {
			pools = append(pools, pool)
		}
	})
	slices.SortFunc(pools, func(a, b Pool) int { return strings.Compare(a.Name, b.Name) })
	return pools, cluster, err
}

// SavePool writes a pool's record, and emits an event of the given kind.
func SavePool(tx *txn.Tx, pool Pool, kind recordv1.Event_Kind) {
	pool.Serial++
	SavePoolQuietly(tx, pool)
	tx.Emit(pool.Event(kind))
}

// SavePoolQuietly writes a pool's record after a change that concerns neither watchers nor boot links.
//
// A live pool leaves an earlier tombstone of its name in place. A backup reads
// the tombstones after the pools, and so finds one or the other.
func SavePoolQuietly(tx *txn.Tx, pool Pool) {
	if pool.IsLive() {
		tx.Put(schema.PoolKey(pool.Name), pool.Pool)
		return
	}
	tx.Delete(schema.PoolKey(pool.Name))
	tx.Put(schema.DeletedPoolKey(pool.Name), pool.Pool)
}

// CountNewPool notes in the cluster's record that it has one more pool.
func CountNewPool(tx *txn.Tx) {
	tx.Cluster.Pools++
	tx.Cluster.PoolSetId = rand.Uint64()
}

// DeletePool drops all of a pool's revisions and leaves a tombstone.
// Its following links end now, and its pinned links at graceEnd.
func DeletePool(tx *txn.Tx, pool Pool, graceEnd int64) error {
	if err := DropHistory(tx, pool, graceEnd); err != nil {
		return err
	}
	tx.Cluster.Pools--
	tx.Cluster.PoolSetId = rand.Uint64()
	pool.Pool = &recordv1.Pool{
		Serial:       pool.GetSerial(),
		Links:        DeleteLinks(pool.GetLinks(), tx.Now, graceEnd),
		LastRevision: pool.HighestRevision(),
		LastCurrent:  &recordv1.Revision{Number: pool.Revision(), Digest: pool.GetCurrent().GetDigest()},
	}
	SavePool(tx, pool, recordv1.Event_KIND_POOL_DELETED)
	return nil
}
