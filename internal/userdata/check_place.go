package userdata

import (
	"strconv"
	"strings"
)

// place says where in a payload the text under check is. A check hands a changed copy to that of an inner text.
type place struct {
	*inspection
	// part is the number of the part, such as "2", or "2.1" for one inside another. It is "" outside of parts.
	part string
	// firstLine is the line of the file on which the text begins, or 0 if their lines do not correspond.
	firstLine int
	inGzip    bool
	// isGuess says that the text is only what a template may render to. Nothing is refused for that.
	isGuess bool
	// held is the memory that the checks of the enclosing texts hold.
	held int64
}

// inPart returns the place of a part whose content begins on this line of the text, or on noLine if it is encoded.
func (at place) inPart(number, line int) place {
	at.part = strings.TrimPrefix(at.part+"."+strconv.Itoa(number), ".")
	return at.from(line)
}

// from returns the place of a text that begins on this line of the present one.
func (at place) from(line int) place {
	if line == noLine || at.firstLine == 0 {
		at.firstLine = 0
	} else {
		at.firstLine += line - 1
	}
	return at
}

// holding returns the place with room for so many more bytes. If there is none, hasEnded is true from then on.
func (at place) holding(bytes int64) place {
	at.held += bytes
	if at.reserve != nil && !at.hasEnded() {
		at.reserveErr = at.reserve(at.held)
	}
	return at
}

func (at place) hasEnded() bool { return at.reserveErr != nil }

// parse runs a parser that takes at most cost bytes for a text, once there is room and it has its turn.
// The parser must not check an inner text, since that would wait for another turn.
func (at place) parse(text []byte, cost int64, parser func()) {
	if cost > maxFreeParseCost {
		at.holding(cost)
	}
	if at.hasEnded() {
		return
	}
	defer apiQueue.enter(text)()
	parser()
}
