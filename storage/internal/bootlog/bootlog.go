// Package bootlog keeps each pool's latest boots, in the boot space of its cluster.
//
// A pool's log is a run of numbered positions. A boot takes the next position with its first report, and moves to
// the next when it ends. So a reader that remembers one position misses nothing. A damaged record counts as missing.
package bootlog

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	recordv1 "github.com/bootstore/bootstore/gen/bootstore/record/v1"
	"github.com/bootstore/bootstore/internal/digest"
	"github.com/bootstore/bootstore/storage/backend"
	"github.com/bootstore/bootstore/storage/internal/schema"
	"github.com/bootstore/bootstore/storage/internal/txn"
)

const (
	// Capacity is how many positions a pool keeps. A boot uses at most two.
	Capacity = 20_000
	// Retention is how long a boot is kept after its latest report.
	Retention = 30 * 24 * time.Hour
	// bootsPerStep allows for the several records that each boot touches.
	bootsPerStep = txn.StepSize / 5
)

// Sealer encrypts with the store's master keys. See blob.Store.
type Sealer interface {
	Seal(tx *txn.Tx, data, place []byte) (sealed []byte, keyID uint32, err error)
	Open(ctx context.Context, sealed []byte, keyID uint32, place []byte) ([]byte, error)
	RaiseKey(ctx context.Context, space string, keyID uint32) error
}

// Log reads and writes the logs of all pools.
type Log struct {
	DB     *txn.DB
	Sealer Sealer
}

// Entry is one report. Its output is not sealed.
type Entry struct {
	Pool string
	Boot *recordv1.Boot
	// Content is passed through to Append's callback.
	Content digest.Digest
}

// Append adds reports, in steps. It calls ended for each that ends a boot which had not ended before.
// It returns how many of the first entries it has saved, also with an error.
func (l *Log) Append(ctx context.Context, cluster string, entries []Entry, ended func(Entry)) (int, error) {
	saved := 0
	for batch := range slices.Chunk(entries, bootsPerStep) {
		options := txn.Options{MayBeLost: true, Priority: txn.Step}
		for _, entry := range batch {
			options.Prefetch = append(options.Prefetch,
				schema.BootLogs.Key(entry.Pool), schema.BootPositionKey(entry.Pool, entry.Boot.GetKey()))
		}
		endings, err := txn.Update(ctx, l.DB, schema.BootSpace(cluster), options, func(tx *txn.Tx) ([]Entry, error) {
			return l.appendBatch(tx, batch)
		})
		if err != nil {
			return saved, err
		}
		saved += len(batch)
		for _, entry := range endings {
			ended(entry)
		}
	}
	return saved, nil
}

func (l *Log) appendBatch(tx *txn.Tx, batch []Entry) (endings []Entry, err error) {
	var earlier []backend.Key
	for _, entry := range batch {
		known, err := txn.LoadIfIntact[recordv1.BootPosition](tx.Reader, schema.BootPositionKey(entry.Pool, entry.Boot.GetKey()))
		if err != nil {
			return nil, err
		}
		if known != nil {
			earlier = append(earlier, schema.BootKey(entry.Pool, known.GetPosition()))
		}
	}
	if err := tx.Prefetch(earlier...); err != nil {
		return nil, err
	}
	logs := map[string]*recordv1.BootLog{}
	for _, entry := range batch {
		if logs[entry.Pool] == nil {
			logs[entry.Pool], err = loadLog(tx.Reader, entry.Pool)
			if err != nil {
				return nil, err
			}
		}
		isNew, err := l.appendEntry(tx, logs[entry.Pool], entry)
		if err != nil {
			return nil, err
		}
		if isNew && entry.Boot.GetEndTime() != 0 {
			endings = append(endings, entry)
		}
	}
	for pool, log := range logs {
		if _, err := trim(tx, pool, log, log.GetNewest()-min(log.GetNewest(), Capacity), math.MaxInt64); err != nil {
			return nil, err
		}
	}
	if tx.Cluster.GetNextCollection() == 0 {
		tx.Cluster.NextCollection = tx.Now + Retention.Milliseconds()
	}
	return endings, nil
}

// appendEntry returns false for a report that says nothing new about how far its boot has got.
func (l *Log) appendEntry(tx *txn.Tx, log *recordv1.BootLog, entry Entry) (isNew bool, err error) {
	positionKey := schema.BootPositionKey(entry.Pool, entry.Boot.GetKey())
	known, err := txn.LoadIfIntact[recordv1.BootPosition](tx.Reader, positionKey)
	if err != nil {
		return false, err
	}
	boot := proto.CloneOf(entry.Boot)
	if known != nil {
		earlierKey := schema.BootKey(entry.Pool, known.GetPosition())
		earlier, err := txn.LoadIfIntact[recordv1.Boot](tx.Reader, earlierKey)
		if err != nil {
			return false, err
		}
		if earlier != nil && (earlier.GetEndTime() != 0 || boot.GetEndTime() == 0) {
			// Another replica may have saved the end before this one saves the start.
			earlier.StartTime = cmp.Or(earlier.GetStartTime(), boot.GetStartTime())
			tx.Put(earlierKey, earlier)
			return false, nil
		}
		boot.StartTime = cmp.Or(earlier.GetStartTime(), boot.GetStartTime())
		tx.Delete(earlierKey)
	}
	if err := l.seal(tx, entry.Pool, boot); err != nil {
		return false, err
	}
	log.Newest++
	tx.Put(schema.BootKey(entry.Pool, log.GetNewest()), boot)
	tx.Put(positionKey, &recordv1.BootPosition{Position: log.GetNewest()})
	return true, nil
}

// Span selects a part of a log.
type Span struct {
	// After and Before bound the position. Neither is included.
	After, Before uint64
	// Since is the earliest time of a boot's latest report.
	Since int64
}

// Read calls visit for a pool's boots, from the highest position down, until it returns false. Outputs are opened.
func (l *Log) Read(ctx context.Context, cluster, pool string, span Span, visit func(uint64, *recordv1.Boot) bool) error {
	space := schema.BootSpace(cluster)
	log, err := loadLog(l.DB.Unpinned(ctx, space), pool)
	if err != nil {
		return err
	}
	since := max(span.Since, l.DB.Now()-Retention.Milliseconds())
	floor := max(span.After, log.GetTrimmed())
	for top := min(log.GetNewest(), max(span.Before, 1)-1); top > floor; {
		bottom := top - min(top-floor, bootsPerStep)
		// Each page has a reader of its own, so that none is kept.
		r := l.DB.Unpinned(ctx, space)
		if err := r.Prefetch(keysBetween(pool, bottom, top)...); err != nil {
			return err
		}
		for ; top > bottom; top-- {
			boot, err := txn.LoadIfIntact[recordv1.Boot](r, schema.BootKey(pool, top))
			if err != nil {
				return err
			}
			if latestReport(boot) < since {
				continue
			}
			if err := l.open(ctx, space, pool, boot); err != nil {
				return err
			}
			if !visit(top, boot) {
				return nil
			}
		}
	}
	return nil
}

// keysBetween returns the keys of the positions after one, up to and including the other.
func keysBetween(pool string, after, last uint64) []backend.Key {
	var keys []backend.Key
	for position := after + 1; position <= last; position++ {
		keys = append(keys, schema.BootKey(pool, position))
	}
	return keys
}

// latestReport returns 0 for nil.
func latestReport(boot *recordv1.Boot) int64 { return max(boot.GetStartTime(), boot.GetEndTime()) }

func loadLog(r *txn.Reader, pool string) (*recordv1.BootLog, error) {
	log, err := txn.LoadIfIntact[recordv1.BootLog](r, schema.BootLogs.Key(pool))
	if log == nil || log.GetNewest()-log.GetTrimmed() > Capacity {
		return &recordv1.BootLog{}, err
	}
	return log, nil
}
