package storage

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/bootstore/bootstore/internal/errdefs"
)

// maxNoteSize keeps a pool's record small, since that holds the note of its current revision.
const maxNoteSize = 200

// checkNote refuses a revision's note unless it is one short line of text.
func checkNote(note string) error {
	if len(note) > maxNoteSize {
		return errdefs.Invalid.Errorf("the note has %d bytes; the limit is %d", len(note), maxNoteSize)
	}
	breaksLine := func(r rune) bool { return unicode.In(r, unicode.Cc, unicode.Zl, unicode.Zp) }
	if !utf8.ValidString(note) || strings.ContainsFunc(note, breaksLine) {
		return errdefs.Invalid.Errorf("the note must be one line of UTF-8, with no tab or other control character")
	}
	return nil
}
