// Package txn reads and changes the records of a space in transactions.
//
// Each space has one version. A transaction commits only if that is still the version that it read, and
// otherwise runs again. So the writes to a cluster are serial, on any number of replicas.
package txn

import (
	"context"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	recordv1 "github.com/bootstore/bootstore/gen/bootstore/record/v1"
	"github.com/bootstore/bootstore/internal/errdefs"
	"github.com/bootstore/bootstore/storage/backend"
	"github.com/bootstore/bootstore/storage/internal/schema"
)

// ErrClosed is the error of all work that the store's shutdown ends.
var ErrClosed = errdefs.Unavailable.Errorf("the server is shutting down")

// ChangeLog is what transactions need from the follower of the change log.
type ChangeLog interface {
	// Committed is called with each change that this replica has committed, before its writer learns of it.
	Committed(change *recordv1.Change)
	// PollSoon is called after a commit whose outcome is not known.
	PollSoon(space string)
}

// DB runs transactions on a backend. It is safe for concurrent use.
type DB struct {
	backend backend.Backend
	log     ChangeLog
	clock   func() time.Time

	// lifetime ends with Close, which waits for the committers.
	lifetime   context.Context
	stop       context.CancelFunc
	committers sync.WaitGroup

	mu sync.Mutex
	// queues holds the waiting operations by space. It has a key for as long as that space's committer runs.
	queues map[string][]*operation
}

// NewDB returns a DB. The backend stays the caller's to close.
func NewDB(b backend.Backend, log ChangeLog, clock func() time.Time) *DB {
	db := &DB{backend: b, log: log, clock: clock, queues: map[string][]*operation{}}
	db.lifetime, db.stop = context.WithCancel(context.Background())
	return db
}

// Close waits for the commits in flight. Later writes fail with ErrClosed.
func (db *DB) Close() {
	db.mu.Lock()
	db.stop()
	db.mu.Unlock()
	db.committers.Wait()
}

// Now returns the time in Unix milliseconds, as records hold it.
func (db *DB) Now() int64 { return db.clock().UnixMilli() }

// Spaces returns the sorted names of the spaces of some kinds.
func (db *DB) Spaces(ctx context.Context, scopes ...schema.Scope) ([]string, error) {
	spaces, err := db.backend.Spaces(ctx)
	spaces = slices.DeleteFunc(spaces, func(space string) bool { return !slices.Contains(scopes, schema.ScopeOf(space)) })
	slices.Sort(spaces)
	return spaces, err
}

// ClusterSpaces returns the sorted names of all clusters, deleted ones included.
func (db *DB) ClusterSpaces(ctx context.Context) ([]string, error) {
	return db.Spaces(ctx, schema.ClusterScope)
}

// Source returns the backend.Page.Source of a space as it is now.
func (db *DB) Source(ctx context.Context, space string) (string, error) {
	page, err := db.backend.Scan(ctx, space, schema.Clusters.ID, "", 1)
	return page.Source, err
}

// backOff waits for a random time that grows with the attempt, to let a rival writer finish.
func backOff(ctx context.Context, attempt int) error {
	select {
	case <-time.After(rand.N(100 * time.Microsecond << min(attempt, 7))):
		return nil
	case <-ctx.Done():
		return errdefs.Unavailable.Errorf("the cluster is too busy: %w", ctx.Err())
	}
}
