package blob

import (
	"context"

	recordv1 "github.com/bootstore/bootstore/gen/bootstore/record/v1"
	"github.com/bootstore/bootstore/internal/digest"
	"github.com/bootstore/bootstore/storage/internal/schema"
	"github.com/bootstore/bootstore/storage/internal/txn"
)

// RaiseKey makes all later seals in a space use this master key, or a later one.
func (s *Store) RaiseKey(ctx context.Context, space string, keyID uint32) error {
	return s.db.Write(ctx, space, txn.Options{}, func(tx *txn.Tx) error {
		tx.Cluster.Key = max(tx.Cluster.GetKey(), keyID)
		return nil
	})
}

// Reseal seals a cluster's blobs with a master key, unless they have that or a later one.
// It works in batches, and returns the number of blobs that it sealed again.
func (s *Store) Reseal(ctx context.Context, cluster string, keyID uint32) (int, error) {
	if err := s.RaiseKey(ctx, cluster, keyID); err != nil {
		return 0, err
	}
	batches, err := s.batchesSealedBefore(ctx, cluster, keyID)
	if err != nil {
		return 0, err
	}
	count := 0
	for _, batch := range batches {
		options := txn.Options{Prefetch: schema.KeysOf(batch, schema.BlobKey), Priority: txn.Step}
		err := s.db.Write(ctx, cluster, options, func(tx *txn.Tx) error {
			for _, d := range batch {
				// A damaged blob is of no use under any key.
				if err := s.reseal(tx, d); err != nil && !IsLost(err) {
					return err
				}
			}
			return nil
		})
		if err != nil {
			return count, err
		}
		count += len(batch)
	}
	return count, nil
}

// batchesSealedBefore returns the blobs that are sealed with a key before keyID, in batches that fit a commit.
func (s *Store) batchesSealedBefore(ctx context.Context, cluster string, keyID uint32) ([][]digest.Digest, error) {
	var batches [][]digest.Digest
	batchBytes := 0
	err := s.StreamRecords(ctx, cluster, func(d digest.Digest, record *recordv1.Blob) {
		if !Exists(record) || record.GetKey() >= keyID {
			return
		}
		if len(batches) == 0 || len(batches[len(batches)-1]) == txn.StepSize || batchBytes+frameSize(record) > txn.MaxBatchBytes {
			batches = append(batches, nil)
			batchBytes = 0
		}
		last := len(batches) - 1
		batches[last] = append(batches[last], d)
		batchBytes += frameSize(record)
	})
	return batches, err
}

func (s *Store) reseal(tx *txn.Tx, d digest.Digest) error {
	record, err := LoadRecord(tx.Reader, d)
	if err != nil || !Exists(record) {
		return err
	}
	frame, err := s.unseal(tx.Reader, d, record)
	if err != nil {
		return err
	}
	return s.putSealed(tx, d, int(record.GetSize()), record.GetBase(), frame)
}
