// Package blob stores content by digest: compressed, as a delta against similar content where that
// helps, and sealed with a master key. Whatever it returns has been checked against its digest.
//
// It does not know who holds a blob. Package gc decides which ones to remove.
package blob

import (
	recordv1 "github.com/bootstore/bootstore/gen/bootstore/record/v1"
	"github.com/bootstore/bootstore/internal/digest"
	"github.com/bootstore/bootstore/storage/internal/cache"
	"github.com/bootstore/bootstore/storage/internal/delta"
	"github.com/bootstore/bootstore/storage/internal/header"
	"github.com/bootstore/bootstore/storage/internal/txn"
)

// entryOverhead is about what a cache entry costs beside its content.
const entryOverhead = 150

type blobID struct {
	cluster string
	digest  digest.Digest
}

// Store reads and writes blobs, and caches them. It is safe for concurrent use.
type Store struct {
	db      *txn.DB
	header  *header.Keeper
	limiter *cache.Limiter
	// contents holds blobs that exist, for reads.
	contents *cache.Cache[blobID, *entry]
	// bases holds blobs that exist or once did, indexed for writes.
	bases *cache.Cache[blobID, *delta.Base]
}

// NewStore returns a Store that caches up to cacheBytes of content, and a quarter as much of bases.
func NewStore(db *txn.DB, keeper *header.Keeper, limiter *cache.Limiter, cacheBytes uint64) *Store {
	weighContent := func(cached *entry) int { return cap(cached.body) + entryOverhead }
	weighBase := func(base *delta.Base) int { return base.Footprint() + entryOverhead }
	return &Store{
		db:       db,
		header:   keeper,
		limiter:  limiter,
		contents: cache.New[blobID](limiter, "contents", cacheBytes, weighContent),
		bases:    cache.New[blobID](limiter, "bases", cacheBytes/4, weighBase),
	}
}

// OnEvent implements changelog.Subscriber.
func (s *Store) OnEvent(cluster string, event *recordv1.Event) {
	if event.GetKind() == recordv1.Event_KIND_BLOB_REMOVED {
		id := blobID{cluster, digest.FromBytes(event.GetDigest())}
		s.contents.Invalidate(id)
		s.bases.Invalidate(id)
	}
}

// Reset implements changelog.Subscriber.
func (s *Store) Reset() {
	s.contents.Reset()
	s.bases.Reset()
}
