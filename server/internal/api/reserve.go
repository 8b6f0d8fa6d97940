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

// withRoomToParse calls parse once the call's lease has room for parsing a payload.
func withRoomToParse[T any](ctx context.Context, payload []byte, parse func() (T, error)) (T, error) {
	if len(payload) <= freeParseSize && !admission.IsCompressed(payload) {
		return parse()
	}
	room := parseRoom{ctx: ctx}
	defer room.leave()
	if err := room.reserve(admission.ParseCost(payload)); err != nil {
		var none T
		return none, err
	}
	return parse()
}

// parseRoom is one payload's use of its call's parseReservation.
type parseRoom struct {
	ctx context.Context
	// isExclusive says that the payload needs so much that it keeps the reservation locked until it leaves.
	isExclusive bool
}

// reserve waits until the call's lease has so many bytes for parsing.
func (r *parseRoom) reserve(cost int64) error {
	call := callOf(r.ctx)
	reserved := &call.parsing
	if !r.isExclusive {
		reserved.mu.Lock()
		r.isExclusive = cost*int64(runtime.GOMAXPROCS(0)) > maxSharedParsing
	}
	if !r.isExclusive {
		defer reserved.mu.Unlock()
	}
	if err := call.lease.Add(r.ctx, cost-reserved.bytes); err != nil {
		return err
	}
	reserved.bytes = max(reserved.bytes, cost)
	return nil
}

// minGrowingCost is the cost from which a check may be about to need much more.
const minGrowingCost = 1 << 20

// reserveStep is reserve for a check, which learns what it needs only as it opens gzip and parts. Without
// a claim on the most that it may need, several checks could fill the budget and then all wait for each other.
func (r *parseRoom) reserveStep(cost int64) error {
	if cost > minGrowingCost {
		callOf(r.ctx).lease.ExpectAtLeast(admission.MaxParseCost)
	}
	return r.reserve(cost)
}

func (r *parseRoom) leave() {
	if r.isExclusive {
		callOf(r.ctx).parsing.mu.Unlock()
	}
}

// maxSharedParsing bounds what the parsers of one call take when they run on all cores at once.
const maxSharedParsing = 8 << 20
