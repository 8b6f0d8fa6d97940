package storage

import (
	"context"
	"slices"
	"time"

	"github.com/bootstore/bootstore/storage/backend"
	"github.com/bootstore/bootstore/storage/internal/changelog"
	"github.com/bootstore/bootstore/storage/internal/header"
	"github.com/bootstore/bootstore/storage/internal/schema"
)

// maxTokenStaleness is how long a replica trusts the tokens that it knows while others might be revoking them.
// By default, a Redis Cluster takes 15 s to agree that a node has failed.
const maxTokenStaleness = 30 * time.Second

// AwaitStart waits until the backend has answered for the first time, and fails if the store cannot use it.
func (s *Store) AwaitStart(ctx context.Context) error { return s.follower.AwaitStart(ctx) }

// Started returns nil once the store has reached its backend, and has found that the key file suits it.
func (s *Store) Started() error { return s.follower.Started() }

// Ready returns nil while the store hears from at least a part of its backend.
// Calls for the clusters in the other parts fail on their own.
func (s *Store) Ready() error { return s.follower.AnyReady() }

// FullyReady returns nil while the store hears from all of its backend.
func (s *Store) FullyReady() error { return s.follower.AllReady() }

// checkTokensCurrent fails if the replica may have missed the revocation of a token for too long.
func checkTokensCurrent(follower *changelog.Follower) error {
	return follower.CurrentWithin(schema.SystemSpace, maxTokenStaleness)
}

// readyBackend fails at once for a cluster that is not ready, rather than let each request wait for a timeout.
// The system space is exempt, because the store becomes ready only once it has read or written its header.
type readyBackend struct {
	backend.Backend
	follower *changelog.Follower
	header   *header.Keeper
}

func (b *readyBackend) check(space string) error {
	if space == schema.SystemSpace {
		return nil
	}
	return b.follower.Ready(space)
}

func (b *readyBackend) Get(ctx context.Context, space string, keys []backend.Key) ([][]byte, backend.Version, error) {
	if err := b.check(space); err != nil {
		return nil, 0, err
	}
	return b.Backend.Get(ctx, space, keys)
}

func (b *readyBackend) Scan(
	ctx context.Context, space string, table backend.Table, from string, limit int,
) (backend.Page, error) {
	if err := b.check(space); err != nil {
		return backend.Page{}, err
	}
	return b.Backend.Scan(ctx, space, table, from, limit)
}

// Commit refuses content while a rotation is due and the header is out of reach.
// The rotation might finish unseen, and the key that sealed the content would then be retired.
func (b *readyBackend) Commit(ctx context.Context, commit backend.Commit) error {
	headerErr := b.follower.Ready(schema.SystemSpace)
	if headerErr != nil && slices.ContainsFunc(commit.Writes, writesBlob) {
		isRotationDue := b.header.ActiveKey() != b.header.Keys().Newest()
		if isRotationDue {
			return headerErr
		}
	}
	return b.Backend.Commit(ctx, commit)
}

func writesBlob(item backend.Item) bool { return item.Table == schema.Blobs.ID && item.Value != nil }
