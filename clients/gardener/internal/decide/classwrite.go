package decide

import (
	"slices"

	"github.com/bootstore/bootstore/clients/gardener/internal/secretpack"
	"github.com/bootstore/bootstore/clients/gardener/internal/worker"
	"github.com/bootstore/bootstore/internal/bootlink"
	"github.com/bootstore/bootstore/internal/digest"
)

// classContent is what a machine class holds, in terms of its pool.
type classContent struct {
	// known is false for userData that came neither from bootstore nor from the pool's source. It is never replaced.
	known bool
	// boots is the content that a machine ends up with.
	boots digest.Digest
	// revision is the latest one with that content, or 0 if bootstore has none.
	revision uint32
	// link is set if the class holds a stub.
	link *bootlink.Link
	// superseded means that the class is left over from an earlier source, and its machines are being replaced.
	// The current revision may not suit their image or Kubernetes version.
	superseded bool
}

func (d Delivery) contentOf(class *Class) classContent {
	content := classContent{boots: class.Digest, revision: d.revisionOf(class.Digest)}
	ownLink := class.linkTo(d.Stored.GetCluster(), d.Name)
	if content.revision == 0 && ownLink != nil {
		content.link = ownLink
		content.boots = content.link.Digest
		content.revision = d.revisionOf(content.boots)
	}
	content.known = content.revision != 0 || content.link != nil ||
		class.DeliveredFor == d.Name || d.contentKeys()[secretpack.Key(class.Digest)]
	source := d.Stored.GetSource()
	content.superseded = class.hasSuccessor &&
		content.revision < source.GetRevision() && content.boots.String() != source.GetDigest()
	return content
}

func (d Delivery) revisionOf(content digest.Digest) uint32 {
	text := content.String()
	if text == d.Stored.GetDigest() {
		return d.Stored.GetRevision()
	}
	var latest uint32
	for _, revision := range d.History {
		if revision.GetDigest() == text {
			latest = max(latest, revision.GetRevision())
		}
	}
	return latest
}

// otherClasses returns the pool's machine classes that hold something other than the payload.
func (d Delivery) otherClasses() []*Class {
	return filter(d.Classes, func(class *Class) bool { return class.Digest != d.Payload.Digest })
}

// NeedsHistory reports whether the decisions about the pool's machine classes depend on its History.
func (d Delivery) NeedsHistory() bool { return len(d.otherClasses()) > 0 }

// getsPayload reports whether a class with other content gets the payload without waiting for the provider.
//
// A write and a rollback do not wait. A new source does, because it may name a CA or a Secret that Gardener has yet
// to put in place. A stub is replaced if the payload is the same content, or if its own revision is gone.
func (d Delivery) getsPayload(content classContent) bool {
	switch {
	case !content.known || content.superseded:
		return false
	case d.isWrittenByAPI():
		return true
	default:
		return content.link != nil && (content.revision == d.Stored.GetRevision() || content.revision == 0)
	}
}

// EarlierStubsNeeded returns the earlier revisions whose stubs are in the pool's machine classes. Today's stub of such
// a revision shows whether the one in the class is revoked, and replaces it if so. That way a revocation never waits
// behind a new source.
func (d Delivery) EarlierStubsNeeded() []uint32 {
	var revisions []uint32
	for _, class := range d.otherClasses() {
		content := d.contentOf(class)
		if content.link != nil && content.revision != 0 && content.revision != d.Stored.GetRevision() {
			revisions = append(revisions, content.revision)
		}
	}
	slices.Sort(revisions)
	return slices.Compact(revisions)
}

// ClassWrite is userData to put straight into a machine class. That rolls no machines, and starts no provider.
type ClassWrite struct {
	Class    *Class
	UserData Content
	// Mark is the value for worker.DeliveredAnnotation. It is empty if the userData is what Gardener wrote.
	Mark string
}

// ClassWrites returns what to write to the pool's machine classes now. It leaves out routine changes unless
// withRoutine is set. The caller checks for a hold.
func (d Delivery) ClassWrites(withRoutine bool) []ClassWrite {
	var writes []ClassWrite
	for _, class := range d.otherClasses() {
		content := d.contentOf(class)
		keepsContent := !d.getsPayload(content) || content.revision == d.Stored.GetRevision()
		if keepsContent && !d.isRevoked(content) && !withRoutine {
			continue
		}
		earlierStub := d.EarlierStubs[content.revision]
		switch {
		case d.getsPayload(content):
			writes = append(writes, d.classWrite(class, d.Payload))
		case content.link != nil && earlierStub != nil && digest.Of(earlierStub) != class.Digest:
			writes = append(writes, d.classWrite(class, NewContent(earlierStub)))
		}
	}
	return writes
}

func (d Delivery) classWrite(class *Class, userData Content) ClassWrite {
	write := ClassWrite{Class: class, UserData: userData}
	if userData.Digest.String() != d.Stored.GetSource().GetDigest() {
		write.Mark = worker.DeliveredMark(d.Name, userData.Digest)
	}
	return write
}

// isRevoked reports whether a class holds a stub from before the latest revocation of its content's links. Each
// content can be revoked on its own, so the current revision's epoch says nothing about another's.
func (d Delivery) isRevoked(content classContent) bool {
	if content.link == nil {
		return false
	}
	if content.revision == d.Stored.GetRevision() {
		return content.link.Epoch != d.linkEpoch()
	}
	for link := range bootlink.PinnedIn(d.EarlierStubs[content.revision]) {
		if link.Digest == content.boots {
			return link.Epoch != content.link.Epoch
		}
	}
	return false
}

// linkEpoch returns the epoch of the links to the pool's current revision.
func (p *Pool) linkEpoch() int64 {
	for link := range bootlink.PinnedIn([]byte(p.Stored.GetBootUrl())) {
		return link.Epoch
	}
	return 0
}
