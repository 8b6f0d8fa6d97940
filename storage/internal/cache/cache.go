// Package cache holds what a replica remembers of its backend, within a bound.
// The owner of a cache keeps it current from the change log.
package cache

import (
	"context"
	"errors"
	"sync/atomic"
	"time"
	"unique"

	"github.com/maypok86/otter/v2"
	"github.com/maypok86/otter/v2/stats"

	"github.com/bootstore/bootstore/internal/errdefs"
	"github.com/bootstore/bootstore/storage/backend"
)

const (
	// loadTimeout bounds a backend read that several requests wait for.
	// A machine must have its 503 before cloud-init gives up, at 5 s.
	loadTimeout = 3 * time.Second
	// maxConcurrentLoads is for each partition, so that one that hangs holds up no other.
	maxConcurrentLoads = 4
)

// Limiter bounds how many cache misses read the backend at once. A store's caches share one.
type Limiter struct {
	ready func(space string) error
	slots [backend.Partitions]chan struct{}
	// counters has those of each cache, by its name. All caches are made before the first use of any.
	counters map[string]*stats.Counter
}

// NewLimiter returns a Limiter. While ready returns an error for a space, every miss in it fails with that.
func NewLimiter(ready func(space string) error) *Limiter {
	l := &Limiter{ready: ready, counters: map[string]*stats.Counter{}}
	for partition := range l.slots {
		l.slots[partition] = make(chan struct{}, maxConcurrentLoads)
	}
	return l
}

// Run calls load once it is its turn. The caller's cancellation does not end it, since others may wait for it too.
// It fails rather than queue for long.
func (l *Limiter) Run(ctx context.Context, space string, load func(context.Context) error) error {
	if err := l.ready(space); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), loadTimeout)
	defer cancel()
	slots := l.slots[backend.PartitionOf(space)]
	select {
	case slots <- struct{}{}:
		defer func() { <-slots }()
		return load(ctx)
	case <-ctx.Done():
		return errdefs.Unavailable.Errorf("the server is overloaded")
	}
}

// Stats counts the look-ups in a cache.
type Stats struct{ Hits, Misses uint64 }

// Stats returns the counts of each cache that has this Limiter, by its name.
func (l *Limiter) Stats() map[string]Stats {
	all := map[string]Stats{}
	for name, counter := range l.counters {
		counts := counter.Snapshot()
		all[name] = Stats{Hits: counts.Hits, Misses: counts.Misses}
	}
	return all
}

// Cache is a bounded map that is safe for concurrent use.
type Cache[K comparable, V any] struct {
	limiter *Limiter
	options otter.Options[K, V]
	entries atomic.Pointer[otter.Cache[K, V]]
	// counter is striped, so that concurrent hits do not contend for it.
	counter *stats.Counter
}

// New returns a cache whose values weigh at most maxWeight together.
func New[K comparable, V any](limiter *Limiter, name string, maxWeight uint64, weigh func(V) int) *Cache[K, V] {
	weigher := func(_ K, value V) uint32 { return uint32(weigh(value)) }
	return newCache(limiter, name, otter.Options[K, V]{MaximumWeight: maxWeight, Weigher: weigher})
}

// NewCounted returns a cache of at most maxEntries values.
func NewCounted[K comparable, V any](limiter *Limiter, name string, maxEntries int) *Cache[K, V] {
	return newCache(limiter, name, otter.Options[K, V]{MaximumSize: maxEntries})
}

func newCache[K comparable, V any](limiter *Limiter, name string, options otter.Options[K, V]) *Cache[K, V] {
	c := &Cache[K, V]{limiter: limiter, options: options, counter: stats.NewCounter()}
	limiter.counters[name] = c.counter
	c.Reset()
	return c
}

// Reset forgets every value, and also those that are being loaded.
func (c *Cache[K, V]) Reset() { c.entries.Store(otter.Must(&c.options)) }

// Get returns a value if it is cached, and counts a hit or a miss.
func (c *Cache[K, V]) Get(key K) (V, bool) {
	value, found := c.entries.Load().GetIfPresent(key)
	if found {
		c.counter.RecordHits(1)
	} else {
		c.counter.RecordMisses(1)
	}
	return value, found
}

// Peek is Get, but counts nothing.
func (c *Cache[K, V]) Peek(key K) (V, bool) {
	cached, found := c.entries.Load().GetEntryQuietly(key)
	return cached.Value, found
}

// Set caches a value.
func (c *Cache[K, V]) Set(key K, value V) { c.entries.Load().Set(key, value) }

// Invalidate forgets a value, and also one that is being loaded.
func (c *Cache[K, V]) Invalidate(key K) { c.entries.Load().Invalidate(key) }

// Refresh replaces a cached value with next, if isOlder says that the cached one is older.
// If the key is not cached, it discards a load in flight, which may have read the older value.
func (c *Cache[K, V]) Refresh(key K, next V, isOlder func(cached V) bool) {
	c.entries.Load().Compute(key, func(cached V, found bool) (V, otter.ComputeOp) {
		switch {
		case !found:
			return cached, otter.InvalidateOp
		case isOlder(cached):
			return next, otter.WriteOp
		default:
			return cached, otter.CancelOp
		}
	})
}

// Load returns a value of a space that Get has missed, from load, which runs as in Limiter.Run.
// Concurrent callers share one call of load.
func (c *Cache[K, V]) Load(ctx context.Context, space string, key K, load func(context.Context) (V, error)) (V, error) {
	limitedLoad := func(ctx context.Context, _ K) (value V, err error) {
		err = c.limiter.Run(ctx, space, func(ctx context.Context) (err error) {
			value, err = load(ctx)
			return err
		})
		return value, err
	}
	for {
		value, err := c.entries.Load().Get(ctx, key, otter.LoaderFunc[K, V](limitedLoad))
		// This error means that the call has joined a LoadMany, which left the key out.
		if !errors.Is(err, otter.ErrNotFound) {
			return value, err
		}
	}
}

// LoadMany returns several values, and calls load once for those that are not cached. That may leave some out.
func (c *Cache[K, V]) LoadMany(ctx context.Context, keys []K, load otter.BulkLoaderFunc[K, V]) (map[K]V, error) {
	misses := 0
	countAndLoad := func(ctx context.Context, missing []K) (map[K]V, error) {
		misses += len(missing)
		return load(ctx, missing)
	}
	values, err := c.entries.Load().BulkGet(ctx, keys, otter.BulkLoaderFunc[K, V](countAndLoad))
	c.counter.RecordHits(max(len(values)-misses, 0))
	c.counter.RecordMisses(misses)
	return values, err
}

// Intern returns a copy of a name that many keys can share. The name itself may be part of a much longer text,
// such as a boot link, which must not stay in memory with a key.
func Intern(name string) string { return unique.Make(name).Value() }
