package blob

import (
	"context"
	"slices"

	recordv1 "github.com/bootstore/bootstore/gen/bootstore/record/v1"
	"github.com/bootstore/bootstore/internal/digest"
	"github.com/bootstore/bootstore/internal/errdefs"
	"github.com/bootstore/bootstore/storage/internal/schema"
	"github.com/bootstore/bootstore/storage/internal/txn"
)

// maxInlineFrame keeps the blobs table cheap to scan. A larger frame goes into the frames table.
const maxInlineFrame = 8 << 10

// frameSize returns the length of a blob's sealed frame, wherever that is stored.
func frameSize(record *recordv1.Blob) int { return len(record.GetFrame()) + int(record.GetFrameSize()) }

// associatedData ties a sealed frame to its place, so that it opens nowhere else.
func associatedData(cluster string, d digest.Digest, base []byte) []byte {
	return slices.Concat([]byte(cluster), []byte{0}, d[:], base)
}

// putSealed seals a frame and writes it with its record.
func (s *Store) putSealed(tx *txn.Tx, d digest.Digest, size int, base, frame []byte) error {
	sealed, keyID, err := s.Seal(tx, frame, associatedData(tx.Space(), d, base))
	if err != nil {
		return err
	}
	record := &recordv1.Blob{Size: uint32(size), Base: base, Key: keyID, Place: &recordv1.Blob_Frame{Frame: sealed}}
	if len(sealed) > maxInlineFrame {
		record.Place = &recordv1.Blob_FrameSize{FrameSize: uint32(len(sealed))}
		tx.Set(schema.FrameKey(d), sealed)
	}
	tx.Put(schema.BlobKey(d), record)
	return nil
}

// Seal encrypts data with the master key of the transaction's space, and returns the id of that key.
func (s *Store) Seal(tx *txn.Tx, data, place []byte) (sealed []byte, keyID uint32, err error) {
	keyID, err = s.sealingKey(tx)
	if err != nil {
		return nil, 0, err
	}
	master, err := s.header.Master(keyID)
	if err != nil {
		return nil, 0, err
	}
	return master.Seal(nil, nil, data, place), keyID, nil
}

// sealingKey returns the master key for the cluster's new blobs. It is kept in the cluster's record, so
// a replica that has not heard of a rotation cannot seal with the old key after the rotation has passed the cluster.
func (s *Store) sealingKey(tx *txn.Tx) (uint32, error) {
	if tx.Cluster.GetKey() == 0 {
		stored, err := s.header.Read(tx.Context())
		if err != nil {
			return 0, err
		}
		tx.Cluster.Key = stored.GetActiveKey()
	}
	tx.Cluster.Key = max(tx.Cluster.GetKey(), s.header.ActiveKey())
	return tx.Cluster.GetKey(), nil
}

// unseal returns a blob's frame.
func (s *Store) unseal(r *txn.Reader, d digest.Digest, record *recordv1.Blob) ([]byte, error) {
	sealed := record.GetFrame()
	if sealed == nil {
		var err error
		sealed, err = r.GetLarge(schema.FrameKey(d))
		if err != nil {
			return nil, err
		}
	}
	return s.Open(r.Context(), sealed, record.GetKey(), associatedData(r.Space(), d, record.GetBase()))
}

// Open decrypts what Seal returned for the same place.
func (s *Store) Open(ctx context.Context, sealed []byte, keyID uint32, place []byte) ([]byte, error) {
	master, err := s.header.Master(keyID)
	if err != nil {
		// The key may be that of a rotation which this replica has not heard of.
		stored, headerErr := s.header.Read(ctx)
		if _, inUse := stored.GetKeys()[keyID]; inUse || headerErr != nil {
			return nil, err
		}
		return nil, errdefs.Damaged.Errorf("sealed with unknown master key %d", keyID)
	}
	data, err := master.Open(nil, nil, sealed, place)
	if err != nil {
		return nil, errdefs.Damaged.Errorf("its seal does not open")
	}
	return data, nil
}
