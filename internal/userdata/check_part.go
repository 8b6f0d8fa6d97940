package userdata

import (
	"bytes"
	"slices"

	"github.com/bootstore/bootstore/internal/spelling"
)

// admitPart counts a part, and reports whether the check goes on.
func (at place) admitPart() bool {
	at.parts++
	if at.parts == maxParts+1 {
		at.skip(errTooManyParts)
	}
	return at.parts <= maxParts && !at.hasEnded()
}

// checkPart checks the decoded content of a part of a MIME message or an archive.
func (at place) checkPart(mediaType string, content []byte) {
	if len(bytes.TrimLeft(content, whiteSpace)) == 0 {
		return
	}
	if slices.Contains(scriptTypes, mediaType) {
		checkScript(at, content)
		return
	}
	switch mediaType {
	case cloudConfigType:
		checkCloudConfig(at, content)
	case archiveType:
		checkArchive(at, content)
	case jsonPatchType:
		checkJSONPatch(at, content)
	case boothookType:
		checkBoothook(at, content)
	case jinjaType:
		checkJinja(at, content)
	case partHandlerType, includeType, includeOnceType:
		at.mayHaveHandler = true
	default:
		at.checkUnhandledPart(mediaType, content)
	}
}

// checkUnhandledPart looks for a mistake in a part that cloud-init ignores. It may well be for another reader.
func (at place) checkUnhandledPart(mediaType string, content []byte) {
	if at.mayHaveHandler {
		return
	}
	const maxMistakes = 2
	meant := spelling.Nearest(mediaType, handledTypes, maxMistakes)
	if meant == "" && generalType.MatchString(mediaType) {
		meant = typeByHeader(content)
	}
	if meant != "" {
		at.refuse(noLine, "cloud-init ignores a part of this type: use `%s`", meant)
		return
	}
	if mediaType != plainType || windowsScriptStart.Match(head(content, maxHeadSize)) {
		return
	}
	if !at.refuseNearMiss(content) {
		at.warn(noLine, "cloud-init ignores this part: give it a type, or a first line such as `#cloud-config` or `#!/bin/sh`")
	}
}
