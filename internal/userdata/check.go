package userdata

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/bootstore/bootstore/internal/digest"
	"github.com/bootstore/bootstore/internal/errdefs"
	"github.com/bootstore/bootstore/internal/placeholder"
)

// Checker checks the payloads of one batch. Its zero value is ready, and it is safe for concurrent use.
type Checker struct {
	// unpacked is how many bytes the batch's gzip has given so far.
	unpacked atomic.Int64
	// faultless has the outlineKey of outlines that drew no finding, and faultlessCount says how many were offered.
	faultless      sync.Map
	faultlessCount atomic.Int64
}

// Reserve waits until a check may hold so many bytes in all, beside its payload. Its error ends the check.
// A nil Reserve grants everything.
type Reserve func(bytes int64) error

// Findings returns all that is wrong with these exact bytes, including what Clean would refuse.
// Its only errors are those of reserve.
func (c *Checker) Findings(payload []byte, reserve Reserve) ([]string, error) {
	at := c.begin(reserve)
	at.checkFile(payload)
	return append(at.refusals.list(), at.warnings.list()...), at.reserveErr
}

// begin starts the check of a payload.
func (c *Checker) begin(reserve Reserve) place {
	return place{inspection: &inspection{checker: c, reserve: reserve, refusalKind: errdefs.Invalid}, firstLine: 1}
}

// checkFile checks a whole payload as a machine gets it.
func (at place) checkFile(payload []byte) {
	if !isGzip(payload) {
		at, payload = at.fillPlaceholders(payload)
	}
	at.checkPayload(payload)
}

// verdict returns the warnings, or an error if no machine could run the payload.
func (i *inspection) verdict() ([]string, error) {
	if i.reserveErr != nil {
		return nil, i.reserveErr
	}
	if i.refusals.count > 0 {
		return nil, i.refusalKind.Errorf("%s", strings.Join(i.refusals.list(), "; "))
	}
	return i.warnings.list(), nil
}

// inspection is the check of one payload.
type inspection struct {
	checker *Checker
	reserve Reserve
	// reserveErr, once set, ends the check.
	reserveErr error

	refusals    findings
	refusalKind errdefs.Kind
	warnings    findings

	// parts and unpacked count towards the limits on a payload.
	parts    int
	unpacked int64
	// mayHaveHandler says that an earlier part may have taught cloud-init further media types.
	mayHaveHandler bool
}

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

// outlineKey identifies an outline, which is a text without its embedded files, and how it is checked.
type outlineKey struct {
	reader  string
	outline digest.Digest
}

// maxFaultless bounds the memory of Checker.faultless.
const maxFaultless = 100

// checkOutline calls check, unless an equal outline for the same reader has passed in this batch.
// The pools of a cluster tend to differ only inside embedded files, so they share one outline.
func (at place) checkOutline(reader string, outline []byte, check func()) {
	key := outlineKey{reader: reader, outline: digest.Of(outline)}
	if _, hasPassed := at.checker.faultless.Load(key); hasPassed {
		return
	}
	before := at.refusals.count + at.warnings.count
	check()
	if at.refusals.count+at.warnings.count > before || at.hasEnded() {
		return
	}
	if at.checker.faultlessCount.Add(1) <= maxFaultless {
		at.checker.faultless.Store(key, nil)
	}
}

// checkPayload checks a text by the format that it shows.
func (at place) checkPayload(text []byte) {
	format := definitionOf(text)
	if format.check != nil && !at.hasEnded() {
		format.check(at, text)
	}
}

// fillPlaceholders returns the text as a machine gets it.
func (at place) fillPlaceholders(text []byte) (place, []byte) {
	found := placeholder.FindLikely(text)
	if len(found) == 0 {
		return at, text
	}
	at = at.holding(int64(len(text)))
	if at.hasEnded() {
		return at, text
	}
	return at, found.FillWithSamples(text)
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
	fault, _ := errors.AsType[*lineError](err)
	fault = cmp.Or(fault, &lineError{text: err.Error()})
	at.refuse(fault.line, "%s", fault.text)
}

var plainKey = regexp.MustCompile(`^[A-Za-z_][\w-]{0,39}$`)

// describeKey names a key, unless it looks like a piece of a value that a syntax mistake has turned into a key.
func describeKey(key string) string {
	if plainKey.MatchString(key) {
		return "the key `" + key + "`"
	}
	return "this key"
}
