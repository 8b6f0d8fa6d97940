package userdata

import (
	"fmt"

	"github.com/bootstore/bootstore/internal/errdefs"
)

// These limits keep the memory of a parse near the size of the payload. docs/booting.md states them.
const (
	// MaxStubSize is the size of the largest stub, which is also that of the largest Kubernetes Secret.
	MaxStubSize = 1 << 20
	// maxParts bounds the parts of an archive or a MIME message, and the fetches and assignments of an iPXE script.
	maxParts = 10_000
	// maxMarks bounds the punctuation that gives YAML or JSON its structure, and with it the number of nodes.
	maxMarks = 200_000
	// maxHeadSize is how much of a text is read to learn how it starts, such as with which header or preamble.
	maxHeadSize = 4096
	// maxWordSize is more than the length of any key, boolean, number or other word that a parser looks for.
	maxWordSize = 64
	// maxFindings bounds the refusals, and the warnings, that are spelled out for one payload.
	maxFindings = 10
	// maxBatchUnpacked bounds the time that a small request of much gzip can take.
	maxBatchUnpacked = 256 << 20
	// maxFreeParseCost is the memory that a parser may take without a reservation. The queue lets only few run at once.
	maxFreeParseCost = 4 << 20
)

var (
	errStubTooLarge = fmt.Errorf("the stub would have more than %d MiB", MaxStubSize>>20)
	errTooManyParts = errdefs.TooLarge.Errorf("it has more than %d parts", maxParts)
)

// stubBuffer is a writer that fails rather than grow past MaxStubSize.
type stubBuffer struct {
	text []byte
}

func (b *stubBuffer) Write(data []byte) (int, error) {
	if len(b.text)+len(data) > MaxStubSize {
		return 0, errStubTooLarge
	}
	b.text = append(b.text, data...)
	return len(data), nil
}
