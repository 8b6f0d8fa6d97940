package redis

import (
	"context"
	"maps"
	"runtime"
	"slices"
	"sync"
	"time"
)

// maxSharedWait is how long a read waits for a shared request before it sends its own. Otherwise one connection
// that has silently died would fail all reads of its group, and dead ones would leave the pool only one at a time.
const maxSharedWait = 500 * time.Millisecond

// combiner lets concurrent reads share a request to Redis. Reads of one group that arrive while a request of that
// group is under way go together into the next. So each request begins after all its reads have, and is as fresh
// as one of their own would be. The zero value is ready for use.
type combiner[Group, Item comparable, Reply any] struct {
	mu sync.Mutex
	// next has a key while a group's requests are being sent. The value is nil if no read is waiting.
	next map[Group]*combinedRequest[Item, Reply]
}

type combinedRequest[Item comparable, Reply any] struct {
	items map[Item]struct{}
	// deadline is when the last of its reads stops waiting.
	deadline time.Time

	done  chan struct{}
	reply Reply
	err   error
}

// read returns the reply to a request for at least these items. If the shared request fails or is slow,
// it sends one of its own. All reads of a group must pass a send that does the same.
func (c *combiner[Group, Item, Reply]) read(
	ctx context.Context, group Group, items []Item, send func(context.Context, []Item) (Reply, error),
) (Reply, error) {
	request, isFirst := c.join(group, items)
	if isFirst {
		go c.sendAll(group, send)
	}
	select {
	case <-request.done:
		if request.err == nil {
			return request.reply, nil
		}
	case <-time.After(maxSharedWait):
	case <-ctx.Done():
		var none Reply
		return none, ctx.Err()
	}
	return send(ctx, items)
}

func (c *combiner[Group, Item, Reply]) join(group Group, items []Item) (_ *combinedRequest[Item, Reply], isFirst bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.next == nil {
		c.next = map[Group]*combinedRequest[Item, Reply]{}
	}
	request, isSending := c.next[group]
	if request == nil {
		request = &combinedRequest[Item, Reply]{items: map[Item]struct{}{}, done: make(chan struct{})}
		c.next[group] = request
	}
	for _, item := range items {
		request.items[item] = struct{}{}
	}
	request.deadline = time.Now().Add(maxSharedWait)
	return request, !isSending
}

func (c *combiner[Group, Item, Reply]) sendAll(group Group, send func(context.Context, []Item) (Reply, error)) {
	for request := c.take(group); request != nil; request = c.take(group) {
		ctx, cancel := context.WithDeadline(context.Background(), request.deadline)
		request.reply, request.err = send(ctx, slices.Collect(maps.Keys(request.items)))
		cancel()
		close(request.done)
	}
}

// take returns a group's next request. If there is none, it ends the group and returns nil.
func (c *combiner[Group, Item, Reply]) take(group Group) *combinedRequest[Item, Reply] {
	runtime.Gosched() // Calls that are ready to run may be about to join.
	c.mu.Lock()
	defer c.mu.Unlock()
	request := c.next[group]
	if request == nil {
		delete(c.next, group)
	} else {
		c.next[group] = nil
	}
	return request
}
