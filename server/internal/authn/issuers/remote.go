package issuers

import (
	"context"
	"crypto/x509"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"
)

const (
	// Tokens that no known key has signed cause at most fetchBurst fetches, and then one in each fetchPause.
	fetchBurst = 3
	fetchPause = 5 * time.Second
	// Calls that wait for an issuer are not in the memory budget yet. So they are few, and wait briefly.
	maxWaiters = 128
	maxWait    = 3 * time.Second
)

// remoteKeys holds the keys of one issuer that come by discovery. It keeps them while the issuer is down.
type remoteKeys struct {
	url string
	log *slog.Logger
	// lifetime ends the fetches, which run in the group fetches.
	lifetime context.Context
	fetches  *sync.WaitGroup

	// keys is nil until a fetch has succeeded. It is replaced only by a set that differs.
	keys    atomic.Pointer[keySet]
	roots   atomic.Pointer[x509.CertPool]
	waiters atomic.Int32
	limiter *rate.Limiter

	mu sync.Mutex
	// fetched is closed when the fetch in flight ends. It is nil if there is none.
	fetched chan struct{}
	// isDown says that the latest fetch failed.
	isDown bool
}

// startFetch starts a fetch, unless one is in flight or mayStart refuses.
// It returns a channel that is closed when the fetch ends, or nil if there is none.
func (r *remoteKeys) startFetch(mayStart func() bool) <-chan struct{} {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.fetched == nil && r.lifetime.Err() == nil && mayStart() {
		r.fetched = make(chan struct{})
		r.fetches.Go(r.fetch)
	}
	return r.fetched
}

func (r *remoteKeys) refreshInBackground() { r.startFetch(func() bool { return true }) }

func (r *remoteKeys) fetch() {
	keys, err := discoverKeys(r.lifetime, r.url, r.roots.Load())
	if err == nil {
		r.replaceKeys(keys)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if err != nil && r.lifetime.Err() == nil {
		r.log.Error("cannot get an issuer's keys", "issuer", r.url, "error", truncate(err.Error()))
	}
	r.isDown = err != nil
	close(r.fetched)
	r.fetched = nil
}

func (r *remoteKeys) replaceKeys(keys *keySet) {
	if old := r.keys.Load(); old == nil || old.checksum != keys.checksum {
		r.keys.Store(keys)
		r.log.Info("got an issuer's keys", "issuer", r.url, "keys", len(keys.keys))
	}
}

// truncate cuts an error that quotes a whole page.
func truncate(text string) string { return text[:min(len(text), 500)] }

// refresh asks for the keys again if that is allowed now, and waits for them.
// It reports whether the issuer has answered the latest request.
func (r *remoteKeys) refresh(ctx context.Context) bool {
	fetched := r.startFetch(r.limiter.Allow)
	if fetched != nil && !r.await(ctx, fetched) {
		return false
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	return !r.isDown
}

func (r *remoteKeys) await(ctx context.Context, fetched <-chan struct{}) bool {
	waiters := r.waiters.Add(1)
	defer r.waiters.Add(-1)
	if waiters > maxWaiters {
		return false
	}
	select {
	case <-fetched:
		return true
	case <-ctx.Done():
		return false
	case <-time.After(maxWait):
		return false
	}
}
