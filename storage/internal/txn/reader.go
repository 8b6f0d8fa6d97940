package txn

import (
	"context"
	"errors"
	"slices"

	"github.com/bootstore/bootstore/internal/limits"
	"github.com/bootstore/bootstore/storage/backend"
	"github.com/bootstore/bootstore/storage/internal/schema"
)

const (
	// PageSize is how many records to ask a backend for at once.
	PageSize = 1000
	// boundedPageSize lets a full cluster's pools come in one page, which no writer can disturb.
	boundedPageSize = limits.Pools + PageSize
	// maxReadAttempts is how often a read may meet a conflict before it queues with the writers.
	maxReadAttempts = 3
)

// Reader reads the records of one space, and asks the backend for each key only once.
// It belongs to one request, and is not safe for concurrent use.
type Reader struct {
	ctx   context.Context
	space string
	// backend is nil for a reader that has all its records in overlay.
	backend backend.Records
	// fetched holds what the backend returned, with nil for a missing key.
	fetched map[backend.Key][]byte
	// overlay hides the backend's records. It holds a transaction's writes, with nil for a deletion.
	overlay map[backend.Key][]byte

	// pinned makes the reader fail with backend.ErrConflict rather than mix two versions.
	pinned     bool
	hasVersion bool
	version    backend.Version
}

// Unpinned returns a reader whose reads may each see another version of the space.
func (db *DB) Unpinned(ctx context.Context, space string) *Reader {
	return &Reader{ctx: ctx, space: space, backend: db.backend, fetched: map[backend.Key][]byte{}}
}

// InMemory returns a reader of the given records, which needs no backend.
func InMemory(ctx context.Context, space string, records map[backend.Key][]byte) *Reader {
	return &Reader{ctx: ctx, space: space, overlay: records}
}

// Read runs read on one version of a space. It runs it again if the space changes meanwhile.
// In the end it queues with the writers, so that no stream of writes can starve it.
func Read[T any](ctx context.Context, db *DB, space string, read func(*Reader) (T, error)) (T, error) {
	for attempt := range maxReadAttempts {
		r := db.Unpinned(ctx, space)
		r.pinned = true
		result, err := read(r)
		if !errors.Is(err, backend.ErrConflict) {
			return result, err
		}
		if err := backOff(ctx, attempt); err != nil {
			return result, err
		}
	}
	return Update(ctx, db, space, Options{DryRun: true}, func(tx *Tx) (T, error) { return read(tx.Reader) })
}

// Context returns the context of the reader's request.
func (r *Reader) Context() context.Context { return r.ctx }

// Space returns the name of the reader's space.
func (r *Reader) Space() string { return r.space }

func (r *Reader) checkVersion(version backend.Version) error {
	if r.pinned && r.hasVersion && version != r.version {
		return backend.ErrConflict
	}
	r.hasVersion = true
	r.version = version
	return nil
}

// lookUp returns a key's value if the reader knows it without asking the backend.
func (r *Reader) lookUp(key backend.Key) (value []byte, known bool) {
	value, known = r.overlay[key]
	if known || r.backend == nil {
		return value, true
	}
	value, known = r.fetched[key]
	return value, known
}

// Prefetch reads the keys that the reader does not know yet, in one request.
func (r *Reader) Prefetch(keys ...backend.Key) error {
	keys = slices.DeleteFunc(slices.Clone(keys), func(key backend.Key) bool {
		_, known := r.lookUp(key)
		return known
	})
	if len(keys) == 0 {
		return nil
	}
	values, version, err := r.backend.Get(r.ctx, r.space, keys)
	if err != nil {
		return err
	}
	if err := r.checkVersion(version); err != nil {
		return err
	}
	for i, key := range keys {
		r.fetched[key] = values[i]
	}
	return nil
}

// Get returns a key's value, or nil.
func (r *Reader) Get(key backend.Key) ([]byte, error) {
	if value, known := r.lookUp(key); known {
		return value, nil
	}
	if err := r.Prefetch(key); err != nil {
		return nil, err
	}
	return r.fetched[key], nil
}

// GetLarge is Get for a value that is too large to keep for a second read.
func (r *Reader) GetLarge(key backend.Key) ([]byte, error) {
	defer delete(r.fetched, key)
	return r.Get(key)
}

// Scan calls visit once for each record of a table, in any order. The visitor must not write.
func (r *Reader) Scan(table *schema.Table, visit func(name string, value []byte) error) error {
	// A backend may return a record twice, and the overlay may hide it.
	seen := map[string]bool{}
	visitOnce := func(name string, value []byte) error {
		isNew := !seen[name]
		seen[name] = true
		if !isNew || value == nil {
			return nil
		}
		return visit(name, value)
	}
	for key, value := range r.overlay {
		if key.Table != table.ID {
			continue
		}
		if err := visitOnce(key.Name, value); err != nil {
			return err
		}
	}
	if r.backend == nil {
		return nil
	}
	return r.scanBackend(table, visitOnce)
}

// Stream calls visit for the records of a table that may have millions, and keeps nothing in memory.
// Writes go on meanwhile. A record that exists throughout is visited at least once, and seldom twice.
func (db *DB) Stream(ctx context.Context, space string, table *schema.Table, visit func(name string, value []byte) error) error {
	return db.Unpinned(ctx, space).scanBackend(table, visit)
}

func (r *Reader) scanBackend(table *schema.Table, visit func(name string, value []byte) error) error {
	pageSize := PageSize
	if table.Bounded {
		pageSize = boundedPageSize
	}
	from := ""
	for {
		if err := r.ctx.Err(); err != nil {
			return err
		}
		page, err := r.backend.Scan(r.ctx, r.space, table.ID, from, pageSize)
		if err != nil {
			return err
		}
		if err := r.checkVersion(page.Version); err != nil {
			return err
		}
		for _, item := range page.Items {
			if err := visit(item.Name, item.Value); err != nil {
				return err
			}
		}
		if page.Next == "" {
			return nil
		}
		from = page.Next
	}
}
