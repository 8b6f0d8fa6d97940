package records

import (
	"iter"
	"slices"

	recordv1 "github.com/bootstore/bootstore/gen/bootstore/record/v1"
)

// A revision number is never used twice under one name. So a pool that is created again starts above its
// predecessor's numbers, and a restore to an earlier revision leaves a gap before the next one.
// So does a candidate that is withdrawn.

// HighestRevision returns the highest number that was ever used under the pool's name.
func (p Pool) HighestRevision() uint32 { return max(p.Revision(), p.GetLastRevision()) }

// HasRevision reports whether the pool has a revision of this number.
func (p Pool) HasRevision(number uint32) bool { return number != 0 && p.NewestUpTo(number) == number }

// NewestUpTo returns the pool's highest revision number that is not above limit, or 0 if there is none.
func (p Pool) NewestUpTo(limit uint32) uint32 {
	if limit >= p.Revision() {
		return p.Revision()
	}
	number := limit
	for _, gap := range slices.Backward(p.GetGaps()) {
		if gap.GetFirst() <= number && number <= gap.GetLast() {
			number = max(gap.GetFirst(), 1) - 1
		}
	}
	if number <= p.GetPruned() {
		return 0
	}
	return number
}

// NumbersFrom yields the pool's revision numbers that are not above newest, downwards.
func (p Pool) NumbersFrom(newest uint32) iter.Seq[uint32] {
	return func(yield func(uint32) bool) {
		for number := p.NewestUpTo(newest); number != 0; number = p.NewestUpTo(number - 1) {
			if !yield(number) {
				return
			}
		}
	}
}

// rangesUpTo returns the pool's revision numbers that are not above newest, which must be below the current one.
func (p Pool) rangesUpTo(newest uint32) []*recordv1.RevisionRange {
	var ranges []*recordv1.RevisionRange
	add := func(first, last uint32) {
		last = min(last, newest)
		if first <= last {
			ranges = append(ranges, &recordv1.RevisionRange{First: first, Last: last})
		}
	}
	first := p.GetPruned() + 1
	for _, gap := range p.GetGaps() {
		add(first, gap.GetFirst()-1)
		first = max(first, gap.GetLast()+1)
	}
	add(first, newest)
	return ranges
}

// AddGap notes that the pool has no revisions between two numbers. Gaps must be added in order.
func (p Pool) AddGap(after, before uint32) {
	if after+1 < before {
		p.Gaps = append(p.Gaps, &recordv1.RevisionRange{First: after + 1, Last: before - 1})
	}
}
