package userdata

import (
	"bytes"
	"errors"
	"io"
	"runtime"
	"slices"
	"unicode/utf8"
)

// minEmbeddedLine is the length from which a line of base64 is taken for data. No here-document ends in such a word.
const minEmbeddedLine = 200

// isTextControl has the control characters that people have in scripts.
var isTextControl = byteSetOf("\a\b\t\n\v\f\r\x1b")

// binaryRest stands for the rest of a script, from the first line that is binary.
const binaryRest = 0

// outlineShell returns a text with the syntax and the lines of a script, as far as that is not binary.
// If it is, the text ends in binaryRest.
// Each long line of base64 becomes a short word, since such lines are most of a typical script.
func outlineShell(script []byte) []byte {
	outline := make([]byte, 0, len(script))
	for line := range bytes.Lines(script) {
		content := bytes.TrimSuffix(line, []byte("\n"))
		if len(content) >= minEmbeddedLine && isAllBase64(content) {
			outline = append(append(outline, "base64"...), line[len(content):]...)
			continue
		}
		start := len(outline)
		outline = append(outline, line...)
		for i, c := range line {
			if c >= utf8.RuneSelf {
				outline[start+i] = 'x' // The parser insists on UTF-8, and shells do not.
			} else if c < ' ' && !isTextControl[c] {
				return append(outline[:start], binaryRest)
			}
		}
	}
	return outline
}

func isAllBase64(text []byte) bool {
	return !slices.ContainsFunc(text, func(c byte) bool { return !isBase64Character[c] })
}

// countShellMarks counts the bytes that can end a word, and so begin a node.
func countShellMarks(text []byte) int {
	count := 0
	for _, c := range text {
		if !isLetterOrDigit[c] {
			count++
		}
	}
	return count
}

var errRestIsUnchecked = errors.New("the rest of the script is binary, or past a limit")

// shellReader feeds the parser, which reads a kilobyte at a time.
// It ends the parse before one command takes too much memory or stack.
type shellReader struct {
	rest []byte
	// marks counts those of the current top-level command.
	marks int
}

func (r *shellReader) Read(buffer []byte) (int, error) {
	if len(r.rest) == 0 {
		return 0, io.EOF
	}
	// A command with few marks cannot be deep, which spares most scripts the look at the stack.
	isTooDeep := r.marks > maxShellFrames && stackIsDeeperThan(maxShellFrames)
	if r.rest[0] == binaryRest || r.marks > maxShellMarks || isTooDeep {
		return 0, errRestIsUnchecked
	}
	size := copy(buffer, bytes.TrimSuffix(r.rest, []byte{binaryRest}))
	r.marks += countShellMarks(buffer[:size])
	r.rest = r.rest[size:]
	return size, nil
}

// stackIsDeeperThan stands in for a limit on nesting. The parser's own is fixed at 10,000 levels.
func stackIsDeeperThan(frames int) bool {
	var caller [1]uintptr
	return runtime.Callers(frames, caller[:]) > 0
}
