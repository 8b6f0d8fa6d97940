package blob

// The cache holds each blob as the backend does, but unsealed and uncompressed: a base whole, and a pool
// as a delta of about 100 bytes. So a whole fleet fits. A blob is hashed once, when it is first used.

import (
	"context"
	"errors"
	"sync/atomic"
	"unique"

	recordv1 "github.com/bootstore/bootstore/gen/bootstore/record/v1"
	"github.com/bootstore/bootstore/internal/digest"
	"github.com/bootstore/bootstore/internal/errdefs"
	"github.com/bootstore/bootstore/internal/limits"
	"github.com/bootstore/bootstore/internal/names"
	"github.com/bootstore/bootstore/internal/parallel"
	"github.com/bootstore/bootstore/storage/backend"
	"github.com/bootstore/bootstore/storage/internal/cache"
	"github.com/bootstore/bootstore/storage/internal/schema"
	"github.com/bootstore/bootstore/storage/internal/txn"
)

// entry is a blob in the cache.
type entry struct {
	// body is the content, or its delta if the entry has a base.
	body []byte
	// base is a handle, so that a base's many deltas do not each repeat its digest.
	base       unique.Handle[digest.Digest]
	size       uint32
	isVerified atomic.Bool
}

func (e *entry) hasBase() bool { return e.base != unique.Handle[digest.Digest]{} }

// tooLargeError ends a load that would bring so many bytes into memory.
type tooLargeError struct{ size int }

func (tooLargeError) Error() string { return "the content is too large to load unasked" }

var errMismatch = errdefs.Damaged.Errorf("the blob does not match its digest or its base")

// Get returns a blob's content, from the cache if it can. Large content must first pass the limits.ContentGate of ctx.
func (s *Store) Get(ctx context.Context, cluster string, d digest.Digest) (Content, error) {
	id := blobID{cluster, d}
	content, err := s.load(ctx, id, limits.SmallContent)
	tooLarge, isTooLarge := errors.AsType[tooLargeError](err)
	if !isTooLarge {
		return content, err
	}
	// No content is held during the wait at the gate.
	if err := limits.AdmitContent(ctx, tooLarge.size, s.isCached(id)); err != nil {
		return Content{}, err
	}
	return s.load(ctx, id, limits.Payload)
}

func (s *Store) isCached(id blobID) bool {
	cached, found := s.contents.Peek(id)
	if found && cached.hasBase() {
		_, found = s.contents.Peek(blobID{id.cluster, cached.base.Value()})
	}
	return found && cached.isVerified.Load()
}

// load fails with a tooLargeError if the blob, or its base, has more than maxSize bytes.
//
// What looks like damage may be the collector's work: it gives a blob another base, and then removes the old one.
// So load tries again without the cached deltas, and leaves the last word to a read of one version of the cluster.
func (s *Store) load(ctx context.Context, id blobID, maxSize int) (Content, error) {
	// The first attempt may drop the blob's own outdated entry, and the second that of its new base.
	const attempts = 3
	for range attempts {
		content, err := s.loadChain(ctx, id, maxSize, maxChain)
		if !errors.Is(err, errdefs.Damaged) {
			return content, err
		}
	}
	var data []byte
	err := s.limiter.Run(ctx, id.cluster, func(ctx context.Context) (err error) {
		data, err = s.readPinned(ctx, id.cluster, id.digest)
		return err
	})
	return ContentOf(data), err
}

// loadChain loads a blob, and at most depth bases. It drops each entry that looks damaged from the cache.
// That includes a base which is cached as a delta, but which the collector has since stored whole.
func (s *Store) loadChain(ctx context.Context, id blobID, maxSize, depth int) (Content, error) {
	cached, found := s.contents.Get(id)
	if !found {
		var err error
		cached, err = s.loadEntry(ctx, id, maxSize)
		if err != nil {
			return Content{}, err
		}
	}
	content, err := s.contentOf(ctx, id, cached, maxSize, depth)
	if errors.Is(err, errdefs.Damaged) {
		s.contents.Invalidate(id)
	}
	return content, err
}

func (s *Store) loadEntry(ctx context.Context, id blobID, maxSize int) (*entry, error) {
	if err := names.CheckCluster(id.cluster); err != nil {
		return nil, err
	}
	id.cluster = cache.Intern(id.cluster)
	for {
		loaded, err := s.contents.Load(ctx, id.cluster, id, func(ctx context.Context) (*entry, error) {
			return s.readEntry(s.db.Unpinned(ctx, id.cluster), id.digest, maxSize)
		})
		// This load may have joined that of a request with a lower limit.
		if tooLarge, isTooLarge := errors.AsType[tooLargeError](err); !isTooLarge || tooLarge.size > maxSize {
			return loaded, err
		}
	}
}

// readEntry reads a blob without its base. If the blob is too large, the error has the larger size of the two.
func (s *Store) readEntry(r *txn.Reader, d digest.Digest, maxSize int) (*entry, error) {
	record, err := loadExisting(r, d)
	if err != nil {
		return nil, err
	}
	if int(record.GetSize()) > maxSize {
		return nil, describeTooLarge(r, record)
	}
	body, err := s.readBody(r, d, record)
	loaded := &entry{body: body, size: record.GetSize()}
	if record.GetBase() != nil {
		loaded.base = unique.Make(digest.FromBytes(record.GetBase()))
	}
	return loaded, err
}

func describeTooLarge(r *txn.Reader, record *recordv1.Blob) error {
	if record.GetBase() == nil {
		return tooLargeError{size: int(record.GetSize())}
	}
	base, err := loadExisting(r, digest.FromBytes(record.GetBase()))
	if err != nil && !IsLost(err) {
		return err
	}
	return tooLargeError{size: int(max(record.GetSize(), base.GetSize()))}
}

// contentOf joins an entry with its base, and checks it against its digest unless that was done before.
func (s *Store) contentOf(ctx context.Context, id blobID, cached *entry, maxSize, depth int) (Content, error) {
	if int(cached.size) > maxSize {
		return Content{}, tooLargeError{size: int(cached.size)}
	}
	content := ContentOf(cached.body)
	if cached.hasBase() {
		base, err := s.loadBase(ctx, blobID{id.cluster, cached.base.Value()}, maxSize, depth)
		if err != nil {
			return Content{}, err
		}
		content = Content{body: cached.body, base: base, size: int(cached.size)}
	}
	if cached.isVerified.Load() {
		return content, nil
	}
	if !content.hasDigest(id.digest) {
		return Content{}, errMismatch
	}
	if !isBetterWhole(content) {
		cached.isVerified.Store(true)
		return content, nil
	}
	whole := &entry{body: content.Bytes(), size: cached.size}
	whole.isVerified.Store(true)
	s.contents.Refresh(id, whole, func(other *entry) bool { return other == cached })
	return ContentOf(whole.body), nil
}

func (s *Store) loadBase(ctx context.Context, id blobID, maxSize, depth int) ([]byte, error) {
	if depth == 0 {
		return nil, errMismatch
	}
	base, err := s.loadChain(ctx, id, maxSize, depth-1)
	if IsLost(err) {
		return nil, errMismatch
	}
	return base.Bytes(), err
}

// isBetterWhole reports whether a delta would keep far more in memory than its own content.
// Small content is sent without a charge to the memory budget, so its base must be small too.
func isBetterWhole(content Content) bool {
	if content.Len() <= limits.SmallContent {
		return len(content.base) > limits.SmallContent
	}
	return len(content.base) > 2*content.Len()
}

// GetEach calls visit with the index and the content of each blob, from several goroutines at once.
// It reads those that are not cached in one request. It asks no gate, since its caller knows the sizes.
// The blobs must be held by revisions: see MissingIsDamage.
func (s *Store) GetEach(ctx context.Context, cluster string, digests []digest.Digest, visit func(int, []byte) error) error {
	ids := make([]blobID, len(digests))
	for i, d := range digests {
		ids[i] = blobID{cluster, d}
	}
	entries, err := s.contents.LoadMany(ctx, ids, s.readEntries)
	// A load that this one has joined may have failed for a cause of its own.
	if _, isTooLarge := errors.AsType[tooLargeError](err); err != nil && !isTooLarge && !IsLost(err) {
		return err
	}
	return parallel.Each(len(ids), func(i int) error {
		content, err := s.contentOrLoad(ctx, ids[i], entries)
		if err != nil {
			return MissingIsDamage(err)
		}
		return visit(i, content.Bytes())
	})
}

// contentOrLoad leaves a blob that is missing or looks damaged to load, which says what is wrong with it.
func (s *Store) contentOrLoad(ctx context.Context, id blobID, entries map[blobID]*entry) (Content, error) {
	if cached, found := entries[id]; found {
		content, err := s.contentOf(ctx, id, cached, limits.Payload, maxChain)
		if !errors.Is(err, errdefs.Damaged) {
			return content, err
		}
	}
	return s.load(ctx, id, limits.Payload)
}

// readEntries reads blobs of one cluster. It leaves out those that are lost.
func (s *Store) readEntries(ctx context.Context, ids []blobID) (map[blobID]*entry, error) {
	// Others may wait for this load, so the caller's cancellation does not end it.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), txn.BatchTimeout)
	defer cancel()
	r := s.db.Unpinned(ctx, ids[0].cluster)
	keys := schema.KeysOf(ids, func(id blobID) backend.Key { return schema.BlobKey(id.digest) })
	if err := r.Prefetch(keys...); err != nil {
		return nil, err
	}
	entries := make(map[blobID]*entry, len(ids))
	for _, id := range ids {
		loaded, err := s.readEntry(r, id.digest, limits.Payload)
		if IsLost(err) {
			continue
		}
		if err != nil {
			return nil, err
		}
		entries[id] = loaded
	}
	return entries, nil
}
