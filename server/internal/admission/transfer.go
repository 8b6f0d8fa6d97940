package admission

import (
	"io"
	"slices"
	"time"
)

const (
	// Chunk is how many bytes of a request or reply count as progress.
	Chunk = 256 << 10
	// stalledAfter is how long a peer may take for a chunk while another call needs its room.
	stalledAfter = 2 * time.Second
	// slowAfter is how long a whole transfer may keep another caller waiting.
	slowAfter     = 10 * time.Second
	sweepInterval = 100 * time.Millisecond
)

// transfer is the time in which a lease depends on its peer to send or to read.
type transfer struct {
	// peer is nil outside a transfer. Closing it ends the call.
	peer                io.Closer
	start, lastProgress time.Time
}

// discountWait keeps a wait for the budget from counting as the peer's slowness.
func (t *transfer) discountWait(wait time.Duration) {
	t.start = t.start.Add(wait)
	t.lastProgress = t.lastProgress.Add(wait)
}

// BeginTransfer notes that the lease now waits for its peer. Until EndTransfer, the budget may close
// the peer if that is slow and another call needs the room.
func (l *Lease) BeginTransfer(peer io.Closer) {
	now := time.Now()
	l.budget.mu.Lock()
	defer l.budget.mu.Unlock()
	l.transfer = transfer{peer: peer, start: now, lastProgress: now}
}

// Progress notes that the peer has sent or read a Chunk.
func (l *Lease) Progress() {
	now := time.Now()
	l.budget.mu.Lock()
	defer l.budget.mu.Unlock()
	l.transfer.lastProgress = now
}

// EndTransfer notes that the lease no longer waits for its peer.
func (l *Lease) EndTransfer() {
	l.budget.mu.Lock()
	defer l.budget.mu.Unlock()
	l.transfer.peer = nil
}

// Writer returns a writer that passes its bytes on in pieces of at most a Chunk, and notes the progress.
func (l *Lease) Writer(w io.Writer) io.Writer { return &progressWriter{lease: l, to: w} }

type progressWriter struct {
	lease *Lease
	to    io.Writer
	// unnoted counts the bytes since the last note of progress.
	unnoted int
}

func (w *progressWriter) Write(data []byte) (int, error) {
	written := 0
	for written < len(data) {
		// A piece ends where the next note is due, so that no peer has to take more than a Chunk for it.
		end := min(written+Chunk-w.unnoted, len(data))
		count, err := w.to.Write(data[written:end])
		written += count
		if err != nil {
			return written, err
		}
		w.unnoted += count
		if w.unnoted >= Chunk {
			w.unnoted = 0
			w.lease.Progress()
		}
	}
	return written, nil
}

func (b *Budget) scheduleSweep() {
	if !b.sweeping && len(b.waiters) > 0 {
		b.sweeping = true
		time.AfterFunc(sweepInterval, b.sweep)
	}
}

// sweep runs while calls wait, and cuts off the peers that hold them up.
func (b *Budget) sweep() {
	b.mu.Lock()
	b.grantWaiters()
	peers := b.takeSlowPeers()
	b.sweeping = false
	b.scheduleSweep()
	b.mu.Unlock()
	for _, peer := range peers {
		b.refusals.WithLabelValues(reasonStalled).Inc()
		_ = peer.Close() // It may have closed by itself.
	}
}

func (b *Budget) takeSlowPeers() []io.Closer {
	leases := slices.Clone(b.largeLeases)
	for _, owner := range b.accounts {
		for entry := owner.smallLeases.Front(); entry != nil; entry = entry.Next() {
			leases = append(leases, entry.Value.(*Lease))
		}
	}
	var peers []io.Closer
	now := time.Now()
	for _, lease := range leases {
		if lease.transfer.peer != nil && !lease.isWaiting && b.holdsUpAWaiter(lease, now) {
			peers = append(peers, lease.transfer.peer)
			lease.transfer.peer = nil
		}
	}
	return peers
}

// holdsUpAWaiter reports whether a lease's transfer is too slow for some call that needs its room.
func (b *Budget) holdsUpAWaiter(lease *Lease, now time.Time) bool {
	isStalled := now.Sub(lease.transfer.lastProgress) >= stalledAfter
	isSlow := now.Sub(lease.transfer.start) >= slowAfter
	if !isStalled && !isSlow {
		return false
	}
	return slices.ContainsFunc(b.waiters, func(w *waiter) bool {
		switch {
		case w.isLarge() != lease.isLarge():
			return false
		case w.lease.account == lease.account:
			return isStalled
		case !b.withinShare(w.demand):
			return false // It waits for its own caller's calls.
		case lease.account.caller.Class == Urgent && !w.isUrgent():
			return isStalled
		default:
			return isStalled || now.Sub(w.since) >= slowAfter
		}
	})
}
