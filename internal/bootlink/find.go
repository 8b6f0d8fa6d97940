package bootlink

import (
	"bytes"
	"iter"
)

// maxURLSize bounds how much of each URL is searched.
const maxURLSize = 2048

// PinnedIn yields the pinned links in the URLs of a text, such as a stub. It checks no signature.
func PinnedIn(text []byte) iter.Seq[Link] {
	return func(yield func(Link) bool) {
		for afterScheme := range bytes.SplitSeq(text, []byte("://")) {
			url := afterScheme[:min(len(afterScheme), maxURLSize)]
			if end := bytes.IndexAny(url, "?'\"\\ \r\n"); end >= 0 {
				url = url[:end]
			}
			for segment := range bytes.SplitSeq(url, []byte("/")) {
				link, ok := parseUnverified(segment)
				if !ok || link.Follow {
					continue
				}
				if !yield(link) {
					return
				}
			}
		}
	}
}

func parseUnverified(text []byte) (Link, bool) {
	raw, err := encoding.AppendDecode(nil, text)
	if err != nil || len(raw) <= macSize {
		return Link{}, false
	}
	return parse(raw[:len(raw)-macSize])
}

// LeadsTo reports whether a text has a link that is pinned to this pool, as each of its stubs does.
func LeadsTo(text []byte, cluster, pool string) bool {
	for link := range PinnedIn(text) {
		if link.Cluster == cluster && link.Pool == pool {
			return true
		}
	}
	return false
}
