package source

import (
	"context"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/bootstore/bootstore/clients/gardener/internal/decide"
	"github.com/bootstore/bootstore/clients/gardener/internal/kube"
	"github.com/bootstore/bootstore/internal/digest"
)

// WatchedCache remembers the digests of Gardener's Secrets until a watch reports that they have changed. So it may
// lag, which suits the controller: the same report starts another reconcile. It holds no content, and nothing about
// other Secrets. Its readers block until the first Reset.
type WatchedCache struct {
	// entries holds a *watchedEntry for each types.NamespacedName.
	entries sync.Map
	// watching is closed once no change can be missed.
	watching chan struct{}
	started  sync.Once
}

// NewWatchedCache returns an empty cache.
func NewWatchedCache() *WatchedCache {
	return &WatchedCache{watching: make(chan struct{})}
}

// NewReader returns a reader that skips a Secret if the cache shows that bootstore has its content.
func (c *WatchedCache) NewReader(client *kube.Client, state *decide.State) *Reader {
	return &Reader{kube: client, state: state, digests: c}
}

// Reset empties the cache. Call it each time a watch of all Secrets begins, and then Forget for each change.
func (c *WatchedCache) Reset() {
	c.entries.Clear()
	c.started.Do(func() { close(c.watching) })
}

// Forget drops the digest of a Secret that has changed, and reports whether the cache had it.
func (c *WatchedCache) Forget(secret types.NamespacedName) bool {
	_, wasCached := c.entries.LoadAndDelete(secret)
	return wasCached
}

// lookUp adds the Secret's entry before the Secret is read. If the Secret then changes, the entry leaves the cache,
// so an outdated digest that is put into it does no harm.
func (c *WatchedCache) lookUp(ctx context.Context, secret types.NamespacedName, key string) (lookup, error) {
	select {
	case <-c.watching:
	case <-ctx.Done():
		return lookup{}, ctx.Err()
	}
	found, _ := c.entries.LoadOrStore(secret, &watchedEntry{})
	entry := found.(*watchedEntry)
	remember := func(_ *corev1.Secret, value digest.Digest) { entry.set(key, value) }
	return lookup{digest: entry.get(key), remember: remember}, nil
}

// watchedEntry is the digest of one key of a Secret.
type watchedEntry struct {
	mu     sync.Mutex
	key    string
	digest digest.Digest
}

// get returns the zero digest if that of the key is not known.
func (e *watchedEntry) get(key string) digest.Digest {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.key != key {
		return digest.Digest{}
	}
	return e.digest
}

func (e *watchedEntry) set(key string, value digest.Digest) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.key = key
	e.digest = value
}
