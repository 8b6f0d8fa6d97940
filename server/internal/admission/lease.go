package admission

import (
	"container/list"
	"context"
	"slices"
	"sync"
	"time"
)

// Everything is more than any budget. A lease never holds more than the large lane, so it means all of that.
const Everything = 1 << 50

// Lease is the part of the budget that one call holds. It is safe for concurrent use.
type Lease struct {
	budget  *Budget
	account *account
	// adding lets one Add wait at a time.
	adding sync.Mutex

	// The budget's mutex guards the rest.
	held int64
	// expected is the argument of Expect.
	expected int64
	// isUpload is set while a large request arrives. That uses the large lane from its start.
	isUpload bool
	// smallEntry is set while the lease holds bytes of the small lane.
	smallEntry *list.Element
	// claim is the most that the lease may come to hold in the large lane, and 0 outside it.
	claim      int64
	largeSince time.Time
	isWaiting  bool
	isClosed   bool
	transfer   transfer
}

// Expect says how many bytes the lease may yet add. It takes none of them. Leases that grow in steps use it
// so that they do not fill the budget together and then all wait for each other.
func (l *Lease) Expect(bytes int64) {
	b := l.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	l.expected = l.held + bytes
	if l.claim > l.expected {
		l.claim = l.expected
		b.grantWaiters()
	}
}

// ExpectAtLeast is Expect, but never lowers what the lease expects.
func (l *Lease) ExpectAtLeast(bytes int64) {
	l.budget.mu.Lock()
	defer l.budget.mu.Unlock()
	l.expected = max(l.expected, l.held+bytes)
}

// Add waits until it can hold so many bytes more. If there is no room for long, or before ctx ends,
// it fails with errdefs.Unavailable.
func (l *Lease) Add(ctx context.Context, bytes int64) error {
	if bytes <= 0 {
		return nil
	}
	l.adding.Lock()
	defer l.adding.Unlock()
	queued, err := l.budget.grantOrQueue(l, bytes)
	if queued == nil {
		return err
	}
	return l.budget.wait(ctx, queued)
}

// Settle makes the lease hold exactly so many bytes, and never waits. It is for a reply that is
// already in memory, since a write that has happened must not be refused.
func (l *Lease) Settle(bytes int64) {
	b := l.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	if l.isClosed {
		return
	}
	l.expected = 0
	l.isUpload = false
	l.hold(bytes, bytes)
	b.grantWaiters()
}

// HoldCached charges an empty lease for content that it only keeps from leaving a cache. That makes nothing
// grow, so large content need not wait for room. Small content does, since it must not crowd out small calls.
func (l *Lease) HoldCached(ctx context.Context, bytes int64) error {
	if bytes <= maxSmallLease {
		return l.Add(ctx, bytes)
	}
	l.Settle(bytes)
	return nil
}

// Close gives everything back. It may be called more than once.
func (l *Lease) Close() {
	b := l.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	if l.isClosed {
		return
	}
	l.isClosed = true
	l.hold(0, 0)
	l.account.leases--
	if l.account.leases == 0 {
		delete(b.accounts, l.account.caller)
	}
	if l.account.caller.Class == Watch {
		b.watches--
	}
	b.grantWaiters()
}

func (l *Lease) isLarge() bool { return l.claim > 0 }

// needsLargeLane reports which lane the lease would be in if it held so many bytes.
func (l *Lease) needsLargeLane(bytes int64) bool {
	return bytes > maxSmallLease || l.isUpload && bytes > 0
}

// hold sets what the lease holds, and puts it into the lane for that size.
func (l *Lease) hold(bytes, claim int64) {
	l.holdSmall(bytes)
	l.holdLarge(bytes, claim)
	l.held = min(bytes, l.budget.largeCapacity)
}

func (l *Lease) holdSmall(bytes int64) {
	if l.needsLargeLane(bytes) {
		bytes = 0
	}
	change := bytes
	if l.smallEntry != nil {
		change -= l.held
	}
	l.budget.smallHeld += change
	l.account.smallHeld += change
	switch {
	case bytes > 0 && l.smallEntry == nil:
		l.smallEntry = l.account.smallLeases.PushBack(l)
	case bytes == 0 && l.smallEntry != nil:
		l.account.smallLeases.Remove(l.smallEntry)
		l.smallEntry = nil
		if l.budget.overdrawn == l {
			l.budget.overdrawn = nil
		}
	}
}

func (l *Lease) holdLarge(bytes, claim int64) {
	b := l.budget
	wasLarge := l.isLarge()
	if wasLarge {
		b.largeHeld -= l.held
	}
	if !l.needsLargeLane(bytes) {
		l.claim = 0
		if wasLarge {
			b.largeLeases = slices.DeleteFunc(b.largeLeases, func(other *Lease) bool { return other == l })
		}
		return
	}
	b.largeHeld += min(bytes, b.largeCapacity)
	l.claim = min(claim, b.largeCapacity)
	if !wasLarge {
		b.largeLeases = append(b.largeLeases, l)
		l.largeSince = time.Now()
		l.account.lastTurn = l.largeSince
	}
}
