package storage

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	recordv1 "github.com/bootstore/bootstore/gen/bootstore/record/v1"
	"github.com/bootstore/bootstore/internal/digest"
	"github.com/bootstore/bootstore/internal/errdefs"
	"github.com/bootstore/bootstore/internal/names"
	"github.com/bootstore/bootstore/internal/parallel"
	"github.com/bootstore/bootstore/storage/backend"
	"github.com/bootstore/bootstore/storage/internal/records"
	"github.com/bootstore/bootstore/storage/internal/schema"
	"github.com/bootstore/bootstore/storage/internal/txn"
)

// Write sets the content of one pool.
type Write struct {
	Pool string
	// Data is the content. An owner may leave it nil for a pool that exists, whose content then stays.
	Data   []byte
	Format string
	// Autoscaler, unless nil, replaces the options.
	Autoscaler map[string]string
	// Expected, if set, is the revision that the pool must be at; 0 if it must not exist.
	Expected *uint32
	// Canary, if set, makes the content a candidate in place of the current revision.
	Canary *Canary
	// Force stores content that the pool's following stubs could not boot. An owner needs no force.
	Force bool
}

// Origin says where writes come from.
type Origin struct {
	Author string
	// Note is what the author says about the revisions that the writes make.
	Note string
	// Owner, if set, makes the content the pool's Source. A source makes a revision only when it
	// differs from the last source, so sending it again does not undo a rollback.
	Owner      string
	Generation int64
	// OwnerUID, if set, identifies what the owner belongs to. A cluster that has none gets it.
	// One that has another refuses the writes with errdefs.OtherOwner, until it is released.
	OwnerUID string
	// Region, if set, is given to a cluster that has none. A cluster in another region refuses the writes.
	Region string
}

// Written is a pool after a write.
type Written struct {
	Pool
	// Unchanged says that the write made no revision.
	Unchanged bool
	// Previous is the revision that was current until this write, or 0 if it replaced none.
	Previous uint32
	// CreatedCluster says that the cluster did not exist before the request.
	CreatedCluster bool
}

func (w poolWriter) Apply(ctx context.Context, cluster string, origin Origin, writes []Write, dryRun bool) ([]Written, error) {
	if err := checkWrites(cluster, origin, writes); err != nil {
		return nil, err
	}
	digests := digestsOf(writes)
	options := txn.Options{DryRun: dryRun}
	for i, write := range writes {
		options.Prefetch = append(options.Prefetch, schema.PoolKey(write.Pool), schema.BlobKey(digests[i]))
		options.Bytes += len(write.Data)
	}
	return txn.Update(ctx, w.db, cluster, options, func(tx *txn.Tx) ([]Written, error) {
		createsCluster := !records.ClusterExists(tx.Cluster)
		if err := records.ClaimCluster(tx, origin.OwnerUID); err != nil {
			return nil, err
		}
		if err := records.EnsureCluster(tx, origin.Region, w.admit); err != nil {
			return nil, err
		}
		if origin.Owner != "" {
			records.SetReleaseTime(tx, 0)
		}
		if err := prefetchForWrites(tx, writes, digests); err != nil {
			return nil, err
		}
		pools, err := loadWritablePools(tx, origin, writes)
		if err != nil {
			return nil, err
		}
		a := applier{core: w.core, tx: tx, origin: origin, dryRun: dryRun}
		written := make([]Written, len(pools))
		for i, pool := range pools {
			written[i], err = a.write(pool, writes[i], digests[i])
			if err != nil {
				return nil, err
			}
			written[i].CreatedCluster = createsCluster
		}
		return written, nil
	})
}

func checkWrites(cluster string, origin Origin, writes []Write) error {
	if err := errors.Join(names.CheckCluster(cluster), CheckPoolCount(len(writes)), checkNote(origin.Note)); err != nil {
		return err
	}
	if len(writes) == 0 {
		return errdefs.Invalid.Errorf("the request names no pools")
	}
	seen := make(map[string]bool, len(writes))
	for _, write := range writes {
		if err := names.Check("pool", write.Pool); err != nil {
			return err
		}
		keepsContent := write.Data == nil && origin.Owner != ""
		if err := CheckContent(write.Data); err != nil && !keepsContent {
			return fmt.Errorf("pool %q: %w", write.Pool, err)
		}
		if err := write.Canary.check(); err != nil {
			return err
		}
		if seen[write.Pool] {
			return errdefs.Invalid.Errorf("pool %q appears twice in the request", write.Pool)
		}
		seen[write.Pool] = true
	}
	return nil
}

func digestsOf(writes []Write) []digest.Digest {
	digests := make([]digest.Digest, len(writes))
	_ = parallel.Each(len(writes), func(i int) error { // hashing cannot fail
		digests[i] = digest.Of(writes[i].Data)
		return nil
	})
	return digests
}

// prefetchForWrites reads, in one request, the records that only some writes need.
func prefetchForWrites(tx *txn.Tx, writes []Write, digests []digest.Digest) error {
	var keys []backend.Key
	for i, write := range writes {
		if stored, err := tx.Get(schema.PoolKey(write.Pool)); err == nil && stored == nil {
			keys = append(keys, schema.DeletedPoolKey(write.Pool))
		}
		if records.HasGCCandidates(tx) {
			keys = append(keys, schema.GCCandidateKey(digests[i]))
		}
	}
	return tx.Prefetch(keys...)
}

// loadWritablePools loads the pool of each write. It checks what could refuse the writes, before any costly work.
func loadWritablePools(tx *txn.Tx, origin Origin, writes []Write) ([]records.Pool, error) {
	pools := make([]records.Pool, len(writes))
	poolCount := int(tx.Cluster.GetPools())
	var currentBlobs []backend.Key
	for i, write := range writes {
		pool, err := records.LoadPool(tx.Reader, write.Pool)
		if err != nil {
			return nil, err
		}
		if err := pool.CheckRevision(write.Expected); err != nil {
			return nil, err
		}
		if origin.Owner != "" && pool.GetSource() != nil && pool.GetSource().GetOwner() != origin.Owner {
			return nil, ownerError(OneOwner, pool)
		}
		switch {
		case pool.IsLive():
			currentBlobs = append(currentBlobs, schema.BlobKey(pool.Digest()))
		case write.Data == nil:
			return nil, pool.NotFound()
		default:
			poolCount++
		}
		pools[i] = pool
	}
	if err := CheckPoolCount(poolCount); err != nil {
		return nil, err
	}
	return pools, tx.Prefetch(currentBlobs...)
}

// applier makes the writes of one Apply.
type applier struct {
	*core
	tx     *txn.Tx
	origin Origin
	dryRun bool
}

func (a applier) write(pool records.Pool, write Write, d digest.Digest) (Written, error) {
	if write.Canary != nil {
		return a.writeCandidate(pool, write, d)
	}
	hasNewOptions, err := setAutoscaler(pool, write.Autoscaler, a.origin)
	if err != nil {
		return Written{}, err
	}
	previous := pool.GetCurrent().GetDigest()
	isCurrent := bytes.Equal(previous, d[:])
	fromOwner := a.origin.Owner != ""
	isNewSource := fromOwner && write.Data != nil && !bytes.Equal(pool.GetSource().GetDigest(), d[:])
	makesRevision := !isCurrent && (!fromOwner || isNewSource)

	// Content that is already current is stored all the same, which repairs it if it is damaged.
	if (makesRevision || isCurrent) && !a.dryRun {
		if err := a.blobs.Ensure(a.tx, d, write.Data, previous); err != nil {
			return Written{}, err
		}
	}
	written := Written{Unchanged: !makesRevision}
	if makesRevision {
		if err := a.checkFollowers(pool, write.Data, write.Force || fromOwner); err != nil {
			return Written{}, err
		}
		written.Previous = pool.Revision()
		if err := records.AddRevision(a.tx, pool, a.newRevision(write, d)); err != nil {
			return Written{}, err
		}
	}
	if isNewSource {
		records.AbortRollout(a.tx, pool, "the pool was adopted")
		pool.Source = &recordv1.Source{Owner: a.origin.Owner, Digest: d[:], Revision: pool.Revision()}
	}
	if fromOwner && pool.GetSource() != nil && (isNewSource || hasNewOptions) {
		pool.Source.Generation = a.origin.Generation
	}
	if makesRevision || isNewSource || hasNewOptions {
		records.SavePool(a.tx, pool, recordv1.Event_KIND_POOL_CHANGED)
	}
	written.Pool = a.poolOf(pool, a.tx.Cluster)
	return written, nil
}

func (a applier) newRevision(write Write, d digest.Digest) *recordv1.Revision {
	return &recordv1.Revision{
		Digest: d[:],
		Size:   uint32(len(write.Data)),
		Format: write.Format,
		Author: a.origin.Author,
		Note:   a.origin.Note,
	}
}
