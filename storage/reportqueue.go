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

	"golang.org/x/sync/errgroup"
	"google.golang.org/protobuf/proto"

	recordv1 "github.com/bootstore/bootstore/gen/bootstore/record/v1"
	"github.com/bootstore/bootstore/internal/digest"
	"github.com/bootstore/bootstore/internal/errdefs"
	"github.com/bootstore/bootstore/storage/backend"
	"github.com/bootstore/bootstore/storage/internal/bootlog"
	"github.com/bootstore/bootstore/storage/internal/records"
	"github.com/bootstore/bootstore/storage/internal/schema"
	"github.com/bootstore/bootstore/storage/internal/txn"
)

const (
	// reportPause is the least time between two saves. It keeps a crowd of machines from occupying the backend.
	reportPause       = 250 * time.Millisecond
	reportSaveTimeout = 5 * time.Second
	// A report counts with its texts and queuedBootSize against both limits on the queue.
	queuedBootSize        = 250
	maxQueuedBytesPerPool = 8 << 20
	maxQueuedBytes        = 32 << 20
	// maxSearchedContents bounds the searches of a pool's history in one save, since a report may claim any content.
	maxSearchedContents = 32
)

var errTooManyReports = errdefs.Unavailable.Errorf("too many boot reports")

// queuedBoot is a report that is not saved yet. Its output is not sealed, and it has no revision.
type queuedBoot struct {
	*recordv1.Boot
	content digest.Digest
}

func (b queuedBoot) size() int { return queuedBootSize + len(b.GetMachine()) + len(b.GetOutput()) }

// reportQueue saves boot reports in the background, so that no machine waits for the backend.
type reportQueue struct {
	*core
	logger *slog.Logger

	mu      sync.Mutex
	waiting map[poolID][]queuedBoot
	// poolBytes and totalBytes count what is waiting or being saved.
	poolBytes  map[poolID]int
	totalBytes int

	wake    chan struct{}
	stop    context.CancelFunc
	running sync.WaitGroup
}

func startReportQueue(shared *core, logger *slog.Logger) *reportQueue {
	ctx, stop := context.WithCancel(context.Background())
	q := &reportQueue{
		core:      shared,
		logger:    logger,
		waiting:   map[poolID][]queuedBoot{},
		poolBytes: map[poolID]int{},
		wake:      make(chan struct{}, 1),
		stop:      stop,
	}
	q.running.Go(func() { q.saveOnRequest(ctx) })
	return q
}

// close saves what is waiting, if the backend answers in time.
func (q *reportQueue) close() {
	q.stop()
	q.running.Wait()
	if err := q.saveAll(); err != nil {
		q.logger.Warn("the latest boot reports are lost", "error", err)
	}
}

func (q *reportQueue) add(id poolID, boot queuedBoot) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.poolBytes[id]+boot.size() > maxQueuedBytesPerPool || q.totalBytes+boot.size() > maxQueuedBytes {
		return errTooManyReports
	}
	q.poolBytes[id] += boot.size()
	q.totalBytes += boot.size()
	q.waiting[id] = append(q.waiting[id], boot)
	q.requestSave()
	return nil
}

func (q *reportQueue) requestSave() {
	select {
	case q.wake <- struct{}{}:
	default:
	}
}

func (q *reportQueue) saveOnRequest(ctx context.Context) {
	wasFailing := false
	for {
		select {
		case <-ctx.Done():
			return
		case <-q.wake:
		}
		err := q.saveAll()
		if err != nil {
			q.requestSave()
		}
		if err != nil && !wasFailing {
			q.logger.Warn("boot reports are not saved yet", "error", err)
		}
		wasFailing = err != nil
		select {
		case <-ctx.Done():
			return
		case <-time.After(reportPause):
		}
	}
}

// saveAll saves the clusters side by side, so that one whose shard hangs holds up no other for long.
func (q *reportQueue) saveAll() error {
	ctx, cancel := context.WithTimeout(context.Background(), reportSaveTimeout)
	defer cancel()
	byCluster := map[string]map[string][]queuedBoot{}
	q.mu.Lock()
	for id, boots := range q.waiting {
		if byCluster[id.cluster] == nil {
			byCluster[id.cluster] = map[string][]queuedBoot{}
		}
		byCluster[id.cluster][id.pool] = boots
	}
	clear(q.waiting)
	q.mu.Unlock()

	var group errgroup.Group
	group.SetLimit(backend.Partitions)
	for cluster, byPool := range byCluster {
		group.Go(func() error {
			done, err := q.saveCluster(ctx, cluster, byPool)
			q.finish(cluster, byPool, done)
			return cmp.Or(err, q.saveActivity(ctx, cluster, slices.Collect(maps.Keys(byPool))...))
		})
	}
	return group.Wait()
}

// finish frees the room of the reports that are done, and puts the others back. To save a report twice changes nothing.
func (q *reportQueue) finish(cluster string, byPool map[string][]queuedBoot, done map[string]int) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for name, boots := range byPool {
		id := poolID{cluster, name}
		if rest := boots[done[name]:]; len(rest) > 0 {
			q.waiting[id] = slices.Concat(rest, q.waiting[id])
		}
		for _, boot := range boots[:done[name]] {
			q.poolBytes[id] -= boot.size()
			q.totalBytes -= boot.size()
		}
		if q.poolBytes[id] == 0 {
			delete(q.poolBytes, id)
		}
	}
}

// saveCluster returns how many of each pool's first reports are done, also with an error.
// So a queue that takes longer to save than one attempt may last still gets shorter.
func (q *reportQueue) saveCluster(ctx context.Context, cluster string, byPool map[string][]queuedBoot) (map[string]int, error) {
	done := map[string]int{}
	r := q.db.Unpinned(ctx, cluster)
	keys := schema.KeysOf(slices.Collect(maps.Keys(byPool)), schema.PoolKey)
	if err := r.Prefetch(append(keys, schema.ClusterKey)...); err != nil {
		return done, err
	}
	var entries []bootlog.Entry
	for name, boots := range byPool {
		wanted, err := wantedEntries(r, name, boots)
		if err != nil {
			return done, err
		}
		if len(wanted) == 0 {
			done[name] = len(boots)
		}
		entries = append(entries, wanted...)
	}
	saved, err := q.bootLog.Append(ctx, cluster, entries, func(ended bootlog.Entry) {
		outcome := counts{succeeded: 1}
		if ended.Boot.GetFailed() {
			outcome = counts{failed: 1}
		}
		q.activity.add(poolID{cluster, ended.Pool}, ended.Content, outcome)
	})
	for _, entry := range entries[:saved] {
		done[entry.Pool]++
	}
	return done, err
}

// wantedEntries gives boots their revision, and leaves out what the pool's settings do not ask for.
// It returns an entry for each boot, or none at all.
func wantedEntries(r *txn.Reader, name string, boots []queuedBoot) ([]bootlog.Entry, error) {
	pool, cluster, err := records.LivePool(r, name)
	if errors.Is(err, errdefs.NotFound) || errors.Is(err, errdefs.Damaged) {
		return nil, nil
	}
	reporting := reportingOf(pool.Pool, cluster.GetSettings())
	if err != nil || reporting.Off {
		return nil, err
	}
	revisions := map[digest.Digest]*recordv1.Revision{pool.Digest(): pool.GetCurrent()}
	var entries []bootlog.Entry
	for _, boot := range boots {
		if _, isKnown := revisions[boot.content]; !isKnown && len(revisions) < maxSearchedContents {
			revisions[boot.content], err = records.RevisionWith(r, pool, boot.content)
			if err != nil {
				return nil, err
			}
		}
		revision := revisions[boot.content]
		record := proto.CloneOf(boot.Boot)
		record.Revision = revision.GetNumber()
		if !reporting.Output {
			record.Output = nil
		}
		entries = append(entries, bootlog.Entry{Pool: name, Boot: record, Content: digest.FromBytes(revision.GetDigest())})
	}
	return entries, nil
}
