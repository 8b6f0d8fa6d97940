package bolt

import "sync"

// maxIndexPages bounds an indexCache. A full one starts over, so that it follows what is being read.
const maxIndexPages = 512

// indexCache holds the nodes that lead to records, and the leaves that were looked up, for
// all readers of one state of the file. A nil cache, as a write has, holds nothing.
type indexCache struct {
	transaction int

	mu    sync.RWMutex
	nodes map[uint64]*node
	pages uint64
}

// indexCacheOf returns the cache for the readers of a transaction's state.
func (b *Backend) indexCacheOf(transaction int) *indexCache {
	cache := b.index.Load()
	if cache == nil || cache.transaction != transaction {
		cache = &indexCache{transaction: transaction, nodes: map[uint64]*node{}}
		b.index.Store(cache)
	}
	return cache
}

func (c *indexCache) get(id uint64) *node {
	if c == nil {
		return nil
	}
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.nodes[id]
}

func (c *indexCache) add(checked *node) {
	if c == nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.pages >= maxIndexPages {
		clear(c.nodes)
		c.pages = 0
	}
	c.nodes[checked.id] = checked
	c.pages += checked.span
}
