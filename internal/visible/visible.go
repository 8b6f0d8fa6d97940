// Package visible escapes the characters in untrusted text that could steer a terminal, or hide or reorder what it
// shows: control characters, line ends, bidirectional controls and the like.
package visible

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
)

// Line returns text for one line of a terminal. A character that is not printable becomes an escape, such as \x1b.
func Line(text string) string {
	var line strings.Builder
	for _, r := range text {
		if strconv.IsPrint(r) {
			line.WriteRune(r)
		} else {
			line.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return line.String()
}

// JSON returns encoded JSON with the same meaning, in which every character that is not printable is an escape.
// Encoders do that only for the characters below the space.
func JSON(encoded []byte) []byte {
	return escapeInJSON(encoded, func(r rune) bool { return r > '~' && !strconv.IsPrint(r) })
}

// ASCIIJSON is like JSON, but escapes every character that is not ASCII.
func ASCIIJSON(encoded []byte) []byte {
	return escapeInJSON(encoded, func(r rune) bool { return r > unicode.MaxASCII })
}

func escapeInJSON(encoded []byte, needsEscape func(rune) bool) []byte {
	if !bytes.ContainsFunc(encoded, needsEscape) {
		return encoded
	}
	escaped := make([]byte, 0, len(encoded))
	for _, r := range string(encoded) {
		if !needsEscape(r) {
			escaped = append(escaped, string(r)...)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			escaped = fmt.Appendf(escaped, `\u%04x`, unit)
		}
	}
	return escaped
}
