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

// indentOf returns the number of spaces that a line starts with.
func indentOf(line []byte) int { return len(line) - len(bytes.TrimLeft(line, " ")) }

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

// hasPrefixInAnyCase needs a prefix that is lower-case ASCII.
func hasPrefixInAnyCase(text []byte, prefix string) bool {
	if len(text) < len(prefix) {
		return false
	}
	for i := range len(prefix) {
		c := text[i]
		if c >= 'A' && c <= 'Z' {
			c += 'a' - 'A'
		}
		if c != prefix[i] {
			return false
		}
	}
	return true
}

// startsWithAny needs prefixes in lower case, and finds them in any case.
func startsWithAny(text []byte, prefixes []string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return hasPrefixInAnyCase(text, prefix) })
}

const (
	lettersAndDigits = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
	base64Characters = lettersAndDigits + "+/="
)

var (
	isLetterOrDigit   = byteSetOf(lettersAndDigits)
	isBase64Character = byteSetOf(base64Characters)
)

// byteSetOf returns a table that is true for the bytes of members.
func byteSetOf(members string) [256]bool {
	var set [256]bool
	for i := range len(members) {
		set[members[i]] = true
	}
	return set
}
