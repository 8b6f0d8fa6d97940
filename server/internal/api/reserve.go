package api

import (
	"context"
	"runtime"
	"sync"

	"github.com/bootstore/bootstore/server/internal/admission"
)

// smallItemCost covers one revision, event, token or cluster of a list, from its record to its encoding.
const smallItemCost = 1 << 10

// freeParseSize is the size up to which the parsing of an uncompressed payload is not charged.
// It is over so soon that only about one for each core is ever in memory.
const freeParseSize = 16 << 10

// AdmitContent implements limits.ContentGate.
func (c *guardedCall) AdmitContent(ctx context.Context, size int, _ bool) error {
	return c.lease.Add(ctx, admission.ContentCost(int64(size)))
}

// reserveAllPools charges a call for reading every pool of a cluster.
func (s *Service) reserveAllPools(ctx context.Context, cluster string) error {
	found, err := s.Store.Clusters.Get(ctx, cluster)
	if err != nil {
		return err
	}
	return callOf(ctx).lease.Add(ctx, int64(found.PoolCount)*admission.ItemCost)
}

// parseReservation is the part of a lease for the parsers of userData. The payloads of a batch use it in turn.
type parseReservation struct {
	mu    sync.Mutex
	bytes int64
}

// withParseBudget calls parse once the call's lease has room for parsing a payload.
func withParseBudget[T any](ctx context.Context, payload []byte, parse func() (T, error)) (T, error) {
	if len(payload) <= freeParseSize && !admission.IsCompressed(payload) {
		return parse()
	}
	budget := parseBudget{ctx: ctx}
	defer budget.unlock()
	if err := budget.reserve(admission.ParseCost(payload)); err != nil {
		var none T
		return none, err
	}
	return parse()
}

// parseBudget is one payload's use of its call's parseReservation.
type parseBudget struct {
	ctx context.Context
	// isExclusive says that the payload needs so much that it keeps the reservation locked until unlock.
	isExclusive bool
}

// reserve waits until the call's lease has so many bytes for parsing.
func (b *parseBudget) reserve(cost int64) error {
	call := callOf(b.ctx)
	reserved := &call.parsing
	if !b.isExclusive {
		reserved.mu.Lock()
		b.isExclusive = cost*int64(runtime.GOMAXPROCS(0)) > maxSharedParsing
	}
	if !b.isExclusive {
		defer reserved.mu.Unlock()
	}
	if err := call.lease.Add(b.ctx, cost-reserved.bytes); err != nil {
		return err
	}
	reserved.bytes = max(reserved.bytes, cost)
	return nil
}

// minGrowingCost is the cost from which a check may be about to need much more.
const minGrowingCost = 1 << 20

// reserveStep is reserve for a check, which learns what it needs only as it opens gzip and parts. Without
// a claim on the most that it may need, several checks could fill the budget and then all wait for each other.
func (b *parseBudget) reserveStep(cost int64) error {
	if cost > minGrowingCost {
		callOf(b.ctx).lease.ExpectAtLeast(admission.MaxParseCost)
	}
	return b.reserve(cost)
}

func (b *parseBudget) unlock() {
	if b.isExclusive {
		callOf(b.ctx).parsing.mu.Unlock()
	}
}

// maxSharedParsing bounds what the parsers of one call take when they run on all cores at once.
const maxSharedParsing = 8 << 20
