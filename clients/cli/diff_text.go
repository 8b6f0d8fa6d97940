package cli

import (
	"bytes"
	"fmt"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff"

	"github.com/bootstore/bootstore/internal/visible"
)

// diffSide is one of the two things that are compared: a revision or a file.
type diffSide struct {
	name     string
	revision uint32
	data     []byte
}

func (side diffSide) decoded() diffSide {
	side.data = decodeEmbeddedFiles(side.data)
	return side
}

// readableDiff compares embedded files line by line.
func readableDiff(from, to diffSide) string {
	if text := unifiedDiff(from.decoded(), to.decoded()); text != "" {
		return text
	}
	return unifiedDiff(from, to) // The same files may be encoded in two ways.
}

func unifiedDiff(from, to diffSide) string {
	switch {
	case bytes.Equal(from.data, to.data):
		return ""
	case !utf8.Valid(from.data) || !utf8.Valid(to.data):
		return fmt.Sprintf("Binary content of %s and %s differs\n", from.name, to.name)
	default:
		return udiff.Unified(from.name, to.name, string(from.data), string(to.data))
	}
}

// writeDiff escapes what could steer a terminal, or hide a line on it. A file or a pipe gets the exact text.
func (s *session) writeDiff(text string) error {
	if !isTerminal(s.cmd.OutOrStdout()) {
		return s.write([]byte(text))
	}
	var escaped []byte
	for _, r := range text {
		if r == '\n' || r == '\t' {
			escaped = append(escaped, byte(r))
		} else {
			escaped = append(escaped, visible.Line(string(r))...)
		}
	}
	return s.write(escaped)
}
