package storage

import (
	"context"
	"errors"
	"time"

	recordv1 "github.com/bootstore/bootstore/gen/bootstore/record/v1"
	"github.com/bootstore/bootstore/internal/bootlink"
	"github.com/bootstore/bootstore/internal/digest"
	"github.com/bootstore/bootstore/internal/errdefs"
	"github.com/bootstore/bootstore/storage/internal/blob"
	"github.com/bootstore/bootstore/storage/internal/cache"
	"github.com/bootstore/bootstore/storage/internal/records"
)

// cacheBytesPerPool is about what a pool's content takes in the content cache.
// The cache of link states has room for as many pools as that one.
const cacheBytesPerPool = 256

// Links serves and revokes boot links. The caller has checked a link's signature.
type Links interface {
	// Fetch returns what a link serves. Only a link that will never work again gets errdefs.NotFound.
	// It needs no backend while the pool and the content are cached, unless the link is for one use.
	Fetch(ctx context.Context, link bootlink.Link) (Content, digest.Digest, error)
	// CheckUnspent fails with errdefs.NotFound if a one-time link is used up. It does not count as a use.
	CheckUnspent(ctx context.Context, link bootlink.Link) error
	// CountFetch notes in memory that a machine fetched this content through a link.
	CountFetch(link bootlink.Link, content digest.Digest)
	// SaveFetches adds this replica's counts to up to maxPools pools, picked by chance, and to their revisions.
	SaveFetches(ctx context.Context, maxPools int) error
	// RevokeRevision ends the links that are pinned to a revision's content, after the overlap.
	RevokeRevision(ctx context.Context, cluster, pool string, number uint32, overlap time.Duration) (Pool, error)
	// Revoke ends all links of a pool after the overlap. It also does so for a pool that is deleted, or that the
	// store does not know, since it may have lost it. Such a pool comes back with the revision number 0.
	Revoke(ctx context.Context, cluster, pool string, overlap time.Duration) (Pool, error)
}

var (
	errLinkEnded   = errdefs.NotFound.Errorf("the link is revoked or expired, or its content was removed")
	errLinkUnknown = errdefs.Unavailable.Errorf("the store does not have the link's pool or content")
)

type poolID struct{ cluster, pool string }

// linkState is what a boot link needs to know of its pool.
type linkState struct {
	serial  uint64
	current digest.Digest
	links   *recordv1.Links
	isLive  bool
	// hasCandidate says that a rollout is running.
	hasCandidate bool
}

// stateAfter also remembers the revocations and the running rollout that the event shows.
func (l *links) stateAfter(id poolID, event *recordv1.Event) linkState {
	if event.GetHasCandidate() {
		l.runningRollouts.add(id)
	}
	return linkState{
		hasCandidate: event.GetHasCandidate(),
		serial:       event.GetSerial(),
		isLive:       event.GetRevision() != 0,
		current:      digest.FromBytes(event.GetDigest()),
		links:        l.revocations.mergeLinks(id, event.GetLinks()),
	}
}

type links struct {
	*core
	ready       func(cluster string) error
	states      *cache.Cache[poolID, linkState]
	revocations *revocationKeeper
}

func newLinks(
	shared *core, limiter *cache.Limiter, cacheBytes uint64, ready func(string) error, revocations *revocationKeeper,
) *links {
	states := cache.NewCounted[poolID, linkState](limiter, "links", int(cacheBytes/cacheBytesPerPool))
	return &links{core: shared, ready: ready, states: states, revocations: revocations}
}

// OnEvent implements changelog.Subscriber.
func (l *links) OnEvent(cluster string, event *recordv1.Event) {
	switch event.GetKind() {
	case recordv1.Event_KIND_POOL_CHANGED, recordv1.Event_KIND_POOL_DELETED, recordv1.Event_KIND_LINKS_REVOKED:
		isOlder := func(cached linkState) bool { return cached.serial < event.GetSerial() }
		id := poolID{cluster, event.GetName()}
		l.states.Refresh(id, l.stateAfter(id, event), isOlder)
	default:
	}
}

// Reset implements changelog.Subscriber.
func (l *links) Reset() { l.states.Reset() }

func (l *links) Fetch(ctx context.Context, link bootlink.Link) (Content, digest.Digest, error) {
	d, err := l.digestOf(ctx, link)
	if err != nil {
		return Content{}, d, err
	}
	if link.Nonce != 0 {
		if err := l.useOnce(ctx, link); err != nil {
			return Content{}, d, err
		}
	}
	content, err := l.blobs.Get(ctx, link.Cluster, d)
	switch {
	case err == nil:
		return content, d, nil
	case errors.Is(err, blob.ErrRemoved) && !link.Follow:
		return Content{}, d, errLinkEnded
	case errors.Is(err, errdefs.NotFound):
		return Content{}, d, errLinkUnknown
	default:
		return Content{}, d, err
	}
}

// digestOf returns the digest of what a link serves, unless the link has ended.
func (l *links) digestOf(ctx context.Context, link bootlink.Link) (digest.Digest, error) {
	state, err := l.check(ctx, link)
	switch {
	case err != nil:
		return digest.Digest{}, err
	case !link.Follow:
		return link.Digest, nil
	case !state.isLive:
		// The link is newer than the deletion, so it belongs to a pool that this replica has not heard of.
		return digest.Digest{}, errLinkUnknown
	default:
		return state.current, nil
	}
}

// check returns the state of a link's pool, unless the link is expired or revoked.
func (l *links) check(ctx context.Context, link bootlink.Link) (linkState, error) {
	if link.Expiry != 0 && l.db.Now()/1000 >= link.Expiry {
		return linkState{}, errLinkEnded
	}
	state, err := l.stateOf(ctx, poolID{link.Cluster, link.Pool})
	if err == nil && !records.LinkWorks(state.links, link, l.db.Now) {
		return linkState{}, errLinkEnded
	}
	return state, err
}

func (l *links) stateOf(ctx context.Context, id poolID) (linkState, error) {
	if state, ok := l.states.Get(id); ok {
		return state, nil
	}
	id = poolID{cluster: cache.Intern(id.cluster), pool: cache.Intern(id.pool)}
	return l.states.Load(ctx, id.cluster, id, func(ctx context.Context) (linkState, error) {
		r := l.db.Unpinned(ctx, id.cluster)
		if err := r.Prefetch(records.PoolKeys(id.pool)...); err != nil {
			return linkState{}, err
		}
		pool, err := records.LoadPool(r, id.pool)
		if err != nil {
			return linkState{}, err
		}
		if !pool.EverExisted() {
			return linkState{}, errLinkUnknown
		}
		return l.stateAfter(id, pool.Event(recordv1.Event_KIND_POOL_CHANGED)), nil
	})
}
