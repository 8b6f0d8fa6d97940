package txn

import (
	"context"
	"errors"
	"iter"
	"slices"
	"time"

	"github.com/bootstore/bootstore/storage/backend"
	"github.com/bootstore/bootstore/storage/internal/schema"
)

const (
	// A batch takes waiting operations until it has maxBatchOperations of them, or MaxBatchBytes.
	maxBatchOperations = 256
	// MaxBatchBytes is also a good size for the steps of a long job.
	MaxBatchBytes = 8 << 20
	// BatchTimeout bounds a batch with all its attempts.
	BatchTimeout = time.Minute
	// maxWriteLease bounds how long a replica that dies can hold up the others.
	maxWriteLease = 10 * time.Second
)

// errDryRun makes a transaction discard the writes of an operation that succeeded.
var errDryRun = errors.New("dry run")

// Options describe an operation to the batch that carries it.
type Options struct {
	// Prefetch holds keys that are read ahead, together with those of the other operations.
	Prefetch []backend.Key
	// Bytes is about how much the operation writes.
	Bytes int
	// AllowWhenFull and MayBeLost are as in backend.Commit.
	AllowWhenFull, MayBeLost bool
	// DryRun discards what the operation writes.
	DryRun bool
	// Priority says whom the operation goes before.
	Priority Priority
}

// Priority orders the operations that wait for one space. A batch has operations of one priority.
type Priority int

// The priorities.
const (
	// Normal operations go in the order of their arrival.
	Normal Priority = iota
	// Urgent operations, which are revocations, go before all others.
	Urgent
	// Step is for one step of a long job. It waits like a normal operation, but has a batch to itself.
	Step
)

// StepSize is about how many records one step of a long job may touch. It keeps each
// commit short, so that neither a backend nor the cluster's other writers wait for long.
const StepSize = 1000

type operation struct {
	Options
	ctx context.Context
	run func(*Tx) error
	// err is the outcome, once done is closed.
	err  error
	done chan struct{}
}

// Update runs update in a transaction and commits it. The function may run more than once.
// If ctx ends first, the operation may or may not take effect.
//
// One goroutine for each busy space commits its operations in batches. So the writers in one
// process share a disk flush, and never conflict with each other.
func Update[T any](ctx context.Context, db *DB, space string, options Options, update func(*Tx) (T, error)) (T, error) {
	var result, zero T
	op := &operation{Options: options, ctx: ctx, done: make(chan struct{})}
	op.run = func(tx *Tx) (err error) {
		result, err = update(tx)
		if err == nil && options.DryRun {
			return errDryRun
		}
		return err
	}
	if err := db.enqueue(space, op); err != nil {
		return zero, err
	}
	select {
	case <-op.done:
		if op.err != nil && !errors.Is(op.err, errDryRun) {
			return zero, op.err
		}
		return result, nil
	case <-ctx.Done():
		return zero, ctx.Err()
	}
}

// Write is Update for an operation without a result.
func (db *DB) Write(ctx context.Context, space string, options Options, write func(*Tx) error) error {
	_, err := Update(ctx, db, space, options, func(tx *Tx) (struct{}, error) { return struct{}{}, write(tx) })
	return err
}

func (db *DB) enqueue(space string, op *operation) error {
	db.mu.Lock()
	defer db.mu.Unlock()
	if db.lifetime.Err() != nil {
		return ErrClosed
	}
	queue, hasCommitter := db.queues[space]
	place := len(queue)
	if op.Priority == Urgent {
		if i := slices.IndexFunc(queue, func(waiting *operation) bool { return waiting.Priority != Urgent }); i >= 0 {
			place = i
		}
	}
	db.queues[space] = slices.Insert(queue, place, op)
	if !hasCommitter {
		db.committers.Go(func() { db.commitQueue(space) })
	}
	return nil
}

func (db *DB) commitQueue(space string) {
	for batch := db.nextBatch(space); batch != nil; batch = db.nextBatch(space) {
		err := db.commitBatch(space, batch)
		if err != nil && db.lifetime.Err() != nil {
			err = ErrClosed
		}
		for _, op := range batch {
			if err != nil {
				op.err = err
			}
			close(op.done)
		}
	}
}

// nextBatch takes operations from the queue of a space. If there are none, it removes the queue and returns nil.
func (db *DB) nextBatch(space string) []*operation {
	db.mu.Lock()
	defer db.mu.Unlock()
	queue := db.queues[space]
	if len(queue) == 0 {
		delete(db.queues, space)
		return nil
	}
	first := queue[0]
	batch := []*operation{first}
	size := first.Bytes
	for _, op := range queue[1:min(len(queue), maxBatchOperations)] {
		size += op.Bytes
		if size > MaxBatchBytes || !op.canShareBatchWith(first) {
			break
		}
		batch = append(batch, op)
	}
	db.queues[space] = slices.Delete(queue, 0, len(batch))
	return batch
}

func (o Options) canShareBatchWith(other *operation) bool {
	return o.Priority != Step && o.Priority == other.Priority && o.AllowWhenFull == other.AllowWhenFull && o.DryRun == other.DryRun
}

// commitBatch attempts a batch until it meets no conflict. An error that it returns is that of every operation.
func (db *DB) commitBatch(space string, batch []*operation) error {
	ctx, cancel := context.WithTimeout(backend.WithCallers(db.lifetime, callersOf(batch)), BatchTimeout)
	defer cancel()
	start := time.Now()
	err := db.attempt(ctx, space, batch)
	lease := 2*time.Since(start) + 10*time.Millisecond
	for retry := 0; errors.Is(err, backend.ErrConflict); retry++ {
		// Without the lease, another replica's quick writes could starve a slow one here.
		db.backend.AcquireWriteLease(ctx, space, min(lease<<min(retry, 10), maxWriteLease))
		if err := backOff(ctx, retry); err != nil {
			return err
		}
		err = db.attempt(ctx, space, batch)
	}
	return err
}

func callersOf(batch []*operation) iter.Seq[context.Context] {
	return func(yield func(context.Context) bool) {
		for _, op := range batch {
			if !yield(op.ctx) {
				return
			}
		}
	}
}

func (db *DB) attempt(ctx context.Context, space string, batch []*operation) error {
	tx := db.begin(ctx, space)
	keys := []backend.Key{schema.ClusterKey}
	for _, op := range batch {
		keys = append(keys, op.Prefetch...)
	}
	if err := tx.Prefetch(keys...); err != nil {
		return err
	}
	anySucceeded := false
	for _, op := range batch {
		op.err = op.ctx.Err()
		if op.err == nil {
			op.err = tx.run(op.run)
		}
		if errors.Is(op.err, backend.ErrConflict) {
			return backend.ErrConflict
		}
		anySucceeded = anySucceeded || op.err == nil
	}
	if !anySucceeded {
		return nil
	}
	return db.commit(tx, batch)
}
