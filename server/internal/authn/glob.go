package authn

import (
	"slices"
	"strings"
)

// Glob is a pattern in which * stands for any text, even none. Every other character stands for itself.
type Glob string

// Matches reports whether the pattern matches all of a text.
func (g Glob) Matches(text string) bool {
	literal, pattern, hasStar := strings.Cut(string(g), "*")
	if !hasStar {
		return text == literal
	}
	text, found := strings.CutPrefix(text, literal)
	for found {
		literal, pattern, hasStar = strings.Cut(pattern, "*")
		if !hasStar {
			return strings.HasSuffix(text, literal)
		}
		// The first place leaves the most text for the rest of the pattern.
		_, text, found = strings.Cut(text, literal)
	}
	return false
}

// MatchesAny reports whether one of the patterns matches a text.
func MatchesAny(globs []Glob, text string) bool {
	return slices.ContainsFunc(globs, func(glob Glob) bool { return glob.Matches(text) })
}
