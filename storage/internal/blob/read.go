package blob

import (
	"context"
	"errors"

	recordv1 "github.com/bootstore/bootstore/gen/bootstore/record/v1"
	"github.com/bootstore/bootstore/internal/digest"
	"github.com/bootstore/bootstore/internal/errdefs"
	"github.com/bootstore/bootstore/internal/limits"
	"github.com/bootstore/bootstore/storage/internal/delta"
	"github.com/bootstore/bootstore/storage/internal/schema"
	"github.com/bootstore/bootstore/storage/internal/txn"
)

// maxChain bounds how many bases a read follows. Writes use one, but a base
// whose record was lost may be written again as a delta.
const maxChain = 3

// baseLoader loads a base, following at most depth further bases.
type baseLoader func(d digest.Digest, depth int) (*delta.Base, error)

// IsTombstone reports whether a record stands for content that was removed on purpose.
func IsTombstone(record *recordv1.Blob) bool { return record.GetRemoveTime() != 0 }

// Exists reports whether a record, which may be nil, stands for content.
func Exists(record *recordv1.Blob) bool { return record != nil && !IsTombstone(record) }

// LoadRecord returns a blob's record or tombstone, or nil.
func LoadRecord(r *txn.Reader, d digest.Digest) (*recordv1.Blob, error) {
	return txn.Load[recordv1.Blob](r, schema.BlobKey(d))
}

// StreamRecords calls visit for the records of a cluster's blobs, as txn.DB.Stream does. A damaged one is nil.
func (s *Store) StreamRecords(ctx context.Context, cluster string, visit func(digest.Digest, *recordv1.Blob)) error {
	return s.db.Stream(ctx, cluster, schema.Blobs, func(name string, value []byte) error {
		record, _ := txn.Decode[recordv1.Blob](schema.Blobs.Key(name), value)
		visit(schema.DigestOf(name), record)
		return nil
	})
}

// ReadUncached reads a blob and its base from the backend.
func (s *Store) ReadUncached(r *txn.Reader, d digest.Digest) ([]byte, error) {
	return s.read(r, d, maxChain, s.uncachedBases(r))
}

// readPinned reads a blob and its base from one version of a cluster. Through an unpinned reader, a collection
// between two reads looks like damage, so only this can confirm it.
func (s *Store) readPinned(ctx context.Context, cluster string, d digest.Digest) ([]byte, error) {
	return txn.Read(ctx, s.db, cluster, func(pinned *txn.Reader) ([]byte, error) { return s.ReadUncached(pinned, d) })
}

// cachedBases returns a baseLoader that does not show whether the backend still has a base.
func (s *Store) cachedBases(r *txn.Reader) baseLoader {
	return func(d digest.Digest, depth int) (*delta.Base, error) {
		id := blobID{r.Space(), d}
		if base, ok := s.bases.Get(id); ok {
			return base, nil
		}
		data, err := s.read(r, d, depth, s.cachedBases(r))
		if err != nil {
			return nil, err
		}
		base := delta.NewBase(data)
		s.bases.Set(id, base)
		return base, nil
	}
}

// uncachedBases returns a baseLoader that reads from the backend, and remembers only the latest base.
func (s *Store) uncachedBases(r *txn.Reader) baseLoader {
	var latestDigest digest.Digest
	var latest *delta.Base
	return func(d digest.Digest, depth int) (*delta.Base, error) {
		if latest != nil && d == latestDigest {
			return latest, nil
		}
		data, err := s.read(r, d, depth, s.uncachedBases(r))
		if err != nil {
			return nil, err
		}
		latestDigest = d
		latest = delta.NewBase(data)
		return latest, nil
	}
}

// read reads a blob from the backend and checks it against its digest.
func (s *Store) read(r *txn.Reader, d digest.Digest, depth int, bases baseLoader) ([]byte, error) {
	data, err := s.decode(r, d, depth, bases)
	if err == nil && digest.Of(data) != d {
		err = errdefs.Damaged.Errorf("wrong digest")
	}
	if errors.Is(err, errdefs.Damaged) {
		return nil, errdefs.Damaged.Errorf("blob %s of cluster %q is damaged (%s): write the same content again to repair it",
			d, r.Space(), err.Error())
	}
	if err != nil {
		return nil, err
	}
	return data, nil
}

// loadExisting returns a blob's record. As in readBody and decode, an errdefs.Damaged says only what is wrong.
func loadExisting(r *txn.Reader, d digest.Digest) (*recordv1.Blob, error) {
	record, err := LoadRecord(r, d)
	switch {
	case errors.Is(err, errdefs.Damaged):
		return nil, errdefs.Damaged.Errorf("unreadable record")
	case err != nil:
		return nil, err
	case record == nil:
		return nil, errdefs.NotFound.Errorf("cluster %q has no blob %s", r.Space(), d)
	case IsTombstone(record):
		return nil, errdefs.NotFound.Errorf("cluster %q has no blob %s: %w", r.Space(), d, ErrRemoved)
	case record.GetSize() > limits.Payload:
		return nil, errdefs.Damaged.Errorf("implausible record")
	default:
		return record, nil
	}
}

// readBody opens a blob's frame. That holds the content, or its delta if the record names a base.
func (s *Store) readBody(r *txn.Reader, d digest.Digest, record *recordv1.Blob) ([]byte, error) {
	frame, err := s.unseal(r, d, record)
	if err != nil {
		return nil, err
	}
	body, err := unpackFrame(frame)
	if err != nil {
		return nil, errdefs.Damaged.Errorf("%w", err)
	}
	return body, nil
}

// decode opens a blob's frame and applies it to its base.
func (s *Store) decode(r *txn.Reader, d digest.Digest, depth int, bases baseLoader) ([]byte, error) {
	if depth < 0 {
		return nil, errdefs.Damaged.Errorf("too many bases")
	}
	record, err := loadExisting(r, d)
	if err != nil {
		return nil, err
	}
	body, err := s.readBody(r, d, record)
	if err != nil {
		return nil, err
	}
	if record.GetBase() == nil {
		return body, nil
	}

	baseDigest := digest.FromBytes(record.GetBase())
	base, err := bases(baseDigest, depth-1)
	if IsLost(err) {
		return nil, errdefs.Damaged.Errorf("its base %s is unreadable", baseDigest)
	}
	if err != nil {
		return nil, err
	}
	data, err := delta.Apply(base.Bytes(), body, int(record.GetSize()))
	if err != nil {
		return nil, errdefs.Damaged.Errorf("%w", err)
	}
	return data, nil
}
