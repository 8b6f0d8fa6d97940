package bootlog

import (
	"cmp"
	"context"
	"time"

	recordv1 "github.com/bootstore/bootstore/gen/bootstore/record/v1"
	"github.com/bootstore/bootstore/storage/internal/schema"
	"github.com/bootstore/bootstore/storage/internal/txn"
)

// expiryPeriod is how often a space is searched for expired boots. Read hides them in between.
const expiryPeriod = 24 * time.Hour

// trim removes a pool's oldest boots up to a position, but stops at one that was reported at keepFrom or later. It
// saves the log, and returns whether it reached that position.
func trim(tx *txn.Tx, pool string, log *recordv1.BootLog, last uint64, keepFrom int64) (bool, error) {
	keys := keysBetween(pool, log.GetTrimmed(), last)
	if err := tx.Prefetch(keys...); err != nil {
		return false, err
	}
	for _, key := range keys {
		boot, err := txn.LoadIfIntact[recordv1.Boot](tx.Reader, key)
		if err != nil {
			return false, err
		}
		if latestReport(boot) >= keepFrom {
			break
		}
		if boot != nil {
			tx.Delete(schema.BootPositionKey(pool, boot.GetKey()))
		}
		tx.Delete(key)
		log.Trimmed++
	}
	tx.Put(schema.BootLogs.Key(pool), log)
	return log.GetTrimmed() >= last, nil
}

// ExpireAll removes the boots that are older than Retention, in the spaces where that is due.
func (l *Log) ExpireAll(ctx context.Context) error {
	spaces, err := l.DB.Spaces(ctx, schema.BootScope)
	failures := []error{err}
	for _, space := range spaces {
		failures = append(failures, l.expire(ctx, space))
	}
	return cmp.Or(failures...)
}

func (l *Log) expire(ctx context.Context, space string) error {
	record, err := txn.LoadOrEmpty[recordv1.Cluster](l.DB.Unpinned(ctx, space), schema.ClusterKey)
	if err != nil || record.GetNextCollection() > l.DB.Now() {
		return err
	}
	var pools []string
	err = l.DB.Stream(ctx, space, schema.BootLogs, func(pool string, value []byte) error {
		if log, _ := txn.Decode[recordv1.BootLog](schema.BootLogs.Key(pool), value); log.GetNewest() > log.GetTrimmed() {
			pools = append(pools, pool)
		}
		return nil
	})
	if err != nil {
		return err
	}
	for _, pool := range pools {
		if err := l.expirePool(ctx, space, pool); err != nil {
			return err
		}
	}
	return l.DB.Write(ctx, space, expiryOptions, func(tx *txn.Tx) error {
		tx.Cluster.NextCollection = tx.Now + expiryPeriod.Milliseconds()
		return nil
	})
}

var expiryOptions = txn.Options{AllowWhenFull: true, MayBeLost: true, Priority: txn.Step}

func (l *Log) expirePool(ctx context.Context, space, pool string) error {
	for {
		mayHaveMore, err := txn.Update(ctx, l.DB, space, expiryOptions, func(tx *txn.Tx) (bool, error) {
			log, err := loadLog(tx.Reader, pool)
			if err != nil {
				return false, err
			}
			last := min(log.GetNewest(), log.GetTrimmed()+bootsPerStep)
			reached, err := trim(tx, pool, log, last, tx.Now-Retention.Milliseconds())
			return reached && last < log.GetNewest(), err
		})
		if err != nil || !mayHaveMore {
			return err
		}
	}
}
