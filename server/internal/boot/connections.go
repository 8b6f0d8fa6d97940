package boot

import (
	"container/list"
	"crypto/tls"
	"errors"
	"net"
	"sync"
	"time"
)

const (
	// So many connections may wait for a request, and so many more may have a stalled reply.
	// That bounds the memory that peers without progress can hold. A connection with TLS takes more of it.
	maxIdlePlain = 4096
	maxIdleTLS   = 2048
	// maxRequestBytes bounds what a peer may send for one request, with its TLS handshake.
	maxRequestBytes = 16 << 10
	// A reply is stalled if its peer takes longer than stallTime for a piece of writeSize.
	stallTime = 5 * time.Second
	writeSize = 64 << 10
	// minWait is how long a connection may wait for its request before a lack of file descriptors can end it.
	minWait = 100 * time.Millisecond
)

var errRequestTooLarge = errors.New("the request is too large")

// connections bounds the open connections. It makes room by closing the one that has gone
// longest without progress, and not by refusing a new one, so slow peers cannot keep others out.
type connections struct {
	maxReplying int
	maxIdle     int

	mu sync.Mutex
	// waiting holds the connections that have yet to send a whole request, the oldest first.
	waiting list.List
	// replying holds the others, in the order of their last progress.
	replying list.List
}

func newConnections(maxReplying int, withTLS bool) *connections {
	maxIdle := maxIdlePlain
	if withTLS {
		maxIdle = maxIdleTLS
	}
	return &connections{maxReplying: maxReplying, maxIdle: maxIdle}
}

// connection is a TCP connection that reports its progress. Only Close may run beside its other methods.
type connection struct {
	net.Conn
	all *connections
	// isReplying is set from the start of a reply until the next read.
	isReplying bool
	// received counts the bytes of the current request.
	received int
	// sent counts the bytes of the reply since its last progress.
	sent int

	// all.mu guards the rest. queue is nil once the connection is closed.
	queue        *list.List
	element      *list.Element
	lastProgress time.Time
}

func (c *connections) add(conn net.Conn) net.Conn {
	added := &connection{Conn: conn, all: c}
	c.mu.Lock()
	added.enter(&c.waiting)
	c.mu.Unlock()
	c.trimWaiting()
	return added
}

func (c *connections) trimWaiting() {
	c.dropFirstIf(&c.waiting, func(*connection) bool { return c.waiting.Len() > c.maxIdle })
}

// dropLongestWaiting frees a file descriptor. It spares a connection whose request may be just arriving.
func (c *connections) dropLongestWaiting() bool {
	return c.dropFirstIf(&c.waiting, func(first *connection) bool {
		return c.waiting.Len() > c.replying.Len() && time.Since(first.lastProgress) > minWait
	})
}

// dropFirstIf closes the first connection of a queue if the condition, which runs under the lock, holds.
func (c *connections) dropFirstIf(queue *list.List, condition func(first *connection) bool) bool {
	c.mu.Lock()
	front := queue.Front()
	if front == nil || !condition(front.Value.(*connection)) {
		c.mu.Unlock()
		return false
	}
	first := front.Value.(*connection)
	first.leave()
	c.mu.Unlock()
	_ = first.Conn.Close() // Its goroutine sees the failure, and ends.
	return true
}

// startReply notes that a request has arrived. It returns false if too many replies are in progress.
func (c *connections) startReply(conn net.Conn) bool {
	tracked := withoutTLS(conn).(*connection)
	if tracked.isReplying {
		return true // The request came in one read with the one before.
	}
	c.dropFirstIf(&c.replying, func(first *connection) bool {
		return c.replying.Len() >= min(c.maxReplying, c.maxIdle) && time.Since(first.lastProgress) > stallTime
	})

	c.mu.Lock()
	defer c.mu.Unlock()
	if c.replying.Len() >= c.maxReplying {
		return false
	}
	tracked.isReplying = true
	tracked.moveTo(&c.replying)
	return true
}

// withoutTLS returns the connection beneath a TLS one, and any other as it is.
func withoutTLS(conn net.Conn) net.Conn {
	if secure, isTLS := conn.(*tls.Conn); isTLS {
		return secure.NetConn()
	}
	return conn
}

func (c *connection) enter(queue *list.List) {
	c.queue = queue
	c.element = queue.PushBack(c)
	c.lastProgress = time.Now()
}

func (c *connection) leave() {
	if c.queue != nil {
		c.queue.Remove(c.element)
		c.queue = nil
	}
}

// moveTo puts an open connection at the end of a queue.
func (c *connection) moveTo(queue *list.List) {
	if c.queue != nil {
		c.leave()
		c.enter(queue)
	}
}

func (c *connection) lockAndMoveTo(queue *list.List) {
	c.all.mu.Lock()
	defer c.all.mu.Unlock()
	c.moveTo(queue)
}

func (c *connection) Read(buffer []byte) (int, error) {
	if c.isReplying {
		c.isReplying = false
		c.received = 0
		c.sent = 0
		c.lockAndMoveTo(&c.all.waiting)
		c.all.trimWaiting()
	}
	if c.received >= maxRequestBytes {
		return 0, errRequestTooLarge
	}
	count, err := c.Conn.Read(buffer)
	c.received += count
	return count, err
}

func (c *connection) Write(data []byte) (int, error) {
	written := 0
	for written < len(data) {
		count, err := c.Conn.Write(data[written:min(written+writeSize, len(data))])
		written += count
		if err != nil {
			return written, err
		}
		c.sent += count
		if c.isReplying && c.sent >= writeSize {
			c.sent = 0
			c.lockAndMoveTo(&c.all.replying)
		}
	}
	return written, nil
}

func (c *connection) Close() error {
	c.all.mu.Lock()
	c.leave()
	c.all.mu.Unlock()
	return c.Conn.Close()
}
