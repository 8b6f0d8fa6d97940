package records

import (
	"math"
	"slices"

	"google.golang.org/protobuf/proto"

	recordv1 "github.com/bootstore/bootstore/gen/bootstore/record/v1"
	"github.com/bootstore/bootstore/internal/bootlink"
)

// A boot link carries the epoch of its making, and each revocation or deletion begins a new epoch. Epochs
// are times, not counts, so that a revocation also ends the links that were made before a store lost its data.

// maxDeletions bounds the record of a pool that is deleted and created again and again.
const maxDeletions = 32

// LinkEpoch returns the epoch that a pool's new links get.
func LinkEpoch(links *recordv1.Links) int64 { return max(links.GetEpoch(), links.GetDeletionEpoch()) }

// nextEpoch is later than that of any link so far.
func nextEpoch(links *recordv1.Links, now int64) int64 {
	latest := LinkEpoch(links)
	for _, revocation := range links.GetContents() {
		latest = max(latest, revocation.GetBelow())
	}
	return max(now, latest+1)
}

// HasRevocations reports whether any of a pool's links were ever revoked.
func HasRevocations(links *recordv1.Links) bool {
	return links.GetEpoch() != 0 || len(links.GetContents()) > 0
}

// LinkWorks reports whether a boot link has not ended. It calls now only if the time matters.
// A link with an epoch from the future works: it was made before the store lost its data.
func LinkWorks(links *recordv1.Links, link bootlink.Link, now func() int64) bool {
	if deletion := deletionOf(links, link.Epoch); deletion != nil && (link.Follow || now() >= deletion.GetUntil()) {
		return false
	}
	if isContentRevoked(links, link, now) {
		return false
	}
	if link.Epoch >= links.GetEpoch() {
		return true
	}
	for _, overlap := range links.GetOverlaps() {
		if link.Epoch >= overlap.GetFrom() && link.Epoch < overlap.GetBelow() {
			return now() < overlap.GetUntil() && (!link.Follow || !overlap.GetPinnedOnly())
		}
	}
	return false
}

func deletionOf(links *recordv1.Links, epoch int64) *recordv1.Deletion {
	for _, deletion := range links.GetDeletions() {
		if epoch >= deletion.GetFrom() && epoch < deletion.GetBelow() {
			return deletion
		}
	}
	return nil
}

// RevokeLinks returns a pool's links after a revocation that takes effect at until. It never prolongs an earlier one.
func RevokeLinks(links *recordv1.Links, now, until int64) *recordv1.Links {
	next := &recordv1.Links{Epoch: nextEpoch(links, now)}
	for _, unrevoked := range unrevokedRanges(links) {
		end := min(unrevoked.GetUntil(), until)
		if end <= now {
			continue
		}
		next.Overlaps = append(next.Overlaps, &recordv1.Overlap{
			From:       unrevoked.GetFrom(),
			Below:      min(unrevoked.GetBelow(), next.GetEpoch()),
			Until:      end,
			PinnedOnly: unrevoked.GetPinnedOnly(),
		})
	}
	if len(next.GetOverlaps()) > 0 {
		next.Deletions = links.GetDeletions()
		next.Contents = links.GetContents()
	}
	return next
}

// WithRevocationsOf returns links, less those that other has revoked. Either may be nil.
func WithRevocationsOf(links, other *recordv1.Links) *recordv1.Links {
	if !HasRevocations(other) {
		return links
	}
	both := &recordv1.Links{
		Epoch:         max(links.GetEpoch(), other.GetEpoch()),
		Deletions:     links.GetDeletions(),
		DeletionEpoch: links.GetDeletionEpoch(),
	}
	for _, x := range unrevokedRanges(links) {
		for _, y := range unrevokedRanges(other) {
			shared := &recordv1.Overlap{
				From:       max(x.GetFrom(), y.GetFrom()),
				Below:      min(x.GetBelow(), y.GetBelow()),
				Until:      min(x.GetUntil(), y.GetUntil()),
				PinnedOnly: x.GetPinnedOnly() || y.GetPinnedOnly(),
			}
			// The range without an end is the one that both.Epoch stands for.
			if shared.GetFrom() < shared.GetBelow() && shared.GetBelow() < math.MaxInt64 {
				both.Overlaps = append(both.Overlaps, shared)
			}
		}
	}
	for _, revocation := range slices.Concat(links.GetContents(), other.GetContents()) {
		addContentRevocation(both, revocation)
	}
	return both
}

// unrevokedRanges returns the overlaps, and then the links since the last revocation as a range without an end.
func unrevokedRanges(links *recordv1.Links) []*recordv1.Overlap {
	current := &recordv1.Overlap{From: links.GetEpoch(), Below: math.MaxInt64, Until: math.MaxInt64}
	return append(slices.Clip(links.GetOverlaps()), current)
}

// DeleteLinks returns a pool's links after its deletion. It covers the links that no earlier deletion does.
func DeleteLinks(links *recordv1.Links, now, until int64) *recordv1.Links {
	epoch := nextEpoch(links, now)
	var deletions []*recordv1.Deletion
	covered := int64(0)
	coverUpTo := func(below int64) {
		if covered < below {
			deletions = append(deletions, &recordv1.Deletion{From: covered, Below: below, Until: until, Epoch: epoch})
		}
	}
	for _, earlier := range links.GetDeletions() {
		coverUpTo(earlier.GetFrom())
		deletions = append(deletions, earlier)
		covered = earlier.GetBelow()
	}
	coverUpTo(epoch)

	for len(deletions) > maxDeletions {
		deletions = mergeTwoDeletions(deletions, now)
	}
	return &recordv1.Links{
		Epoch:         links.GetEpoch(),
		Overlaps:      links.GetOverlaps(),
		Contents:      links.GetContents(),
		Deletions:     deletions,
		DeletionEpoch: epoch,
	}
}

// mergeTwoDeletions merges the oldest neighbours whose links have both ended, or both still work.
// So it neither cuts a grace period short nor brings links back.
func mergeTwoDeletions(deletions []*recordv1.Deletion, now int64) []*recordv1.Deletion {
	hasEnded := func(i int) bool { return deletions[i].GetUntil() <= now }
	i := 0
	for i+2 < len(deletions) && hasEnded(i) != hasEnded(i+1) {
		i++
	}
	merged := proto.CloneOf(deletions[i+1])
	merged.From = deletions[i].GetFrom()
	merged.Until = max(merged.GetUntil(), deletions[i].GetUntil())
	return slices.Replace(deletions, i, i+2, merged)
}

// UndeleteLinks returns links without the deletion that ended those of an epoch. What was revoked stays revoked.
func UndeleteLinks(links *recordv1.Links, epoch int64) *recordv1.Links {
	undone := deletionOf(links, epoch)
	if undone == nil {
		return links
	}
	next := proto.CloneOf(links)
	next.Deletions = slices.DeleteFunc(next.Deletions, func(d *recordv1.Deletion) bool { return d.GetEpoch() == undone.GetEpoch() })
	return next
}

// separateLastDeletion converts the links of a format 1 tombstone, which recorded a deletion as a revocation
// with an overlap for pinned links. If nothing came after the deletion, the last overlap is what it ended.
func separateLastDeletion(links *recordv1.Links) *recordv1.Links {
	count := len(links.GetOverlaps())
	if count == 0 {
		return links
	}
	last := links.GetOverlaps()[count-1]
	if !last.GetPinnedOnly() || last.GetBelow() != links.GetEpoch() {
		return links
	}
	deletion := &recordv1.Deletion{From: last.GetFrom(), Below: last.GetBelow(), Until: last.GetUntil(), Epoch: links.GetEpoch()}
	return &recordv1.Links{
		Epoch:         last.GetFrom(),
		Overlaps:      links.GetOverlaps()[:count-1],
		Deletions:     []*recordv1.Deletion{deletion},
		DeletionEpoch: links.GetEpoch(),
	}
}
