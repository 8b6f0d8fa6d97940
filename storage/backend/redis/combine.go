package redis

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"
)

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
	// deadline is the latest of its reads.
	deadline time.Time

	done  chan struct{}
	reply Reply
	err   error
}

// read returns the reply to a request for at least these items. Ctx must have a deadline.
// All reads of a group must pass a send that does the same.
func (c *combiner[Group, Item, Reply]) read(
	ctx context.Context, group Group, items []Item, send func(context.Context, []Item) (Reply, error),
) (Reply, error) {
	deadline, _ := ctx.Deadline()
	request, isFirst := c.join(group, items, deadline)
	if isFirst {
		go c.sendAll(group, send)
	}
	select {
	case <-request.done:
		return request.reply, request.err
	case <-ctx.Done():
		var none Reply
		return none, ctx.Err()
	}
}

func (c *combiner[Group, Item, Reply]) join(
	group Group, items []Item, deadline time.Time,
) (_ *combinedRequest[Item, Reply], isFirst bool) {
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
	if deadline.After(request.deadline) {
		request.deadline = deadline
	}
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
