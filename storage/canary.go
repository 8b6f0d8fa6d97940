package storage

import (
	"bytes"
	"time"

	recordv1 "github.com/bootstore/bootstore/gen/bootstore/record/v1"
	"github.com/bootstore/bootstore/internal/digest"
	"github.com/bootstore/bootstore/internal/errdefs"
	"github.com/bootstore/bootstore/storage/internal/records"
)

const (
	// MaxCanaries keeps a pool's record small, since that lists the machines of a rollout.
	MaxCanaries = 1000
	// DefaultCanaryTimeout allows for a payload that installs packages on a slow machine.
	DefaultCanaryTimeout = 30 * time.Minute
)

// Canary asks for the trial of new content on a few machines.
type Canary struct {
	// Machines is how many get the content, and must succeed.
	Machines uint32
	// Timeout is how long each of them may stay silent.
	Timeout time.Duration
}

func (c *Canary) check() error {
	switch {
	case c == nil:
		return nil
	case c.Machines == 0 || c.Machines > MaxCanaries:
		return errdefs.Invalid.Errorf("a canary is for 1 to %d machines, not %d", MaxCanaries, c.Machines)
	case c.Timeout < time.Second:
		return errdefs.Invalid.Errorf("the canary's timeout is less than a second")
	default:
		return nil
	}
}

// writeCandidate starts a rollout, unless the content is current or is already on trial.
func (a applier) writeCandidate(pool records.Pool, write Write, d digest.Digest) (Written, error) {
	if err := a.checkMayHaveRollout(pool); err != nil {
		return Written{}, err
	}
	isOnTrial := pool.HasRunningRollout() && bytes.Equal(pool.Candidate().GetDigest(), d[:])
	// This holds for the current content too: a writer that was told "unchanged" would take the rollout for its own.
	if pool.HasRunningRollout() && !isOnTrial {
		return Written{}, errdefs.Refused.Errorf(
			"revision %d of pool %q is still on trial: promote or abort it first", pool.Candidate().GetNumber(), pool.Name)
	}
	if isOnTrial || pool.Digest() == d {
		return Written{Pool: a.poolOf(pool, a.tx.Cluster), Unchanged: true}, nil
	}
	// Force leaves the stubs on record, since they go on booting the current revision if the candidate fails.
	if !write.Force {
		if err := a.checkFollowers(pool, write.Data, false); err != nil {
			return Written{}, err
		}
	}
	if !a.dryRun {
		if err := a.blobs.Ensure(a.tx, d, write.Data, pool.GetCurrent().GetDigest()); err != nil {
			return Written{}, err
		}
	}
	rollout := &recordv1.Rollout{
		Candidate: a.newRevision(write, d),
		Size:      write.Canary.Machines,
		Timeout:   write.Canary.Timeout.Milliseconds(),
	}
	if err := records.StartRollout(a.tx, pool, rollout, a.graceEnd(a.tx)); err != nil {
		return Written{}, err
	}
	records.SavePool(a.tx, pool, recordv1.Event_KIND_POOL_CHANGED)
	return Written{Pool: a.poolOf(pool, a.tx.Cluster)}, nil
}

func (a applier) checkMayHaveRollout(pool records.Pool) error {
	switch {
	case !pool.IsLive():
		return errdefs.Refused.Errorf(
			"pool %q does not exist, so other machines would have nothing to boot: write it without a canary first", pool.Name)
	case pool.GetSource() != nil:
		return ownerError(NoCanary, pool)
	case a.tx.Cluster.GetSettings().GetDisableBootReports():
		return errdefs.Refused.Errorf("a canary is decided by boot reports, which cluster %q has turned off", pool.Cluster)
	default:
		return nil
	}
}
