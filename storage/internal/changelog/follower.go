// Package changelog follows the backend's change logs. It keeps a replica's caches current, tells
// which parts of the backend can be reached, and serves watches.
//
// Each partition is followed on its own, so a shard that is down or hangs stops only the spaces on it.
package changelog

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	recordv1 "github.com/bootstore/bootstore/gen/bootstore/record/v1"
	"github.com/bootstore/bootstore/internal/errdefs"
	"github.com/bootstore/bootstore/storage/backend"
	"github.com/bootstore/bootstore/storage/internal/schema"
	"github.com/bootstore/bootstore/storage/internal/txn"
)

// Subscriber is a cache that the change log keeps current. It must be safe for concurrent use.
type Subscriber interface {
	// OnEvent is called for each event of each space. An event may come twice, and after a later one.
	OnEvent(space string, event *recordv1.Event)
	// Reset is called when events were missed or may be lost. The subscriber must forget all that it knows.
	Reset()
}

// Follower reads the change logs in the background. It is safe for concurrent use once it is started.
type Follower struct {
	backend      backend.Backend
	logger       *slog.Logger
	subscribers  []Subscriber
	reloadHeader func(context.Context) error

	partitions [backend.Partitions]*partition
	// anyProgress fires whenever the progress of some partition changes.
	anyProgress signal
	recent      recentChanges
	watches     atomic.Int64
	dataLosses  atomic.Uint64

	// headerIsStale asks the system space's partition to reload the header.
	headerIsStale atomic.Bool
	// headerErr is nil while the last header that was read suits this replica. Otherwise no space may be used.
	headerErr atomic.Pointer[error]

	// started is closed once the header was accepted, or the backend has proved unusable, which startErr then says.
	started   chan struct{}
	startErr  error
	startOnce sync.Once

	lifetime context.Context
	stop     context.CancelFunc
	running  sync.WaitGroup
}

var errNotStarted = errdefs.Unavailable.Errorf("the server has not reached its backend since it started")

// NewFollower returns a Follower that is not started.
func NewFollower(b backend.Backend, logger *slog.Logger) *Follower {
	f := &Follower{backend: b, logger: logger, started: make(chan struct{})}
	f.lifetime, f.stop = context.WithCancel(context.Background())
	f.headerErr.Store(&errNotStarted)
	for index := range f.partitions {
		f.partitions[index] = newPartition(f, index)
	}
	return f
}

// Start begins to follow from the current end of the logs. It calls reloadHeader now, after each change of the
// system space, and after an outage or a break in a log. A shared backend that is out of reach is no error.
func (f *Follower) Start(ctx context.Context, reloadHeader func(context.Context) error, subscribers ...Subscriber) error {
	f.reloadHeader = reloadHeader
	f.subscribers = subscribers
	var firstPolls sync.WaitGroup
	for _, p := range f.partitions {
		firstPolls.Go(func() { p.poll(ctx) })
	}
	firstPolls.Wait()
	if err := ctx.Err(); err != nil {
		return err
	}
	select {
	case <-f.started:
		if f.startErr != nil {
			return f.startErr
		}
	default:
		if !f.backend.Shared() {
			return f.partitionOf(schema.SystemSpace).progress.Load().err
		}
	}
	for _, p := range f.partitions {
		f.running.Go(p.follow)
	}
	return nil
}

// AwaitStart waits until the backend has answered for the first time. It fails if the store cannot be used.
func (f *Follower) AwaitStart(ctx context.Context) error {
	select {
	case <-f.started:
		return f.startErr
	case <-ctx.Done():
		return ctx.Err()
	case <-f.lifetime.Done():
		return txn.ErrClosed
	}
}

// Started returns nil once a header has been accepted.
func (f *Follower) Started() error {
	select {
	case <-f.started:
		if f.startErr == nil {
			return nil
		}
	default:
	}
	return errNotStarted
}

func (f *Follower) finishStart(err error) {
	f.startOnce.Do(func() {
		f.startErr = err
		close(f.started)
	})
}

// Close ends all watches, and waits for the background work.
func (f *Follower) Close() {
	f.stop()
	f.running.Wait()
}

func (f *Follower) partitionOf(space string) *partition {
	return f.partitions[backend.PartitionOf(space)]
}

// Ready returns nil while the follower hears from the part of the backend that has a space.
func (f *Follower) Ready(space string) error { return f.partitionOf(space).ready() }

// AnyReady returns nil while at least one partition is ready.
func (f *Follower) AnyReady() error {
	var err error
	for _, p := range f.partitions {
		err = p.ready()
		if err == nil {
			return nil
		}
	}
	return err
}

// AllReady returns nil while every partition is ready.
func (f *Follower) AllReady() error {
	for _, p := range f.partitions {
		if err := p.ready(); err != nil {
			return err
		}
	}
	return nil
}

// CurrentWithin returns nil if the subscribers can have missed only such changes of a space as are younger than maxAge.
func (f *Follower) CurrentWithin(space string, maxAge time.Duration) error {
	current := f.partitionOf(space).progress.Load()
	if current.err == nil || current.isDownForAll || time.Since(current.lastHeard) < maxAge {
		return nil
	}
	return current.err
}

// DataLosses returns how often a log has turned out to lack changes that it once had.
func (f *Follower) DataLosses() uint64 { return f.dataLosses.Load() }

// Committed gives a change that this replica made to the subscribers at once, so that it reads its own writes.
func (f *Follower) Committed(change *recordv1.Change) {
	f.publish(change)
	p := f.partitionOf(change.GetSpace())
	p.hasUnreadCommit.Store(true)
	p.pollSoon()
}

// PollSoon makes the follower look at the log of a space without waiting for the next interval.
func (f *Follower) PollSoon(space string) { f.partitionOf(space).pollSoon() }

func (f *Follower) publish(change *recordv1.Change) {
	for _, event := range change.GetEvents() {
		for _, subscriber := range f.subscribers {
			subscriber.OnEvent(change.GetSpace(), event)
		}
	}
}

// reset makes the subscribers forget what they know, and has the header read again.
func (f *Follower) reset() {
	for _, subscriber := range f.subscribers {
		subscriber.Reset()
	}
	f.headerIsStale.Store(true)
	f.PollSoon(schema.SystemSpace)
}

// reloadHeaderIfStale keeps the last verdict on the header if the backend is out of reach.
func (f *Follower) reloadHeaderIfStale(ctx context.Context) error {
	wasStale := f.headerIsStale.Swap(false)
	if !wasStale {
		return nil
	}
	err := f.reloadHeader(ctx)
	if errors.Is(err, errdefs.Unavailable) || err != nil && ctx.Err() != nil {
		return err
	}
	var verdict *error
	if err != nil {
		verdict = new(unavailable(err))
	}
	previous := f.headerErr.Swap(verdict)
	if (previous == nil) != (verdict == nil) {
		for _, p := range f.partitions {
			p.progressed.fire()
		}
		f.anyProgress.fire()
	}
	if err != nil {
		f.finishStart(err)
	}
	return err
}

// unavailable hides the kind of an error, since any cause is an outage to those who ask whether a space is ready.
func unavailable(err error) error { return errdefs.Unavailable.Errorf("%s", err.Error()) }
