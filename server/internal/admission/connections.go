package admission

import (
	"container/list"
	"context"
	"net"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// maxAnonymousConns bounds the connections that have shown no valid token, and maxKnownConns the others.
	maxAnonymousConns = 1024
	maxKnownConns     = 3072
	// minConnAge is how long a new connection is safe, so that a burst of good clients can show their tokens.
	minConnAge = 250 * time.Millisecond
)

// Connections bounds the open connections of the API's listeners. When there are too many, it closes
// the oldest one of the address or caller that has most.
type Connections struct {
	budget *Budget

	mu               sync.Mutex
	anonymous, known connTable
}

// NewConnections returns a Connections that counts what it closes among the budget's refusals.
func NewConnections(budget *Budget) *Connections {
	return &Connections{
		budget:    budget,
		anonymous: connTable{limit: maxAnonymousConns, byOwner: map[string]*list.List{}},
		known:     connTable{limit: maxKnownConns, byOwner: map[string]*list.List{}},
	}
}

// Listener returns a listener whose connections count against the bound.
func (c *Connections) Listener(inner net.Listener) net.Listener {
	return boundedListener{Listener: inner, connections: c}
}

type boundedListener struct {
	net.Listener
	connections *Connections
}

func (l boundedListener) Accept() (net.Conn, error) {
	inner, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	c := l.connections
	conn := &Conn{Conn: inner, connections: c, opened: time.Now()}
	conn.closed, conn.markClosed = context.WithCancel(context.Background())
	host, _, _ := net.SplitHostPort(inner.RemoteAddr().String())
	if surplus := c.move(conn, &c.anonymous, host); surplus != nil {
		time.Sleep(minConnAge - time.Since(surplus.opened))
		if !surplus.isKnown.Load() {
			c.evict(surplus)
		}
	}
	return conn, nil
}

// move puts an open connection into a table. If that is then too full, it returns the connection to close.
func (c *Connections) move(conn *Conn, table *connTable, owner string) *Conn {
	c.mu.Lock()
	defer c.mu.Unlock()
	if conn.closed.Err() != nil {
		return nil
	}
	conn.leaveTable()
	if table.byOwner[owner] == nil {
		table.byOwner[owner] = list.New()
	}
	table.count++
	conn.table = table
	conn.owner = owner
	conn.entry = table.byOwner[owner].PushBack(conn)
	return table.surplus()
}

func (c *Connections) evict(conn *Conn) {
	c.budget.refusals.WithLabelValues(reasonConnections).Inc()
	_ = conn.Close() // It may have closed by itself.
}

// connTable holds connections by their owner, oldest first.
type connTable struct {
	limit, count int
	byOwner      map[string]*list.List
}

func (t *connTable) surplus() *Conn {
	if t.count <= t.limit {
		return nil
	}
	var longest *list.List
	for _, conns := range t.byOwner {
		if longest == nil || conns.Len() > longest.Len() ||
			conns.Len() == longest.Len() && oldestOf(conns).opened.Before(oldestOf(longest).opened) {
			longest = conns
		}
	}
	return oldestOf(longest)
}

func oldestOf(conns *list.List) *Conn { return conns.Front().Value.(*Conn) }

// Conn is a connection to the API. A nil Conn stands for a call that came over none, and its methods do nothing.
type Conn struct {
	net.Conn
	connections *Connections
	opened      time.Time
	isKnown     atomic.Bool
	closed      context.Context
	markClosed  context.CancelFunc

	// The mutex of connections guards the rest.
	table *connTable
	owner string
	entry *list.Element
}

// connAddr leads from a call to its Conn. The local address is all that gRPC, net/http and TLS pass on of a connection.
type connAddr struct {
	net.Addr
	conn *Conn
}

// LocalAddr returns an address that ConnAt understands.
func (c *Conn) LocalAddr() net.Addr { return connAddr{Addr: c.Conn.LocalAddr(), conn: c} }

// ConnAt returns the connection with this local address, or nil.
func ConnAt(localAddr any) *Conn {
	addr, _ := localAddr.(connAddr)
	return addr.conn
}

// Identify notes that a caller has shown a valid token on the connection. The first one owns it.
func (c *Conn) Identify(caller string) {
	if c == nil || c.isKnown.Load() {
		return
	}
	wasKnown := c.isKnown.Swap(true) // Another call on the connection may have been quicker.
	if wasKnown {
		return
	}
	if surplus := c.connections.move(c, &c.connections.known, caller); surplus != nil {
		c.connections.evict(surplus)
	}
}

// AfterClose is context.AfterFunc for the end of the connection.
func (c *Conn) AfterClose(f func()) (stop func() bool) {
	if c == nil {
		return func() bool { return true }
	}
	return context.AfterFunc(c.closed, f)
}

// Close closes the connection, which ends all its calls.
func (c *Conn) Close() error {
	if c == nil {
		return nil
	}
	c.connections.mu.Lock()
	c.markClosed()
	c.leaveTable()
	c.connections.mu.Unlock()
	return c.Conn.Close()
}

// CloseWrite lets net/http deliver a refusal to a client that is still sending.
func (c *Conn) CloseWrite() error { return c.Conn.(*net.TCPConn).CloseWrite() }

func (c *Conn) leaveTable() {
	if c.table == nil {
		return
	}
	conns := c.table.byOwner[c.owner]
	conns.Remove(c.entry)
	if conns.Len() == 0 {
		delete(c.table.byOwner, c.owner)
	}
	c.table.count--
	c.table = nil
}
