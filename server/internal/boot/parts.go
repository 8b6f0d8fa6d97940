package boot

import (
	"context"
	"net"
	"strconv"
	"strings"

	"github.com/maypok86/otter/v2"

	"github.com/bootstore/bootstore/internal/bootlink"
	"github.com/bootstore/bootstore/internal/digest"
	"github.com/bootstore/bootstore/internal/errdefs"
	"github.com/bootstore/bootstore/internal/limits"
	"github.com/bootstore/bootstore/internal/stub"
	"github.com/bootstore/bootstore/internal/userdata"
	"github.com/bootstore/bootstore/server/internal/admission"
)

// openPart returns a part of a payload, for a stub that fetches those one by one.
func (s *Server) openPart(link bootlink.Link, sum digest.Digest, name string, machine net.Conn) (file, error) {
	digits, isPart := strings.CutPrefix(name, stub.PartPath)
	if !isPart {
		return file{}, errdefs.NotFound
	}
	number, err := strconv.ParseUint(digits, 10, 16)
	if err != nil {
		return file{}, errdefs.NotFound
	}
	id := partsID{payload: sum, fromPart1: number > 0}
	index := max(int(number)-1, 0)
	if parts, isCached := s.partCache().GetIfPresent(id); isCached {
		part, err := fileAt(parts, index)
		if err != nil || part.content.Len() <= limits.SmallContent {
			return part, err
		}
	}
	load := func(ctx context.Context, lease *admission.Lease) ([]file, error) {
		return s.loadParts(ctx, lease, link, id)
	}
	return s.shared.open(shareID{cluster: link.Cluster, payload: sum, isParts: true, fromPart1: id.fromPart1}, index, machine, load)
}

func (s *Server) loadParts(ctx context.Context, lease *admission.Lease, link bootlink.Link, id partsID) ([]file, error) {
	if parts, isCached := s.partCache().GetIfPresent(id); isCached {
		return parts, lease.HoldCached(ctx, int64(weighFiles(parts)))
	}
	lease.Expect(admission.ContentCost(limits.Payload) + admission.MaxParseCost)
	content, err := s.fetchCharged(ctx, chargingGate{lease: lease, isForParts: true}, link, id.payload)
	if err != nil {
		return nil, err
	}
	payload := content.Bytes()
	cost := admission.ParseCost(payload)
	lease.Expect(cost)
	if err := lease.Add(ctx, cost); err != nil {
		return nil, err
	}
	parts := extractParts(payload, id.fromPart1)
	s.partCache().Set(id, parts)
	return parts, nil
}

// partsID names what one stub fetches: either part 0, which is the payload unpacked, or the parts from 1 on.
type partsID struct {
	payload   digest.Digest
	fromPart1 bool
}

// extractParts returns nothing for a payload that cannot be taken apart. That will never change, so it is cached too.
func extractParts(payload []byte, fromPart1 bool) []file {
	if !fromPart1 {
		content, err := userdata.Unpacked(payload)
		if err != nil {
			return nil
		}
		unpacked := fileOf(content)
		unpacked.countsAsFetch = true
		return []file{unpacked}
	}
	contents, err := userdata.Parts(payload)
	if err != nil {
		return nil
	}
	// A stub fetches only one of the parts of an Ignition config.
	areAlternatives := userdata.Detect(payload) == userdata.Ignition
	parts := make([]file, len(contents))
	for i, content := range contents {
		parts[i] = fileOf(content)
		parts[i].countsAsFetch = i == 0 || areAlternatives
	}
	return parts
}

const (
	// cacheEntryOverhead is about what a cached part takes beside its bytes.
	cacheEntryOverhead = 200
	// partCacheSize has room for the parts of the largest payload.
	partCacheSize = limits.Payload * 3 / 2
)

// newPartCache returns the cache by which a payload is parsed once, however many machines boot from it.
func newPartCache() *otter.Cache[partsID, []file] {
	weigh := func(_ partsID, parts []file) uint32 { return weighFiles(parts) }
	return otter.Must(&otter.Options[partsID, []file]{MaximumWeight: partCacheSize, Weigher: weigh})
}

func weighFiles(files []file) uint32 {
	weight := cacheEntryOverhead
	for _, f := range files {
		weight += f.content.Footprint() + cacheEntryOverhead
	}
	return uint32(weight)
}
