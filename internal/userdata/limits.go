package userdata

import (
	"bytes"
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
	text       []byte
	overflowed bool
}

func (b *stubBuffer) Write(data []byte) (int, error) {
	if len(b.text)+len(data) > MaxStubSize {
		b.overflowed = true
		return 0, errStubTooLarge
	}
	b.text = append(b.text, data...)
	return len(data), nil
}

// countJSONMarks counts the commas and opening brackets outside of strings. Each value follows one of them.
func countJSONMarks(text []byte) int {
	count := 0
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case ',', '[', '{':
			count++
		case '"':
			i += quotedLength(text[i:]) - 1
		}
	}
	return count
}

// quotedLength returns the length of the quoted string that text starts with, or of text if that has no end.
// A backslash escapes the next byte.
func quotedLength(text []byte) int {
	end := 1
	for {
		distance := bytes.IndexByte(text[end:], text[0])
		if distance < 0 {
			return len(text)
		}
		backslashes := distance - len(bytes.TrimRight(text[end:end+distance], `\`))
		end += distance + 1
		if backslashes%2 == 0 {
			return end
		}
	}
}

// indentOf returns the number of spaces that a line starts with.
func indentOf(line []byte) int { return len(line) - len(bytes.TrimLeft(line, " ")) }
