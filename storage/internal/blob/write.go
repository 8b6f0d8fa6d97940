package blob

import (
	"errors"

	recordv1 "github.com/bootstore/bootstore/gen/bootstore/record/v1"
	"github.com/bootstore/bootstore/internal/digest"
	"github.com/bootstore/bootstore/internal/errdefs"
	"github.com/bootstore/bootstore/storage/internal/delta"
	"github.com/bootstore/bootstore/storage/internal/schema"
	"github.com/bootstore/bootstore/storage/internal/txn"
)

// Ensure makes sure that the backend holds data, undamaged, when tx commits.
// Previous is the digest of the content that data replaces in its pool, or nil.
func (s *Store) Ensure(tx *txn.Tx, d digest.Digest, data, previous []byte) error {
	_, err := s.ReadVerified(tx, d)
	switch {
	case errors.Is(err, errdefs.Damaged):
		// Other blobs may have it as their base, so it must not become a delta.
		tx.Delete(schema.FrameKey(d))
		return s.putSealed(tx, d, len(data), nil, packFrame(data))
	case errors.Is(err, errdefs.NotFound):
		return s.encode(tx, d, data, previous)
	default:
		return err
	}
}

// ReadVerified reads a blob, and trusts no cache for it or its base. A write must not depend on
// content that only this process can still read.
func (s *Store) ReadVerified(tx *txn.Tx, d digest.Digest) ([]byte, error) {
	return s.read(tx.Reader, d, maxChain, s.verifiedBases(tx))
}

// verifiedSet holds the bases that a transaction has written, or has read back and found undamaged.
type verifiedSet struct {
	bases map[digest.Digest]*delta.Base
	bytes int
}

func (s *Store) verifiedBases(tx *txn.Tx) baseLoader {
	return func(d digest.Digest, depth int) (*delta.Base, error) {
		if base, ok := txn.Local[verifiedSet](tx).bases[d]; ok {
			return base, nil
		}
		data, err := s.read(tx.Reader, d, depth, s.verifiedBases(tx))
		if err != nil {
			return nil, err
		}
		return s.markVerified(tx, d, data), nil
	}
}

// markVerified notes that the backend holds data, undamaged, when tx commits.
func (s *Store) markVerified(tx *txn.Tx, d digest.Digest, data []byte) *delta.Base {
	base, ok := s.bases.Get(blobID{tx.Space(), d})
	if !ok {
		base = delta.NewBase(data)
	}
	known := txn.Local[verifiedSet](tx)
	if known.bases == nil || len(known.bases) > 2*maxBases || known.bytes+len(data) > 2*maxBaseBytes {
		*known = verifiedSet{bases: map[digest.Digest]*delta.Base{}}
	}
	known.bases[d] = base
	known.bytes += len(data)
	return base
}

// Remove replaces a blob with a tombstone. No other blob may have it as its base.
func Remove(tx *txn.Tx, d digest.Digest) {
	delete(txn.Local[verifiedSet](tx).bases, d)
	forgetBase(tx, d[:])
	PutTombstone(tx, d)
	tx.Delete(schema.FrameKey(d))
	tx.Emit(&recordv1.Event{Kind: recordv1.Event_KIND_BLOB_REMOVED, Digest: d[:]})
}

// PutTombstone records that a blob was removed on purpose.
func PutTombstone(tx *txn.Tx, d digest.Digest) {
	tx.Put(schema.BlobKey(d), &recordv1.Blob{RemoveTime: tx.Now})
}

// Reencode encodes a blob against a base that is not condemned, or as a new base.
func (s *Store) Reencode(tx *txn.Tx, d digest.Digest) error {
	data, err := s.ReadVerified(tx, d)
	if err != nil {
		return err
	}
	tx.Delete(schema.FrameKey(d))
	return s.encode(tx, d, data, nil)
}
