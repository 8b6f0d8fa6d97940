package admission

import (
	"context"
	"slices"
	"time"

	"github.com/bootstore/bootstore/internal/errdefs"
)

const (
	// maxWait is how long a call waits for room before it is refused.
	maxWait = 30 * time.Second
	// A waiting call costs memory too. Once maxWaiters wait, each caller may have only minWaitersPerCaller.
	maxWaiters          = 1024
	minWaitersPerCaller = 16
)

var (
	errBusy    = errdefs.Unavailable.Errorf("the server's memory budget is taken by other requests: try again")
	errWatches = errdefs.Unavailable.Errorf("too many watches are open: close some, or watch all clusters with one")
	errClosed  = errdefs.Unavailable.Errorf("the request has ended")
)

// waiter is a demand in the queue.
type waiter struct {
	demand
	since      time.Time
	result     chan error
	isFinished bool
}

func (b *Budget) refuse(reason string) error {
	b.refusals.WithLabelValues(reason).Inc()
	if reason == reasonWatches {
		return errWatches
	}
	return errBusy
}

// grantOrQueue returns a waiter, unless it can grant or refuse the bytes at once.
func (b *Budget) grantOrQueue(lease *Lease, bytes int64) (*waiter, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if lease.isClosed {
		return nil, errClosed
	}
	d := demand{lease: lease, bytes: bytes}
	mustTakeTurns := d.entersLargeLane() && len(b.waiters) > 0
	if !mustTakeTurns && b.withinShare(d) && b.fits(d) {
		d.grant()
		return nil, nil
	}
	if b.isQueueFull(lease.account) {
		return nil, b.refuse(reasonQueue)
	}
	w := &waiter{demand: d, since: time.Now(), result: make(chan error, 1)}
	lease.isWaiting = true
	lease.account.waiters++
	b.waiters = append(b.waiters, w)
	if d.isLarge() {
		b.grantWaiters()
	}
	b.scheduleSweep()
	return w, nil
}

// isQueueFull does not count watches, whose number has a limit of its own.
func (b *Budget) isQueueFull(owner *account) bool {
	if owner.caller.Class == Watch || owner.waiters < minWaitersPerCaller || len(b.waiters) < maxWaiters {
		return false
	}
	calls := 0
	for _, w := range b.waiters {
		if w.lease.account.caller.Class != Watch {
			calls++
		}
	}
	return calls >= maxWaiters
}

func (b *Budget) wait(ctx context.Context, w *waiter) error {
	ctx, cancel := context.WithTimeout(ctx, maxWait)
	defer cancel()
	select {
	case err := <-w.result:
		return err
	case <-ctx.Done():
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if !w.isFinished {
		w.finish(b.refuse(reasonTimeout))
		b.waiters = slices.DeleteFunc(b.waiters, func(other *waiter) bool { return other == w })
	}
	return <-w.result
}

// finish ends the wait. The caller removes the waiter from the queue.
func (w *waiter) finish(err error) {
	w.isFinished = true
	w.lease.isWaiting = false
	w.lease.account.waiters--
	w.lease.transfer.discountWait(time.Since(w.since))
	w.result <- err
}
