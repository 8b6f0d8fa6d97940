package storage

import (
	"cmp"
	"context"
	"log/slog"
	"slices"
	"time"

	"github.com/bootstore/bootstore/internal/keyring"
	"github.com/bootstore/bootstore/storage/backend"
	"github.com/bootstore/bootstore/storage/internal/backup"
	"github.com/bootstore/bootstore/storage/internal/blob"
	"github.com/bootstore/bootstore/storage/internal/bootlog"
	"github.com/bootstore/bootstore/storage/internal/cache"
	"github.com/bootstore/bootstore/storage/internal/changelog"
	"github.com/bootstore/bootstore/storage/internal/gc"
	"github.com/bootstore/bootstore/storage/internal/header"
	"github.com/bootstore/bootstore/storage/internal/records"
	"github.com/bootstore/bootstore/storage/internal/txn"
)

// Defaults for Options.
const (
	DefaultGrace      = 7 * 24 * time.Hour
	DefaultCacheBytes = 32 << 20
)

// Options configure a Store.
type Options struct {
	// Keys returns the current key file.
	Keys func() *keyring.Keyring
	// Grace is how long content stays after it loses its last holder.
	Grace time.Duration
	// CacheBytes bounds the content kept in memory; 0 means DefaultCacheBytes.
	CacheBytes uint64
	// Admit, if set, judges each change of a cluster's settings.
	Admit AdmitFunc
	// CheckFollower, if set, says why a following stub of some kind could not boot this content.
	CheckFollower func(kind string, content []byte) error
	// OnRolloutEnd, if set, is called when this replica has ended a rollout because of its machines.
	OnRolloutEnd func(Pool)
	// TempDir holds a backup, still sealed, while a restore checks it; "" means the system's folder.
	TempDir string
	// Now is the clock; nil means time.Now.
	Now func() time.Time
	// Logger gets failures of background work; nil discards them.
	Logger *slog.Logger
}

// Store is an open store. It and its parts are safe for concurrent use.
type Store struct {
	Clusters   Clusters
	Pools      PoolReader
	PoolWriter PoolWriter
	Revisions  RevisionReader
	History    HistoryEditor
	Blobs      Blobs
	Links      Links
	Boots      Boots
	Rollouts   Rollouts
	Tokens     Tokens
	Changes    Changes
	Collector  Collector
	Inspector  Inspector
	Backups    Backups
	Keys       Keys

	db          *txn.DB
	follower    *changelog.Follower
	limiter     *cache.Limiter
	revocations *revocationKeeper
	reports     *reportQueue
}

// core is what the parts of a store share.
type core struct {
	db       *txn.DB
	blobs    *blob.Store
	bootLog  *bootlog.Log
	activity *activityCounter
	// runningRollouts holds the pools that this replica has seen with a running rollout.
	runningRollouts poolIDSet
	grace           time.Duration
	admit           records.AdmitFunc
	checkFollower   func(kind string, content []byte) error
}

func (c *core) graceEnd(tx *txn.Tx) int64 { return tx.Now + c.grace.Milliseconds() }

// Open starts a store on a backend, which stays the caller's to close.
// It refuses a backend of a newer format, or one that was written with another key.
// If a shared backend is out of reach, the store opens all the same and is not ready: see AwaitStart.
func Open(ctx context.Context, b backend.Backend, options Options) (*Store, error) {
	if options.Now == nil {
		options.Now = time.Now
	}
	logger := cmp.Or(options.Logger, slog.New(slog.DiscardHandler))
	follower := changelog.NewFollower(b, logger)
	guarded := &readyBackend{Backend: b, follower: follower}
	db := txn.NewDB(guarded, follower, options.Now)
	keeper := header.NewKeeper(db, options.Keys)
	guarded.header = keeper
	limiter := cache.NewLimiter(follower.Ready)
	cacheBytes := cmp.Or(options.CacheBytes, DefaultCacheBytes)
	blobStore := blob.NewStore(db, keeper, limiter, cacheBytes)
	shared := &core{
		db:            db,
		blobs:         blobStore,
		bootLog:       &bootlog.Log{DB: db, Sealer: blobStore},
		activity:      newActivityCounter(),
		checkFollower: options.CheckFollower,
		grace:         options.Grace,
		admit:         options.Admit.onRecords,
	}
	revocations := startRevocationKeeper(db, logger)
	links := newLinks(shared, limiter, cacheBytes, follower.Ready, revocations)
	rollouts := rollouts{links: links, onEnd: options.OnRolloutEnd}
	reports := startReportQueue(shared, logger)
	tokens := newTokens(db, limiter, follower, revocations)
	collector := &gc.Collector{DB: db, Blobs: shared.blobs, Boots: shared.bootLog, Grace: options.Grace}
	clusters := clusters{core: shared, collector: collector}
	archiver := &backup.Archiver{
		DB: db, Blobs: shared.blobs, Header: keeper, Admit: shared.admit, Grace: options.Grace, TempDir: options.TempDir,
	}
	s := &Store{
		Clusters:    clusters,
		Pools:       newPoolReader(shared, limiter),
		PoolWriter:  poolWriter{shared},
		Revisions:   revisionReader{shared},
		History:     historyEditor{shared},
		Blobs:       blobs{shared},
		Links:       links,
		Boots:       newBoots(rollouts, reports),
		Rollouts:    rollouts,
		Tokens:      tokens,
		Changes:     changes{follower},
		Collector:   collector,
		Inspector:   inspector{core: shared, clusters: clusters, log: follower},
		Backups:     backups{archiver},
		Keys:        keys{core: shared, header: keeper, ready: follower.Ready},
		db:          db,
		follower:    follower,
		limiter:     limiter,
		revocations: revocations,
		reports:     reports,
	}
	if err := follower.Start(ctx, keeper.Reload, revocations, shared.blobs, links, tokens); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// Stats are counts since the store was opened.
type Stats struct {
	// DataLosses counts how often one of the backend's change logs lacked changes that it once had.
	DataLosses uint64
	// Caches has the look-ups in each cache, by its name.
	Caches map[string]CacheStats
}

// CacheStats counts the look-ups in a cache.
type CacheStats = cache.Stats

// Stats returns the store's counts.
func (s *Store) Stats() Stats {
	return Stats{DataLosses: s.follower.DataLosses(), Caches: s.limiter.Stats()}
}

// Close ends all watches and waits for background work. Later writes fail.
func (s *Store) Close() {
	s.reports.close()
	s.follower.Close()
	s.revocations.close()
	s.db.Close()
}

// timeOf converts a time in a record, where 0 stands for none.
func timeOf(unixMillis int64) time.Time {
	if unixMillis == 0 {
		return time.Time{}
	}
	return time.UnixMilli(unixMillis)
}

// namesAfter returns the part of a sorted list that comes after a name.
func namesAfter(sorted []string, after string) []string {
	start, found := slices.BinarySearch(sorted, after)
	if found {
		start++
	}
	return sorted[start:]
}
