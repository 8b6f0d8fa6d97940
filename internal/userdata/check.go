package userdata

import (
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
	// passedOutlines has the outlineKey of the first outlines that drew no finding. passedCount counts all of those.
	passedOutlines sync.Map
	passedCount    atomic.Int64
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

// outlineKey identifies an outline, which is a text without its embedded files, and how it is checked.
type outlineKey struct {
	reader  string
	outline digest.Digest
}

// maxPassedOutlines bounds the memory of Checker.passedOutlines.
const maxPassedOutlines = 100

// checkOutline calls check, unless an equal outline for the same reader has passed in this batch.
// The pools of a cluster tend to differ only inside embedded files, so they share one outline.
func (at place) checkOutline(reader string, outline []byte, check func()) {
	key := outlineKey{reader: reader, outline: digest.Of(outline)}
	if _, hasPassed := at.checker.passedOutlines.Load(key); hasPassed {
		return
	}
	before := at.refusals.count + at.warnings.count
	check()
	if at.refusals.count+at.warnings.count > before || at.hasEnded() {
		return
	}
	passed := at.checker.passedCount.Add(1)
	if passed <= maxPassedOutlines {
		at.checker.passedOutlines.Store(key, nil)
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
