package storage

import (
	"context"
	"errors"
	"math"
	"sync"

	recordv1 "github.com/bootstore/bootstore/gen/bootstore/record/v1"
	"github.com/bootstore/bootstore/storage/fault"
)

// fetches holds the counts of boot fetches that are not saved yet. A fetch must
// not wait for a write, so a crash loses them.
type fetches struct {
	mu     sync.Mutex
	byPool map[poolID]*recordv1.Fetches
}

func addFetches(sum *recordv1.Fetches, count uint32, last int64) {
	sum.Count, sum.LastTime = uint32(min(uint64(sum.GetCount())+uint64(count), math.MaxUint32)), max(sum.GetLastTime(), last)
}

func (f *fetches) add(id poolID, count uint32, last int64) {
	f.mu.Lock()
	defer f.mu.Unlock()
	sum := f.byPool[id]
	if sum == nil {
		sum = &recordv1.Fetches{}
		f.byPool[id] = sum
	}
	addFetches(sum, count, last)
}

// CountFetch notes that a machine fetched through a link.
func (s *Store) CountFetch(link Link) { s.fetches.add(poolID{link.Cluster, link.Pool}, 1, s.now()) }

// Fetches returns a pool's saved count, and what this replica has counted since.
func (s *Store) Fetches(pool Pool) (count uint32, lastTime int64) {
	s.fetches.mu.Lock()
	defer s.fetches.mu.Unlock()
	var sum recordv1.Fetches
	for _, part := range []*recordv1.Fetches{pool.GetFetches(), s.fetches.byPool[poolID{pool.Cluster, pool.Name}]} {
		addFetches(&sum, part.GetCount(), part.GetLastTime())
	}
	return sum.GetCount(), sum.GetLastTime()
}

// SaveFetches adds this replica's counts to the pools' records. That is no event.
func (s *Store) SaveFetches(ctx context.Context) (err error) {
	if s.Ready() != nil {
		return nil
	}
	clusters := map[string][]poolID{}
	s.fetches.mu.Lock()
	for id := range s.fetches.byPool {
		clusters[id.cluster] = append(clusters[id.cluster], id)
	}
	s.fetches.mu.Unlock()
	for cluster, ids := range clusters {
		failure := s.saveFetches(ctx, cluster, ids)
		if err = errors.Join(err, failure); failure != nil && !errors.Is(failure, fault.Damaged) {
			break
		}
	}
	return err
}

func (s *Store) saveFetches(ctx context.Context, cluster string, ids []poolID) error {
	taken := make([]*recordv1.Fetches, len(ids))
	s.fetches.mu.Lock()
	for i, id := range ids {
		taken[i] = s.fetches.byPool[id]
		delete(s.fetches.byPool, id)
	}
	s.fetches.mu.Unlock()
	err := mutate(ctx, s, cluster, hints{keys: keysOf(ids, func(id poolID) Key { return poolKey(id.pool) })}, func(tx *txn) error {
		for i, id := range ids {
			pool, err := tx.anyPool(id.pool, nil)
			if err != nil {
				return err
			}
			if pool.live() {
				saved := pool.GetFetches()
				pool.Fetches = &recordv1.Fetches{Count: saved.GetCount(), LastTime: saved.GetLastTime()}
				addFetches(pool.Fetches, taken[i].GetCount(), taken[i].GetLastTime())
				tx.put(poolKey(id.pool), pool.Pool)
			}
		}
		return nil
	})
	for i := 0; i < len(ids) && err != nil; i++ {
		s.fetches.add(ids[i], taken[i].GetCount(), taken[i].GetLastTime())
	}
	return err
}
