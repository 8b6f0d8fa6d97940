package storage

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"strings"
	"sync"
	"time"

	"github.com/maypok86/otter/v2"
	"golang.org/x/time/rate"

	recordv1 "github.com/bootstore/bootstore/gen/bootstore/record/v1"
	"github.com/bootstore/bootstore/internal/bootlink"
	"github.com/bootstore/bootstore/internal/digest"
	"github.com/bootstore/bootstore/internal/names"
	"github.com/bootstore/bootstore/storage/internal/bootlog"
	"github.com/bootstore/bootstore/storage/internal/records"
)

// MaxBootOutput is how much of the end of a failed boot's output is kept, in bytes.
const MaxBootOutput = 2048

// A link that machines share allows for 10,000 of them at once, with two reports each and some repeats.
const (
	sharedLinkBurst      = 25_000
	sharedLinkPerSecond  = 500
	machineLinkBurst     = 20
	machineLinkPerSecond = 1
	maxRateLimiters      = 20_000
)

// Boots keeps what machines report. Whoever has a link can report, so all of it is untrusted.
type Boots interface {
	// Report takes a report through a link whose signature the caller has checked. It fails with errdefs.NotFound
	// if the link has ended, and with errdefs.Unavailable if reports come too fast.
	//
	// It returns once a one-time link is spent, and a rollout has counted the report. The report itself is saved
	// within a moment, and is lost if the process dies first. A repeat changes nothing.
	Report(ctx context.Context, link bootlink.Link, report BootReport) error
	// List returns a pool's boots, the highest position first.
	List(ctx context.Context, cluster, pool string, query BootQuery) ([]Boot, error)
}

// BootState says how far a boot has got.
type BootState int

// The states of a boot.
const (
	BootStarted BootState = iota + 1
	BootSucceeded
	BootFailed
)

// BootReport is what a machine says about its boot.
type BootReport struct {
	// BootID is a random text that the machine picks for this run of its stub, and sends with each request.
	BootID string
	// Machine is the machine's name. That of a machine link takes its place.
	Machine string
	// Content is the digest of what the machine has got. That of a pinned link takes its place.
	Content    digest.Digest
	State      BootState
	ExitStatus int32
	// Output is kept only for a failed boot, and only where Reporting.Output says so.
	Output []byte
}

// Boot is what is known of one boot.
type Boot struct {
	// Position orders a pool's boots by their latest report.
	Position uint64
	Machine  string
	// Revision is 0 if the pool had none with the boot's content.
	Revision           uint32
	State              BootState
	ExitStatus         int32
	StartTime, EndTime time.Time
	Output             []byte
}

// BootQuery selects boots.
type BootQuery struct {
	// After and Before bound the position. Neither is included.
	After, Before uint64
	// State is 0 for any.
	State BootState
	Limit int
}

// reporter is who shares a limit on the rate of reports. Machine is "" for all links that are not for one machine.
type reporter struct {
	poolID
	machine string
}

type boots struct {
	rollouts
	queue *reportQueue
	// limiters is made on first use, since many servers never get a report.
	limiters func() *otter.Cache[reporter, *rate.Limiter]
}

func newBoots(rollouts rollouts, queue *reportQueue) boots {
	newLimiters := func() *otter.Cache[reporter, *rate.Limiter] {
		return otter.Must(&otter.Options[reporter, *rate.Limiter]{MaximumSize: maxRateLimiters})
	}
	return boots{rollouts: rollouts, queue: queue, limiters: sync.OnceValue(newLimiters)}
}

// bootKey tells boots apart. No link can produce the key of a boot through another machine's link.
func bootKey(link bootlink.Link, bootID string) uint64 {
	sum := digest.Of([]byte(link.Machine + "\x00" + bootID))
	return binary.BigEndian.Uint64(sum[:])
}

func (b boots) Report(ctx context.Context, link bootlink.Link, report BootReport) error {
	state, err := b.check(ctx, link)
	if err != nil {
		return err
	}
	if !b.limiterOf(link).AllowN(timeOf(b.db.Now()), 1) {
		return errTooManyReports
	}
	if link.Nonce != 0 {
		if err := b.spend(ctx, link); err != nil {
			return err
		}
	}
	report = report.sanitized(link)
	// This replica may not have heard of the rollout yet, but then the content is not what it knows as current.
	mayBeCanary := link.Follow && (state.hasCandidate || report.Content != state.current)
	if mayBeCanary && report.State != BootStarted {
		if err := b.countOutcome(ctx, link, report); err != nil {
			return err
		}
	}
	return b.queue.add(poolID{link.Cluster, link.Pool}, report.entry(link, b.db.Now()))
}

func (b boots) limiterOf(link bootlink.Link) *rate.Limiter {
	key := reporter{poolID: poolID{link.Cluster, link.Pool}, machine: link.Machine}
	limiter, _ := b.limiters().ComputeIfAbsent(key, func() (*rate.Limiter, bool) {
		if link.Machine != "" {
			return rate.NewLimiter(machineLinkPerSecond, machineLinkBurst), false
		}
		return rate.NewLimiter(sharedLinkPerSecond, sharedLinkBurst), false
	})
	return limiter
}

// sanitized returns the report with what its link says in place of its own claims, and within its limits.
func (r BootReport) sanitized(link bootlink.Link) BootReport {
	if !link.Follow {
		r.Content = link.Digest
	}
	name := cmp.Or(link.Machine, r.Machine)
	r.Machine = strings.Clone(strings.ToValidUTF8(name[:min(len(name), bootlink.MaxMachineLength)], "?"))
	if r.State != BootFailed {
		r.Output = nil
	}
	r.Output = bytes.Clone(r.Output[max(0, len(r.Output)-MaxBootOutput):])
	return r
}

func (r BootReport) entry(link bootlink.Link, now int64) queuedBoot {
	record := &recordv1.Boot{Key: bootKey(link, r.BootID), Machine: r.Machine}
	if r.State == BootStarted {
		record.StartTime = now
	} else {
		record.EndTime = now
		record.Failed = r.State == BootFailed
		record.ExitStatus = r.ExitStatus
		record.Output = r.Output
	}
	return queuedBoot{Boot: record, content: r.Content}
}

func (b boots) List(ctx context.Context, cluster, name string, query BootQuery) ([]Boot, error) {
	if err := names.CheckCluster(cluster, name); err != nil {
		return nil, err
	}
	pool, _, err := records.LivePool(b.db.Unpinned(ctx, cluster), name)
	if err != nil {
		return nil, err
	}
	// Earlier boots belong to a deleted pool of this name.
	span := bootlog.Span{After: query.After, Before: query.Before, Since: pool.GetLinks().GetDeletionEpoch()}
	var found []Boot
	err = b.bootLog.Read(ctx, cluster, name, span, func(position uint64, record *recordv1.Boot) bool {
		if boot := bootOf(position, record); query.State == 0 || query.State == boot.State {
			found = append(found, boot)
		}
		return len(found) < query.Limit
	})
	return found, err
}

func bootOf(position uint64, record *recordv1.Boot) Boot {
	boot := Boot{
		Position:   position,
		Machine:    record.GetMachine(),
		Revision:   record.GetRevision(),
		State:      BootStarted,
		ExitStatus: record.GetExitStatus(),
		StartTime:  timeOf(record.GetStartTime()),
		EndTime:    timeOf(record.GetEndTime()),
		Output:     record.GetOutput(),
	}
	switch {
	case record.GetFailed():
		boot.State = BootFailed
	case record.GetEndTime() != 0:
		boot.State = BootSucceeded
	}
	return boot
}
