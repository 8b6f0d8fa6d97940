package decide

import (
	"fmt"
)

// lag describes a pool whose new machines do not get the payload yet.
type lag struct {
	// revision is what they get, or 0 if that is not known.
	revision uint32
	// consequence says what that means for them.
	consequence string
	// reason is set if the cause lies in a machine class.
	reason string
	// isRevoked means that a machine class holds a revoked stub.
	isRevoked bool
}

// lag returns false if the pool is delivered, which means that its machine classes hold the payload. A pool without
// a machine class is delivered once the Worker holds the payload, since its first class will be made from that.
func (d Delivery) lag() (lag, bool) {
	if len(d.Classes) == 0 {
		return lag{revision: d.Record.Revision, consequence: d.consequence(d.Record.Revision)}, d.IsDue()
	}
	var found []lag
	for _, class := range d.otherClasses() {
		content := d.contentOf(class)
		next := lag{revision: content.revision, consequence: d.consequence(content.revision)}
		switch {
		case content.superseded:
			continue
		case d.isRevoked(content):
			next.consequence = "new machines cannot boot, because their stub is revoked"
			next.isRevoked = true
			return next, true
		case !content.known:
			next.reason = fmt.Sprintf("machine class %q holds userData that bootstore does not know", class.Name)
		}
		found = append(found, next)
	}
	if len(found) == 0 {
		return lag{}, false
	}
	return found[0], true
}

// consequence says what new machines get if they are still on this revision.
func (d Delivery) consequence(revision uint32) string {
	switch revision {
	case 0:
		return fmt.Sprintf("new machines do not get revision %d", d.Stored.GetRevision())
	case d.Stored.GetRevision():
		return fmt.Sprintf("new machines get an outdated stub or copy of revision %d, and may fail to boot", revision)
	default:
		return fmt.Sprintf("new machines still get revision %d", revision)
	}
}
