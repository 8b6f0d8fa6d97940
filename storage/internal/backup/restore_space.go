package backup

import (
	"context"
	"fmt"
	"slices"
	"time"

	"google.golang.org/protobuf/encoding/protowire"

	recordv1 "github.com/bootstore/bootstore/gen/bootstore/record/v1"
	"github.com/bootstore/bootstore/internal/digest"
	"github.com/bootstore/bootstore/storage/backend"
	"github.com/bootstore/bootstore/storage/internal/blob"
	"github.com/bootstore/bootstore/storage/internal/records"
	"github.com/bootstore/bootstore/storage/internal/schema"
	"github.com/bootstore/bootstore/storage/internal/txn"
)

// contentLease prolongs the grace period of restored content, until the revisions that hold it have followed.
const contentLease = time.Hour

// spaceRestorer restores one space. It writes content as that arrives, and the records at the end.
type spaceRestorer struct {
	*Archiver
	options RestoreOptions
	space   string

	// saved holds the backup's records, except for the earlier revisions. There may be millions of
	// those, so histories has them packed: by pool, each value after its length.
	saved     map[backend.Key][]byte
	histories map[string][]byte
	// removed holds the blobs that had been removed on purpose.
	removed []digest.Digest
	// written holds the first bytes of the digest of all content that is in the store by now.
	written map[[8]byte]struct{}
	// pending holds the content that is still to be written.
	pending      [][]byte
	pendingBytes int

	counts Counts
}

func (a *Archiver) newSpaceRestorer(space string, options RestoreOptions) *spaceRestorer {
	return &spaceRestorer{
		Archiver:  a,
		options:   options,
		space:     space,
		saved:     map[backend.Key][]byte{},
		histories: map[string][]byte{},
		written:   map[[8]byte]struct{}{},
	}
}

func (s *spaceRestorer) add(ctx context.Context, item *recordv1.BackupItem) error {
	switch item := item.GetItem().(type) {
	case *recordv1.BackupItem_Content:
		return s.addContent(ctx, item.Content)
	case *recordv1.BackupItem_Removed:
		s.removed = append(s.removed, digest.FromBytes(item.Removed))
	case *recordv1.BackupItem_Record:
		key := backend.Key{Table: backend.Table(item.Record.GetTable()), Name: string(item.Record.GetName())}
		if key.Table == schema.Revisions.ID {
			pool := schema.PoolOf(key.Name)
			s.histories[pool] = protowire.AppendBytes(s.histories[pool], item.Record.GetValue())
		} else {
			s.saved[key] = item.Record.GetValue()
		}
	}
	return nil
}

func (s *spaceRestorer) addContent(ctx context.Context, data []byte) error {
	if s.options.DryRun {
		return nil
	}
	s.pending = append(s.pending, data)
	s.pendingBytes += len(data)
	if s.pendingBytes < txn.MaxBatchBytes && len(s.pending) < txn.StepSize {
		return nil
	}
	return s.writePendingContent(ctx)
}

func (s *spaceRestorer) writePendingContent(ctx context.Context) error {
	contents := s.pending
	s.pending, s.pendingBytes = nil, 0
	if len(contents) == 0 {
		return nil
	}
	digests := make([]digest.Digest, len(contents))
	for i, data := range contents {
		digests[i] = digest.Of(data)
		s.written[[8]byte(digests[i][:])] = struct{}{}
	}
	return s.step(ctx, contentKeys(digests), func(m *merger) error {
		for i, d := range digests {
			if err := records.MarkForCollection(m.tx, d, m.graceEnd()+contentLease.Milliseconds()); err != nil {
				return err
			}
			if err := s.Blobs.Ensure(m.tx, d, contents[i], nil); err != nil {
				return err
			}
		}
		return nil
	})
}

func contentKeys(digests []digest.Digest) []backend.Key {
	return append(schema.KeysOf(digests, schema.BlobKey), schema.KeysOf(digests, schema.GCCandidateKey)...)
}

// step runs one transaction of the restore, and adds up what it wrote.
func (s *spaceRestorer) step(ctx context.Context, prefetch []backend.Key, merge func(*merger) error) error {
	options := txn.Options{Prefetch: prefetch, DryRun: s.options.DryRun, Priority: txn.Step}
	counts, err := txn.Update(ctx, s.DB, s.space, options, func(tx *txn.Tx) (Counts, error) {
		m := &merger{spaceRestorer: s, tx: tx}
		err := merge(m)
		return m.stepCounts, err
	})
	s.counts.add(counts)
	return err
}

func (s *spaceRestorer) finish(ctx context.Context) (Counts, error) {
	err := s.writePendingContent(ctx)
	if err == nil {
		err = s.mergeTables(txn.InMemory(ctx, s.space, s.saved))
	}
	if err != nil && s.space != schema.SystemSpace {
		err = fmt.Errorf("cluster %q: %w", s.space, err)
	}
	return s.counts, err
}

// mergeTables merges every table that backups hold. A table needs a case here only if adding
// the records that the store lacks is not enough for it.
func (s *spaceRestorer) mergeTables(backup *txn.Reader) error {
	ctx := backup.Context()
	for _, table := range schema.BackedUpTablesOf(s.space) {
		var err error
		switch table {
		case schema.Clusters:
			err = s.step(ctx, nil, func(m *merger) error { return m.mergeCluster(backup) })
		case schema.Pools:
			err = s.mergePools(backup)
		case schema.DeletedPools, schema.Revisions:
			// They go with the pools.
		case schema.Tokens:
			err = s.step(ctx, nil, func(m *merger) error { return m.mergeTokens(backup) })
		default:
			err = s.addMissing(ctx, s.savedKeys(table), func(tx *txn.Tx, key backend.Key) { tx.Set(key, s.saved[key]) })
		}
		if err != nil {
			return err
		}
	}
	return s.addMissing(ctx, schema.KeysOf(s.removed, schema.BlobKey), func(tx *txn.Tx, key backend.Key) {
		blob.PutTombstone(tx, schema.DigestOf(key.Name))
	})
}

func (s *spaceRestorer) savedKeys(table *schema.Table) []backend.Key {
	var keys []backend.Key
	for key := range s.saved {
		if key.Table == table.ID {
			keys = append(keys, key)
		}
	}
	return keys
}

// addMissing calls add, in steps, for each key that the store lacks.
func (s *spaceRestorer) addMissing(ctx context.Context, keys []backend.Key, add func(*txn.Tx, backend.Key)) error {
	if s.options.DryRun {
		return nil
	}
	slices.SortFunc(keys, backend.Key.Compare)
	for batch := range slices.Chunk(keys, txn.StepSize) {
		err := s.step(ctx, batch, func(m *merger) error {
			for _, key := range batch {
				stored, err := m.tx.Get(key)
				if err != nil {
					return err
				}
				if stored == nil {
					add(m.tx, key)
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}
