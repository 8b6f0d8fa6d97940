package userdata

import (
	"bytes"
	"regexp"
	"slices"
	"strings"

	"github.com/bootstore/bootstore/internal/spelling"
)

// These are the media types by which cloud-init hands a part to its handlers.
const (
	plainType       = "text/plain"
	shellType       = "text/x-shellscript"
	cloudConfigType = "text/cloud-config"
	archiveType     = "text/cloud-config-archive"
	jsonPatchType   = "text/cloud-config-jsonp"
	boothookType    = "text/cloud-boothook"
	jinjaType       = "text/jinja2"
	partHandlerType = "text/part-handler"
	includeType     = "text/x-include-url"
	includeOnceType = "text/x-include-once-url"
)

var (
	scriptTypes  = []string{shellType, shellType + "-per-boot", shellType + "-per-instance", shellType + "-per-once"}
	handledTypes = append([]string{
		cloudConfigType, archiveType, jsonPatchType, boothookType, jinjaType, partHandlerType, includeType, includeOnceType,
	}, scriptTypes...)

	typeOfFormat = map[Format]string{
		Shell:       shellType,
		IPXE:        shellType,
		CloudConfig: cloudConfigType,
		Archive:     archiveType,
		JSONPatch:   jsonPatchType,
		Boothook:    boothookType,
		Jinja:       jinjaType,
		PartHandler: partHandlerType,
		Include:     includeType,
	}

	// generalType matches the types that mail tools give to scripts and YAML. No boot client handles them.
	generalType = regexp.MustCompile(`^(text|application)/(x-)?(plain|ya?ml|(ba)?sh|shell-?script|octet-stream)$`)
)

// typeByHeader returns the media type that cloud-init reads from the first line of a text, or "".
func typeByHeader(text []byte) string {
	if !bytes.HasPrefix(bytes.TrimLeft(text, whiteSpace), []byte("#")) {
		return ""
	}
	return typeOfFormat[Detect(text)]
}

// bareMediaType returns the value of a Content-Type in lower case, without its parameters.
func bareMediaType(contentType string) string {
	mediaType, _, _ := strings.Cut(contentType, ";")
	return strings.ToLower(strings.TrimSpace(mediaType))
}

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
	if mediaType != plainType || windowsScriptStart.Match(head(content, maxPreambleSize)) {
		return
	}
	if !at.refuseNearMiss(content) {
		at.warn(noLine, "cloud-init ignores this part: give it a type, or a first line such as `#cloud-config` or `#!/bin/sh`")
	}
}
