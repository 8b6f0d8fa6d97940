// Package delta describes one byte string as copies from a similar one.
//
// A delta is a series of steps, each: the length of a literal (uvarint), the
// literal, the length of a copy (uvarint) and, unless that is 0, where the copy
// starts (varint), counted from where the base would continue had the literal
// replaced as many bytes.
//
// A zstd dictionary could do the same job, but BenchmarkAgainstZstdDictionary shows it to be 7 times
// slower for a pool of 10 KB. It also loses track of a large base: an edit of 5 MiB takes 4.7 MB, not 18 bytes.
package delta

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"math/bits"
)

const (
	// window is the length of the substrings that a Base indexes.
	window = 16
	// minStride and maxSlots bound the index: a longer base is sampled more sparsely.
	minStride = 4
	maxSlots  = 1 << 18
	// minCopy is the shortest copy that costs less than its literal.
	minCopy = 8
	// samples is the number of places that Likeness looks at.
	samples = 32
)

// ErrCorrupt reports a delta that does not fit its base or its stated size.
var ErrCorrupt = errors.New("the delta does not fit its base")

// Base is content indexed for making deltas against it. It is safe for concurrent use.
type Base struct {
	data   []byte
	slots  []uint32 // a position plus 1, by hash of the window there
	shift  int
	stride int
}

// NewBase indexes data, which must not change afterwards.
func NewBase(data []byte) *Base {
	b := &Base{data: data, stride: max(minStride, len(data)/maxSlots+1)}
	order := bits.Len(uint(len(data) / b.stride))
	b.slots = make([]uint32, 1<<order)
	b.shift = 64 - order
	if len(data) < window {
		return b
	}
	// Backwards, so that the first of equal windows wins: it allows the longest copy.
	for at := (len(data) - window) / b.stride * b.stride; at >= 0; at -= b.stride {
		b.slots[b.slot(data[at:])] = uint32(at + 1)
	}
	return b
}

// Bytes returns the indexed content.
func (b *Base) Bytes() []byte { return b.data }

// Footprint returns the bytes of memory that b keeps.
func (b *Base) Footprint() int { return len(b.data) + 4*len(b.slots) }

func (b *Base) slot(p []byte) uint64 {
	lo, hi := binary.LittleEndian.Uint64(p), binary.LittleEndian.Uint64(p[8:])
	return (lo*0x9e3779b97f4a7c15 + bits.RotateLeft64(hi, 29)) * 0xc2b2ae3d27d4eb4f >> b.shift
}

// find returns where the base holds the window that p starts with, or -1.
func (b *Base) find(p []byte) int {
	if len(p) < window {
		return -1
	}
	at := int(b.slots[b.slot(p)]) - 1
	if at < 0 || [window]byte(b.data[at:]) != [window]byte(p) {
		return -1
	}
	return at
}

// Likeness estimates the share of target that the base holds, from 0 to 1, in constant time.
func (b *Base) Likeness(target []byte) float64 {
	found := 0
	for i := range samples {
		start := len(target) * i / samples
		for at := start; at < min(start+3*b.stride, len(target)); at++ {
			if b.find(target[at:]) >= 0 {
				found++
				break
			}
		}
	}
	return float64(found) / samples
}

// Encode returns a delta from the base to target, or false if it would be longer than limit.
func (b *Base) Encode(target []byte, limit int) ([]byte, bool) {
	var out []byte
	// The last copy ended at these places, in the target and in the base.
	targetEnd, baseEnd := 0, 0
	for at := 0; at < len(target); {
		if len(out)+at-targetEnd > limit {
			return nil, false
		}
		// Most edits replace bytes, so try first where the base would go on.
		from := baseEnd + at - targetEnd
		if !b.matchesAt(from, target[at:]) {
			from = b.find(target[at:])
		}
		if from < 0 {
			at++
			continue
		}
		// The index is sparse, so the match may have begun earlier.
		for at > targetEnd && from > 0 && target[at-1] == b.data[from-1] {
			at--
			from--
		}
		literal := target[targetEnd:at]
		length := commonPrefix(b.data[from:], target[at:])
		out = appendStep(out, literal, length)
		out = binary.AppendVarint(out, int64(from-(baseEnd+len(literal))))
		at += length
		targetEnd = at
		baseEnd = from + length
	}
	if targetEnd < len(target) {
		out = appendStep(out, target[targetEnd:], 0)
	}
	return out, len(out) <= limit
}

// matchesAt reports whether the base, from a position on, starts as p does for at least minCopy bytes.
func (b *Base) matchesAt(from int, p []byte) bool {
	return from+minCopy <= len(b.data) && len(p) >= minCopy && [minCopy]byte(b.data[from:]) == [minCopy]byte(p)
}

func appendStep(out, literal []byte, copyLen int) []byte {
	out = binary.AppendUvarint(out, uint64(len(literal)))
	return binary.AppendUvarint(append(out, literal...), uint64(copyLen))
}

func commonPrefix(a, b []byte) int {
	const block = 128
	n, end := 0, min(len(a), len(b))
	for n+block <= end && bytes.Equal(a[n:n+block], b[n:n+block]) {
		n += block
	}
	for n < end && a[n] == b[n] {
		n++
	}
	return n
}

// Apply returns the size bytes that delta makes of base.
func Apply(base, delta []byte, size int) ([]byte, error) {
	out := bytes.NewBuffer(make([]byte, 0, size))
	if _, err := Write(out, base, delta, size); err != nil {
		return nil, err
	}
	return out.Bytes(), nil
}

// Write writes the size bytes that delta makes of base, piece by piece. It returns how many it has written.
func Write(w io.Writer, base, delta []byte, size int) (int, error) {
	steps := stepReader{base: base, unread: delta}
	written := 0
	for len(steps.unread) > 0 {
		pieces, ok := steps.next()
		if !ok || len(pieces[0])+len(pieces[1]) > size-written {
			return written, ErrCorrupt
		}
		for _, piece := range pieces {
			count, err := w.Write(piece)
			written += count
			if err != nil {
				return written, err
			}
		}
	}
	if written != size {
		return written, ErrCorrupt
	}
	return written, nil
}

// stepReader decodes the steps of a delta.
type stepReader struct {
	base, unread []byte
	// baseEnd is where the last copy ended.
	baseEnd int64
}

// next returns a step's literal and its copy, or false if the step is corrupt.
func (s *stepReader) next() ([2][]byte, bool) {
	literalLen, n := binary.Uvarint(s.unread)
	if n <= 0 || literalLen > uint64(len(s.unread)-n) {
		return [2][]byte{}, false
	}
	literal := s.unread[n:][:literalLen]
	s.unread = s.unread[n:][literalLen:]

	copyLen, n := binary.Uvarint(s.unread)
	if n <= 0 || copyLen > uint64(len(s.base)) {
		return [2][]byte{}, false
	}
	s.unread = s.unread[n:]
	if copyLen == 0 {
		return [2][]byte{literal, nil}, true
	}

	jump, n := binary.Varint(s.unread)
	from := s.baseEnd + int64(literalLen) + jump
	if n <= 0 || from < 0 || from > int64(len(s.base))-int64(copyLen) {
		return [2][]byte{}, false
	}
	s.unread = s.unread[n:]
	s.baseEnd = from + int64(copyLen)
	return [2][]byte{literal, s.base[from:s.baseEnd]}, true
}
