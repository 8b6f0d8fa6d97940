package storage

import (
	"cmp"
	"context"
	"time"

	recordv1 "github.com/bootstore/bootstore/gen/bootstore/record/v1"
	"github.com/bootstore/bootstore/internal/bootlink"
	"github.com/bootstore/bootstore/storage/backend"
	"github.com/bootstore/bootstore/storage/internal/schema"
	"github.com/bootstore/bootstore/storage/internal/txn"
)

const (
	// OnceWindow is how long a one-time link works after its first fetch, unless its machine reports sooner.
	OnceWindow = 10 * time.Minute
	// onceReportWindow is how long after that fetch the link still takes reports.
	onceReportWindow = 24 * time.Hour
	// bootPathTimeout bounds what a machine's request does in the backend. It must have its 503 within 5 s.
	bootPathTimeout = 3 * time.Second
)

// useOnce fails if a one-time link has ended, and otherwise makes sure that its first fetch is on record.
func (l *links) useOnce(ctx context.Context, link bootlink.Link) error {
	used, err := l.recordUse(ctx, link, false)
	if err != nil {
		return err
	}
	return l.checkUse(used)
}

func (l *links) CheckUnspent(ctx context.Context, link bootlink.Link) error {
	ctx, cancel := context.WithTimeout(ctx, bootPathTimeout)
	defer cancel()
	used, err := txn.Load[recordv1.UsedLink](l.db.Unpinned(ctx, link.Cluster), schema.UsedLinkKey(link.Pool, link.Nonce))
	if err != nil || used == nil {
		return err
	}
	return l.checkUse(used)
}

func (l *links) checkUse(used *recordv1.UsedLink) error {
	if used.GetSpent() || l.db.Now() >= used.GetTime()+OnceWindow.Milliseconds() {
		return errLinkEnded
	}
	return nil
}

// spend ends a one-time link, because its machine has reported. It fails if the link takes no more reports.
func (l *links) spend(ctx context.Context, link bootlink.Link) error {
	used, err := l.recordUse(ctx, link, true)
	if err == nil && l.db.Now() >= used.GetTime()+onceReportWindow.Milliseconds() {
		return errLinkEnded
	}
	return err
}

// recordUse returns the link's record. It asks the backend each time, since another replica may have spent the link.
func (l *links) recordUse(ctx context.Context, link bootlink.Link, spend bool) (*recordv1.UsedLink, error) {
	ctx, cancel := context.WithTimeout(ctx, bootPathTimeout)
	defer cancel()
	key := schema.UsedLinkKey(link.Pool, link.Nonce)
	used, err := txn.Load[recordv1.UsedLink](l.db.Unpinned(ctx, link.Cluster), key)
	if err != nil || used != nil && (used.GetSpent() || !spend) {
		return used, err
	}
	// A full store must keep no machine from booting, and no link from ending.
	options := txn.Options{Prefetch: []backend.Key{key}, AllowWhenFull: true}
	return txn.Update(ctx, l.db, link.Cluster, options, func(tx *txn.Tx) (*recordv1.UsedLink, error) {
		used, err := txn.LoadOrEmpty[recordv1.UsedLink](tx.Reader, key)
		if err != nil {
			return nil, err
		}
		used.Time = cmp.Or(used.GetTime(), tx.Now)
		used.Spent = used.GetSpent() || spend
		tx.Put(key, used)
		return used, nil
	})
}
