package bolt

import (
	"context"
	"errors"
	"slices"

	"go.etcd.io/bbolt"

	"github.com/bootstore/bootstore/internal/errdefs"
	"github.com/bootstore/bootstore/storage/backend"
)

type pendingCommit struct {
	backend.Commit
	// done and err belong to whoever holds Backend.flushing.
	done bool
	err  error
}

// Commit implements backend.Records. Commits that arrive during a disk flush share the next one.
func (b *Backend) Commit(ctx context.Context, commit backend.Commit) error {
	if len(commit.Writes) == 0 && len(commit.Entry) == 0 {
		_, version, err := b.Get(ctx, commit.Space, nil)
		if err == nil && version != commit.Expected {
			return backend.ErrConflict
		}
		return err
	}
	mine := &pendingCommit{Commit: commit}
	b.mu.Lock()
	b.pending = append(b.pending, mine)
	b.mu.Unlock()

	b.flushing.Lock()
	defer b.flushing.Unlock()
	if !mine.done {
		b.flush(b.takePending())
	}
	return mine.err
}

func (b *Backend) takePending() []*pendingCommit {
	b.mu.Lock()
	defer b.mu.Unlock()
	batch := b.pending
	b.pending = nil
	return batch
}

// flush writes a batch, and gives each commit its outcome. On a full disk or after damage, it tries them one by one.
func (b *Backend) flush(batch []*pendingCommit) {
	err := b.write(batch)
	if errors.Is(err, errLogDamaged) {
		if renewErr := b.renewLog(); renewErr == nil {
			err = b.write(batch)
		}
	}
	if (isFull(err) || errors.Is(err, errdefs.Damaged)) && len(batch) > 1 {
		for i := range batch {
			b.flush(batch[i : i+1])
		}
		return
	}
	for isFull(err) && batch[0].AllowWhenFull {
		hasShrunk := b.reserve.shrink()
		if !hasShrunk {
			break
		}
		err = b.write(batch)
	}
	for _, commit := range batch {
		commit.done = true
		if err != nil {
			commit.err = asWriteError(err)
		}
	}
}

func asWriteError(err error) error {
	if isFull(err) {
		return errFull
	}
	if errors.Is(err, errdefs.Damaged) {
		return err
	}
	return errdefs.Unavailable.Errorf("writing the store: %w", err)
}

func (b *Backend) write(batch []*pendingCommit) error {
	return b.update(func(tx *bbolt.Tx, s snapshot) error {
		limit := fileSizeLimit()
		b.db.AllocSize = growthStep(tx.Size(), limit)
		if slices.ContainsFunc(batch, func(commit *pendingCommit) bool { return !commit.AllowWhenFull }) {
			if err := b.checkReserve(tx.Size(), sizeOf(batch), limit); err != nil {
				return err
			}
		}
		writer := batchWriter{tx: tx, snapshot: s, versions: map[string]backend.Version{}, heads: map[int]backend.Position{}}
		for _, commit := range batch {
			checked, err := writer.check(commit.Commit)
			if errors.Is(err, errLogDamaged) {
				return err
			}
			commit.err = err
			if err != nil {
				continue
			}
			if err := writer.apply(checked); err != nil {
				return err
			}
		}
		return nil
	})
}

// checkReserve fills the disk reserve, and fails if a write of this size would leave too little of it.
// Free pages in the store count towards the reserve.
func (b *Backend) checkReserve(fileSize, writeSize, sizeLimit int64) error {
	freeAfterWrite := int64(b.db.Stats().FreeAlloc) - writeSize
	// Under a limit for each file, the reserve has to be in the store's own.
	if fileSize-freeAfterWrite > sizeLimit-min(sizeLimit/4, maxReserve) {
		return errFull
	}
	lacking := b.reserve.fill(fileSize - freeAfterWrite)
	if lacking > 0 && freeAfterWrite < lacking {
		return errFull
	}
	return nil
}

func sizeOf(batch []*pendingCommit) int64 {
	var size int64
	for _, commit := range batch {
		for _, item := range commit.Writes {
			size += int64(len(item.Name) + len(item.Value))
		}
	}
	return size
}
