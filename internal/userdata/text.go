package userdata

import (
	"bytes"
	"slices"
	"unicode/utf8"
)

// IsASCII reports whether text has only seven-bit bytes.
func IsASCII(text []byte) bool {
	return !slices.ContainsFunc(text, func(c byte) bool { return c >= utf8.RuneSelf })
}

// head returns the first n bytes of text, or all of it if it is shorter.
func head(text []byte, n int) []byte { return text[:min(len(text), n)] }

// lineAt returns the number of the line that holds the byte at offset.
func lineAt(text []byte, offset int) int {
	return 1 + bytes.Count(head(text, max(offset, 0)), []byte("\n"))
}

const lettersAndDigits = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"

var (
	isLetterOrDigit   = byteSetOf(lettersAndDigits)
	isBase64Character = byteSetOf(lettersAndDigits + "+/=")
)

// byteSetOf returns a table that is true for the bytes of members.
func byteSetOf(members string) (set [256]bool) {
	for i := range len(members) {
		set[members[i]] = true
	}
	return set
}
