package userdata

// This file records what the checks find, and puts it into words.

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/bootstore/bootstore/internal/errdefs"
)

// findings keeps the first maxFindings messages, and counts the rest.
type findings struct {
	first []string
	count int
}

func (f *findings) add(message func() string) {
	f.count++
	if f.count <= maxFindings {
		f.first = append(f.first, message())
	}
}

func (f *findings) list() []string {
	if f.count > maxFindings {
		return append(f.first, fmt.Sprintf("and %d more", f.count-maxFindings))
	}
	return f.first
}

// noLine is the line of a finding about a text as a whole.
const noLine = 0

// refuse records that the boot client would fail on the text, or ignore it.
func (at place) refuse(line int, format string, args ...any) {
	if at.isGuess {
		at.warn(line, format, args...)
		return
	}
	at.refusals.add(func() string { return at.describe(line) + fmt.Sprintf(format, args...) })
}

// warn records that the boot client would go on, but probably not as the author meant.
func (at place) warn(line int, format string, args ...any) {
	at.warnings.add(func() string { return at.describe(line) + fmt.Sprintf(format, args...) })
}

// skip records that the text is past a limit of the checks.
func (at place) skip(reason error) { at.warn(noLine, "not checked, because %s", reason) }

// describe returns the start of a message, such as "part 2, line 3 (line 14 of the file): ".
func (at place) describe(line int) string {
	var words []string
	if at.inGzip {
		words = append(words, "inside gzip")
	}
	if at.part != "" {
		words = append(words, "part "+at.part)
	}
	if line != noLine && at.firstLine > 1 {
		words = append(words, fmt.Sprintf("line %d (line %d of the file)", line, at.firstLine+line-1))
	} else if line != noLine {
		words = append(words, fmt.Sprintf("line %d", line))
	}
	if len(words) == 0 {
		return ""
	}
	return strings.Join(words, ", ") + ": "
}

// lineError is a fault on a known line of a text.
type lineError struct {
	line int
	text string
}

func (e *lineError) Error() string {
	if e.line == noLine {
		return e.text
	}
	return fmt.Sprintf("line %d: %s", e.line, e.text)
}

// invalidAt returns an errdefs.Invalid error that wraps a lineError.
func invalidAt(line int, format string, args ...any) error {
	return errdefs.Invalid.Errorf("%w", &lineError{line: line, text: fmt.Sprintf(format, args...)})
}

// refuseFor records an error of invalidAt, or any other.
func (at place) refuseFor(err error) {
	if fault, isLineError := errors.AsType[*lineError](err); isLineError {
		at.refuse(fault.line, "%s", fault.text)
	} else {
		at.refuse(noLine, "%s", err)
	}
}

var plainKey = regexp.MustCompile(`^[A-Za-z_][\w-]{0,39}$`)

// describeKey names a key, unless it looks like a piece of a value that a syntax mistake has turned into a key.
func describeKey(key string) string {
	if plainKey.MatchString(key) {
		return "the key `" + key + "`"
	}
	return "this key"
}
