package storage

import (
	"context"
	"errors"
	"maps"
	"math"
	"slices"
	"sync"
	"time"

	recordv1 "github.com/bootstore/bootstore/gen/bootstore/record/v1"
	"github.com/bootstore/bootstore/internal/bootlink"
	"github.com/bootstore/bootstore/internal/digest"
	"github.com/bootstore/bootstore/internal/errdefs"
	"github.com/bootstore/bootstore/storage/internal/cache"
	"github.com/bootstore/bootstore/storage/internal/records"
	"github.com/bootstore/bootstore/storage/internal/schema"
	"github.com/bootstore/bootstore/storage/internal/txn"
)

// Fetches says how machines have fetched a pool: what is saved, and what this replica has counted since.
type Fetches struct {
	Count    uint32
	LastTime time.Time
}

// Activity says what machines have done with a revision, as far as that is saved.
type Activity struct {
	Fetches Fetches
	// Succeeded and Failed count boots.
	Succeeded, Failed uint32
}

func activityOf(record *recordv1.Activity) Activity {
	return Activity{
		Fetches:   Fetches{Count: record.GetFetches(), LastTime: timeOf(record.GetLastFetchTime())},
		Succeeded: record.GetSucceeded(),
		Failed:    record.GetFailed(),
	}
}

// counts is recordv1.Activity as a value.
type counts struct {
	fetches, succeeded, failed uint32
	lastFetchTime              int64
}

func (c counts) plus(other counts) counts {
	sum := func(a, b uint32) uint32 { return uint32(min(uint64(a)+uint64(b), math.MaxUint32)) }
	return counts{
		fetches:       sum(c.fetches, other.fetches),
		succeeded:     sum(c.succeeded, other.succeeded),
		failed:        sum(c.failed, other.failed),
		lastFetchTime: max(c.lastFetchTime, other.lastFetchTime),
	}
}

func (c counts) addTo(revision *recordv1.Revision) {
	saved := revision.GetActivity()
	sum := c.plus(counts{
		fetches:       saved.GetFetches(),
		succeeded:     saved.GetSucceeded(),
		failed:        saved.GetFailed(),
		lastFetchTime: saved.GetLastFetchTime(),
	})
	revision.Activity = &recordv1.Activity{
		Fetches: sum.fetches, Succeeded: sum.succeeded, Failed: sum.failed, LastFetchTime: sum.lastFetchTime,
	}
}

// poolCounts holds a pool's counts by content. A link names content, not a revision.
type poolCounts []contentCounts

type contentCounts struct {
	content digest.Digest
	counts
}

// withSavedFetches returns all fetches of a pool.
func (p poolCounts) withSavedFetches(pool records.Pool) counts {
	sum := counts{fetches: pool.GetFetches().GetCount(), lastFetchTime: pool.GetFetches().GetLastTime()}
	for _, entry := range p {
		sum = sum.plus(entry.counts)
	}
	return sum
}

// activityCounter holds the counts that are not saved yet. A fetch must not wait for a write, so a crash loses them.
type activityCounter struct {
	mu sync.Mutex
	// unsaved holds the counts by cluster, and then by pool.
	unsaved map[string]map[string]poolCounts
}

func newActivityCounter() *activityCounter {
	return &activityCounter{unsaved: map[string]map[string]poolCounts{}}
}

func (a *activityCounter) add(id poolID, content digest.Digest, added counts) {
	a.mu.Lock()
	defer a.mu.Unlock()
	pools := a.unsaved[id.cluster]
	if pools == nil {
		pools = map[string]poolCounts{}
		a.unsaved[id.cluster] = pools
	}
	entries := pools[id.pool]
	for i := range entries {
		if entries[i].content == content {
			entries[i].counts = entries[i].plus(added)
			return
		}
	}
	pools[cache.Intern(id.pool)] = append(entries, contentCounts{content: content, counts: added})
}

func (a *activityCounter) fetchesOf(pool records.Pool) Fetches {
	a.mu.Lock()
	defer a.mu.Unlock()
	sum := a.unsaved[pool.Cluster][pool.Name].withSavedFetches(pool)
	return Fetches{Count: sum.fetches, LastTime: timeOf(sum.lastFetchTime)}
}

func (a *activityCounter) clusters() []string {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.Collect(maps.Keys(a.unsaved))
}

// somePools returns up to limit of a cluster's pools that have unsaved counts, picked by chance.
func (a *activityCounter) somePools(cluster string, limit int) []string {
	a.mu.Lock()
	defer a.mu.Unlock()
	var poolNames []string
	for name := range a.unsaved[cluster] {
		if len(poolNames) == limit {
			break
		}
		poolNames = append(poolNames, name)
	}
	return poolNames
}

// take removes the counts of some pools and returns them.
func (a *activityCounter) take(cluster string, poolNames []string) map[string]poolCounts {
	a.mu.Lock()
	defer a.mu.Unlock()
	pools := a.unsaved[cluster]
	taken := map[string]poolCounts{}
	for _, name := range poolNames {
		if entries, found := pools[name]; found {
			taken[name] = entries
			delete(pools, name)
		}
	}
	if len(pools) == 0 {
		delete(a.unsaved, cluster)
	}
	return taken
}

func (l *links) CountFetch(link bootlink.Link, content digest.Digest) {
	l.activity.add(poolID{link.Cluster, link.Pool}, content, counts{fetches: 1, lastFetchTime: l.db.Now()})
}

func (l *links) SaveFetches(ctx context.Context, maxPools int) error {
	var failures []error
	for _, cluster := range l.activity.clusters() {
		if l.ready(cluster) != nil {
			continue
		}
		poolNames := l.activity.somePools(cluster, maxPools)
		maxPools -= len(poolNames)
		err := l.saveActivity(ctx, cluster, poolNames...)
		failures = append(failures, err)
		if maxPools == 0 || err != nil && !errors.Is(err, errdefs.Damaged) {
			break
		}
	}
	return errors.Join(failures...)
}

// saveActivity adds the unsaved counts of some pools to them and their revisions. Only failed boots cause an event.
func (c *core) saveActivity(ctx context.Context, cluster string, poolNames ...string) error {
	for step := range slices.Chunk(poolNames, txn.StepSize) {
		if err := c.saveCounts(ctx, cluster, c.activity.take(cluster, step)); err != nil {
			return err
		}
	}
	return nil
}

// saveCounts puts the counts back if it fails.
func (c *core) saveCounts(ctx context.Context, cluster string, unsaved map[string]poolCounts) error {
	if len(unsaved) == 0 {
		return nil
	}
	options := txn.Options{Prefetch: schema.KeysOf(slices.Collect(maps.Keys(unsaved)), schema.PoolKey), MayBeLost: true}

	err := c.db.Write(ctx, cluster, options, func(tx *txn.Tx) error {
		for name, entries := range unsaved {
			// A damaged pool loses its counts, or it would hold up those of the others for good.
			if err := addActivity(tx, name, entries); err != nil && !errors.Is(err, errdefs.Damaged) {
				return err
			}
		}
		return nil
	})
	if err != nil {
		for name, entries := range unsaved {
			for _, entry := range entries {
				c.activity.add(poolID{cluster, name}, entry.content, entry.counts)
			}
		}
	}
	return err
}

func addActivity(tx *txn.Tx, name string, entries poolCounts) error {
	pool, err := records.LoadPool(tx.Reader, name)
	if err != nil || !pool.IsLive() {
		return err
	}
	for _, entry := range entries {
		revision, err := records.RevisionWith(tx.Reader, pool, entry.content)
		if err != nil {
			return err
		}
		if entry.failed > 0 {
			tx.Emit(records.RevisionEvent(recordv1.Event_KIND_BOOTS_FAILED, pool, revision))
		}
		if revision == nil {
			continue
		}
		entry.addTo(revision)
		isInPoolRecord := revision == pool.GetCurrent() || revision == pool.Candidate()
		if !isInPoolRecord {
			tx.Put(schema.RevisionKey(name, revision.GetNumber()), revision)
		}
	}
	sum := entries.withSavedFetches(pool)
	pool.Fetches = &recordv1.Fetches{Count: sum.fetches, LastTime: sum.lastFetchTime}
	records.SavePoolQuietly(tx, pool)
	return nil
}
