package records

import (
	"bytes"
	"slices"

	"google.golang.org/protobuf/proto"

	recordv1 "github.com/bootstore/bootstore/gen/bootstore/record/v1"
	"github.com/bootstore/bootstore/internal/bootlink"
	"github.com/bootstore/bootstore/internal/digest"
)

// PinnedEpoch returns the epoch that a pool's new links to this content get.
func PinnedEpoch(links *recordv1.Links, content digest.Digest) int64 {
	epoch := LinkEpoch(links)
	for _, revocation := range links.GetContents() {
		if bytes.Equal(revocation.GetDigest(), content[:]) {
			epoch = max(epoch, revocation.GetBelow())
		}
	}
	return epoch
}

func isContentRevoked(links *recordv1.Links, link bootlink.Link, now func() int64) bool {
	for _, revocation := range links.GetContents() {
		isCovered := !link.Follow && link.Epoch < revocation.GetBelow() && bytes.Equal(revocation.GetDigest(), link.Digest[:])
		if isCovered && now() >= revocation.GetUntil() {
			return true
		}
	}
	return false
}

// RevokeContent returns a pool's links after a revocation of those that are pinned to one content.
func RevokeContent(links *recordv1.Links, content digest.Digest, now, until int64) *recordv1.Links {
	next := &recordv1.Links{}
	proto.Merge(next, links)
	if until <= now {
		until = 0 // It holds also on a replica whose clock lags.
	}
	addContentRevocation(next, &recordv1.ContentRevocation{Digest: content[:], Below: nextEpoch(links, now), Until: until})
	return next
}

// addContentRevocation keeps only the revocations that end a link which no other ends as early.
func addContentRevocation(links *recordv1.Links, added *recordv1.ContentRevocation) {
	covers := func(a, b *recordv1.ContentRevocation) bool {
		return bytes.Equal(a.GetDigest(), b.GetDigest()) && a.GetBelow() >= b.GetBelow() && a.GetUntil() <= b.GetUntil()
	}
	allHaveEnded := added.GetBelow() <= links.GetEpoch() && len(links.GetOverlaps()) == 0
	coversAdded := func(old *recordv1.ContentRevocation) bool { return covers(old, added) }
	if allHaveEnded || slices.ContainsFunc(links.GetContents(), coversAdded) {
		return
	}
	links.Contents = slices.DeleteFunc(links.Contents, func(old *recordv1.ContentRevocation) bool { return covers(added, old) })
	links.Contents = append(links.Contents, added)
}
