package storage

import (
	"context"

	"github.com/bootstore/bootstore/internal/errdefs"
	"github.com/bootstore/bootstore/storage/internal/records"
	"github.com/bootstore/bootstore/storage/internal/txn"
)

// The limits on the kinds of following stub keep a pool's record small.
const (
	maxFollowers    = 32
	maxFollowerSize = 1024
)

func (w poolWriter) AddFollower(ctx context.Context, target Target, kind string) error {
	if len(kind) > maxFollowerSize {
		return errdefs.TooLarge.Errorf("the description of the following stub has more than %d bytes", maxFollowerSize)
	}
	_, err := updatePool(ctx, w.db, target, txn.Options{}, func(tx *txn.Tx, pool records.Pool) (struct{}, error) {
		pool.AddFollower(kind)
		if len(pool.GetFollowers()) > maxFollowers {
			return struct{}{}, errdefs.Refused.Errorf(
				"pool %q has %d kinds of following stub: revoke its links, and make only those that you need",
				pool.Name, maxFollowers)
		}
		records.SavePoolQuietly(tx, pool)
		return struct{}{}, nil
	})
	return err
}

// checkFollowers refuses content that a following stub of the pool could not boot. With force, the pool forgets
// such stubs instead, so that they do not stand in the way of every later write.
func (c *core) checkFollowers(pool records.Pool, content []byte, force bool) error {
	if c.checkFollower == nil {
		return nil
	}
	var kept []string
	for _, kind := range pool.GetFollowers() {
		problem := c.checkFollower(kind, content)
		if problem == nil {
			kept = append(kept, kind)
		} else if !force {
			return errdefs.Refused.Errorf("a following stub of pool %q could not boot this content: %s; "+
				"use force to store it all the same, and then replace the stub", pool.Name, problem)
		}
	}
	pool.Followers = kept
	return nil
}
