package storage

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"

	recordv1 "github.com/bootstore/bootstore/gen/bootstore/record/v1"
	"github.com/bootstore/bootstore/internal/errdefs"
	"github.com/bootstore/bootstore/storage/internal/records"
	"github.com/bootstore/bootstore/storage/internal/schema"
	"github.com/bootstore/bootstore/storage/internal/txn"
)

const (
	// A replica remembers at least this many of the latest revocations of each kind, and at most twice as many.
	rememberedRevocations = 20_000
	writeBackRetryPause   = 500 * time.Millisecond
)

// revocationKeeper keeps what was revoked from working again when a backend loses writes, as Redis does when it
// goes back to an older snapshot. It remembers the revocations that this replica has seen. Those count beside the
// backend's records at all times, and it writes them back whenever the change log does not continue.
type revocationKeeper struct {
	db     *txn.DB
	logger *slog.Logger

	mu    sync.Mutex
	links recentMap[poolID, *recordv1.Links]
	// tokens holds the name of each revoked token's record, by its proof.
	tokens recentMap[string, string]

	writeBackRequests chan struct{}
	stop              context.CancelFunc
	running           sync.WaitGroup
}

func startRevocationKeeper(db *txn.DB, logger *slog.Logger) *revocationKeeper {
	ctx, stop := context.WithCancel(context.Background())
	k := &revocationKeeper{db: db, logger: logger, writeBackRequests: make(chan struct{}, 1), stop: stop}
	k.running.Go(func() { k.writeBackOnRequest(ctx) })
	return k
}

func (k *revocationKeeper) close() {
	k.stop()
	k.running.Wait()
}

// mergeLinks remembers the revocations in a pool's links, and returns those with all that this replica has seen.
func (k *revocationKeeper) mergeLinks(id poolID, links *recordv1.Links) *recordv1.Links {
	k.mu.Lock()
	defer k.mu.Unlock()
	seen, _ := k.links.get(id)
	merged := records.WithRevocationsOf(links, seen)
	if records.HasRevocations(merged) {
		k.links.set(id, merged)
	}
	return merged
}

func (k *revocationKeeper) isRevoked(proof []byte) bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	_, found := k.tokens.get(string(proof))
	return found
}

// OnEvent implements changelog.Subscriber. The links report their own events, through mergeLinks.
func (k *revocationKeeper) OnEvent(_ string, event *recordv1.Event) {
	if len(event.GetProof()) > 0 {
		k.mu.Lock()
		defer k.mu.Unlock()
		k.tokens.set(string(event.GetProof()), event.GetName())
	}
}

// Reset implements changelog.Subscriber. Unlike a cache, the keeper forgets nothing.
func (k *revocationKeeper) Reset() {
	select {
	case k.writeBackRequests <- struct{}{}:
	default:
	}
}

func (k *revocationKeeper) writeBackOnRequest(ctx context.Context) {
	var retry <-chan time.Time
	for {
		select {
		case <-ctx.Done():
			return
		case <-k.writeBackRequests:
		case <-retry:
		}
		err := k.writeBack(ctx)
		if err != nil && retry == nil && ctx.Err() == nil {
			k.logger.Error("cannot write revocations back yet; they hold on this replica meanwhile", "error", err)
		}
		retry = nil
		if err != nil {
			retry = time.After(writeBackRetryPause)
		}
	}
}

// writeBack writes every remembered revocation that the backend lacks. One cluster's failure does not stop the others.
func (k *revocationKeeper) writeBack(ctx context.Context) error {
	k.mu.Lock()
	tokens, links := k.tokens.all(), k.links.all()
	k.mu.Unlock()

	var failures []error
	for proofs := range slices.Chunk(slices.Collect(maps.Keys(tokens)), txn.StepSize) {
		failures = append(failures, k.writeBackTokens(ctx, proofs, tokens))
	}
	poolsByCluster := map[string][]string{}
	for id := range links {
		poolsByCluster[id.cluster] = append(poolsByCluster[id.cluster], id.pool)
	}
	for cluster, poolNames := range poolsByCluster {
		for batch := range slices.Chunk(poolNames, txn.StepSize) {
			failures = append(failures, k.writeBackLinks(ctx, cluster, batch, links))
		}
	}
	return cmp.Or(failures...)
}

func (k *revocationKeeper) writeBackTokens(ctx context.Context, proofs []string, nameOf map[string]string) error {
	options := txn.Options{AllowWhenFull: true, Priority: txn.Urgent}
	for _, proof := range proofs {
		options.Prefetch = append(options.Prefetch, schema.RevokedTokenKey([]byte(proof)), schema.Tokens.Key(nameOf[proof]))
	}
	return k.db.Write(ctx, schema.SystemSpace, options, func(tx *txn.Tx) error {
		for _, proof := range proofs {
			tombstone, err := tx.Get(schema.RevokedTokenKey([]byte(proof)))
			if err == nil && tombstone == nil {
				err = records.RevokeProof(tx, nameOf[proof], []byte(proof))
			}
			if err != nil && !errors.Is(err, errdefs.Damaged) {
				return err
			}
		}
		return nil
	})
}

func (k *revocationKeeper) writeBackLinks(
	ctx context.Context, cluster string, poolNames []string, seen map[poolID]*recordv1.Links,
) error {
	options := txn.Options{Prefetch: records.PoolKeys(poolNames...), AllowWhenFull: true, Priority: txn.Urgent}
	return k.db.Write(ctx, cluster, options, func(tx *txn.Tx) error {
		for _, name := range poolNames {
			pool, err := records.LoadPool(tx.Reader, name)
			if errors.Is(err, errdefs.Damaged) {
				continue // its links get 503
			}
			if err != nil {
				return err
			}
			merged := records.WithRevocationsOf(pool.GetLinks(), seen[poolID{cluster, name}])
			if !proto.Equal(merged, pool.GetLinks()) {
				pool.Links = merged
				records.SavePool(tx, pool, recordv1.Event_KIND_LINKS_REVOKED)
			}
		}
		return nil
	})
}

// recentMap is a map that keeps only the entries that were set last. Its zero value is empty.
type recentMap[K comparable, V any] struct{ newer, older map[K]V }

func (m *recentMap[K, V]) get(key K) (V, bool) {
	if value, found := m.newer[key]; found {
		return value, true
	}
	value, found := m.older[key]
	return value, found
}

func (m *recentMap[K, V]) set(key K, value V) {
	if m.newer == nil || len(m.newer) >= rememberedRevocations {
		m.older = m.newer
		m.newer = map[K]V{}
	}
	m.newer[key] = value
}

func (m *recentMap[K, V]) all() map[K]V {
	all := map[K]V{}
	maps.Copy(all, m.older)
	maps.Copy(all, m.newer)
	return all
}
