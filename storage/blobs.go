package storage

import (
	"context"
	"errors"

	"github.com/bootstore/bootstore/internal/digest"
	"github.com/bootstore/bootstore/internal/errdefs"
	"github.com/bootstore/bootstore/internal/limits"
	"github.com/bootstore/bootstore/internal/names"
	"github.com/bootstore/bootstore/storage/backend"
	"github.com/bootstore/bootstore/storage/internal/blob"
	"github.com/bootstore/bootstore/storage/internal/records"
	"github.com/bootstore/bootstore/storage/internal/schema"
	"github.com/bootstore/bootstore/storage/internal/txn"
)

// Blobs reads and writes content by digest.
type Blobs interface {
	// Get returns exactly the bytes of a digest, or an error.
	Get(ctx context.Context, cluster string, d digest.Digest) (Content, error)
	// Put stores content that no revision holds. It stays for the grace period, unless a pool takes it.
	Put(ctx context.Context, cluster string, data []byte) (digest.Digest, error)
}

// Collector removes content that no revision holds. Several replicas may do so at the same time.
// Both methods return the number of blobs removed.
type Collector interface {
	// Collect removes a cluster's content whose grace period is over, or with skipGrace all that is not held.
	Collect(ctx context.Context, cluster string, skipGrace bool) (int, error)
	// CollectAll collects in every cluster, deleted ones included.
	CollectAll(ctx context.Context) (int, error)
}

// Content is a blob's bytes, in a form that can be sent without a copy.
type Content = blob.Content

// ContentOf returns data as Content. Data must not change afterwards.
func ContentOf(data []byte) Content { return blob.ContentOf(data) }

// CheckContent refuses content that no blob may have.
func CheckContent(data []byte) error {
	if len(data) == 0 {
		return errdefs.Invalid.Errorf("the content is empty")
	}
	if len(data) > limits.Payload {
		return errdefs.TooLarge.Errorf("the content has %d bytes; the limit is %d MiB a payload", len(data), limits.Payload>>20)
	}
	return nil
}

type blobs struct{ *core }

func (b blobs) Get(ctx context.Context, cluster string, d digest.Digest) (Content, error) {
	return b.blobs.Get(ctx, cluster, d)
}

func (b blobs) Put(ctx context.Context, cluster string, data []byte) (digest.Digest, error) {
	if err := errors.Join(names.CheckCluster(cluster), CheckContent(data)); err != nil {
		return digest.Digest{}, err
	}
	d := digest.Of(data)
	options := txn.Options{Prefetch: []backend.Key{schema.BlobKey(d), schema.GCCandidateKey(d)}, Bytes: len(data)}
	return d, b.db.Write(ctx, cluster, options, func(tx *txn.Tx) error {
		if err := records.EnsureCluster(tx, "", b.admit); err != nil {
			return err
		}
		if err := records.MarkForCollection(tx, d, b.graceEnd(tx)); err != nil {
			return err
		}
		return b.blobs.Ensure(tx, d, data, nil)
	})
}
