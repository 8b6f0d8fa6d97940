package userdata

import (
	"bytes"
	"regexp"
	"slices"
)

// preamble is text that people leave at the top of a file, where it keeps a client from recognising the format.
type preamble struct {
	description string
	pattern     *regexp.Regexp
}

var (
	yamlDocumentStart = &preamble{description: "`---`", pattern: regexp.MustCompile(`^(%YAML.*\s+)?---`)}
	hashComment       = &preamble{description: "a comment", pattern: regexp.MustCompile(`^(#([ A-Z=*-].*|#*)\r?\n\s*)+`)}
	slashComment      = &preamble{description: "a comment", pattern: regexp.MustCompile(`^(//.*\s+|/\*(?s:.*?)\*/\s*)+`)}
	markdownFence     = &preamble{description: "a Markdown fence", pattern: regexp.MustCompile("^```.*\n")}

	preambles = []*preamble{yamlDocumentStart, hashComment, slashComment, markdownFence}
)

// hidingPreamble finds a preamble that stands above a known format.
func hidingPreamble(text []byte) string {
	text = bytes.TrimLeft(text, whiteSpace)
	for _, preamble := range preambles {
		match := preamble.pattern.Find(head(text, maxHeadSize))
		if match == nil {
			continue
		}
		hidden := definitionOf(text[len(match):])
		if slices.Contains(hidden.hiddenBy, preamble) {
			return preamble.description + " stands above the " + string(hidden.name) +
				" content, so no machine would run it: remove that"
		}
	}
	return ""
}
