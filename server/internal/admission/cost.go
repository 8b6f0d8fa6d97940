package admission

import (
	"bytes"
	"compress/gzip"
	"io"

	"github.com/bootstore/bootstore/internal/limits"
)

// These estimate the memory that is live at once. The test in test/load checks their sum against a real server.
const (
	// CallCost covers a call's goroutine, its headers and the first chunk of its request.
	CallCost = 24 << 10
	// ItemCost covers one pool or other item of a list: its record, its message, and that encoded.
	ItemCost = 3 << 10
	// MaintenanceCost is what a backup, restore, verify or collection takes in a cluster of a million revisions.
	MaintenanceCost = 100 << 20

	// markCost is what the parsers of userData take for each mark that may begin a YAML node or a MIME part.
	markCost     = 400
	maxMarksCost = 80 << 20
	// MaxParseCost is the most that ParseCost returns.
	MaxParseCost = 4*limits.Payload + maxMarksCost
)

// IsCompressed reports whether a payload is gzip, so that its size says nothing of its ParseCost.
func IsCompressed(payload []byte) bool { return bytes.HasPrefix(payload, []byte{0x1f, 0x8b}) }

// RequestCost covers a request as it arrived, decoded, compressed and sealed, and in the backend's commit.
func RequestCost(size int64) int64 { return 4 * size }

// ContentCost covers content on its way out: loaded, and then encoded in a buffer that may have to grow.
func ContentCost(size int64) int64 { return 3 * size }

// ParseCost is what it takes to make a payload's stub or to extract a part, beside the payload itself.
func ParseCost(payload []byte) int64 {
	var content markCounter
	if !IsCompressed(payload) {
		_, _ = content.Write(payload)
		return 2*content.size + content.marksCost()
	}
	// The parsers report broken gzip. They get no further than this does.
	if reader, err := gzip.NewReader(bytes.NewReader(payload)); err == nil {
		_, _ = io.CopyN(&content, reader, limits.Payload)
	}
	return 4*content.size + content.marksCost()
}

// markCounter counts the bytes and the marks that are written to it.
type markCounter struct{ size, marks int64 }

func (c *markCounter) Write(data []byte) (int, error) {
	c.size += int64(len(data))
	for _, mark := range []byte("\n,:-[{") {
		c.marks += int64(bytes.Count(data, []byte{mark}))
	}
	return len(data), nil
}

func (c *markCounter) marksCost() int64 { return min(c.marks*markCost, maxMarksCost) }
