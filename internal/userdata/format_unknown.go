package userdata

import (
	"regexp"
)

// Unknown is the format of all content that has no other.
const Unknown Format = "unknown"

var unknownFormat = &definition{
	name:     Unknown,
	verbatim: true,
	check:    checkUnknown,
	stub:     talosStub,
}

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

// maxPreambleSize bounds the search for a preamble.
const maxPreambleSize = 4096
