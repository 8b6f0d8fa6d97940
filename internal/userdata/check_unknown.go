package userdata

import (
	"bytes"
	"encoding/base64"
	"io"
	"maps"
	"regexp"
	"slices"

	"github.com/bootstore/bootstore/internal/spelling"
)

// checkUnknown refuses content that is only a mistake away from a known format.
func checkUnknown(at place, text []byte) {
	if len(bytes.TrimLeft(text, whiteSpace)) == 0 {
		at.refuse(noLine, "the content is empty, but for white space")
		return
	}
	start := head(text, maxHeadSize)
	if bytes.Contains(bytes.ToLower(start), []byte("mime-version:")) && hasMultipartHeader(start) {
		checkMIME(at, text) // cloud-init is content with a MIME-Version in the header of a part.
		return
	}
	if !at.refuseNearMiss(text) && startsLikeScript.Match(start) {
		at.warn(1, "this looks like a shell script, but cloud-init runs none without a first line such as `#!/bin/sh`")
	}
}

// startsLikeScript matches a text whose first command is one that is typical of a Linux machine's set-up.
var startsLikeScript = regexp.MustCompile(
	`^(\s*#.*\n)*\s*(set -[a-z]|export \w+=|(sudo|apt|apt-get|yum|dnf|zypper|apk|systemctl) [a-z-])`)

// refuseNearMiss reports whether it has found the mistake that keeps a text from having a known format.
func (at place) refuseNearMiss(text []byte) bool {
	for _, find := range []func([]byte) string{
		hidingByteOrderMark, mistypedHeader, hidingPreamble, brokenMIMEHeader, yamlWithoutHeader, wrappedInBase64, gitLFSPointer,
	} {
		if mistake := find(text); mistake != "" {
			at.refuse(noLine, "%s", mistake)
			return true
		}
	}
	return false
}

// hidingByteOrderMark finds a mark where Clean cannot remove it, such as inside gzip.
func hidingByteOrderMark(text []byte) string {
	hidden := definitionOf(decodeByteOrderMark(head(text, maxHeadSize)))
	if IsASCII(head(text, 1)) || !hidden.readByCloudInit {
		return ""
	}
	return "the " + string(hidden.name) + " content starts with a byte order mark, " +
		"so cloud-init would ignore it: save it as UTF-8 without one"
}

var (
	// headersByLetters has the first lines of formats, by their letters alone.
	headersByLetters = map[string]string{
		"cloudconfig":        "#cloud-config",
		"cloudinit":          "#cloud-config",
		"cloudconfigarchive": "#cloud-config-archive",
		"cloudboothook":      "#cloud-boothook",
		"templatejinja":      jinjaHeader,
		"parthandler":        "#part-handler",
	}
	notALetter      = regexp.MustCompile(`[^a-z]`)
	headerShape     = regexp.MustCompile(`^(#.*|[a-z_ -]+)$`)
	mistypedShebang = regexp.MustCompile(`^(#\s+!|!#|#|!)\s*/(usr/)?bin/\w+`)
	mistypedIPXE    = regexp.MustCompile(`^(#\s+!|!#|#|!|#!\s+)ipxe$`)
	mistypedInclude = regexp.MustCompile(`^#\s+include(-once)?\s+https?://`)
	// ofAnotherClient matches Bottlerocket's TOML and the YAML of Talos or nodeadm, whose comments may say anything.
	ofAnotherClient = regexp.MustCompile(`^(\s*(#.*|---)\n)*\s*(\[?settings[.\]]|version: v1alpha1|machine:|apiVersion:)`)
)

func mistypedHeader(text []byte) string {
	if ofAnotherClient.Match(head(text, maxHeadSize)) {
		return ""
	}
	const invisible = "\u00a0\u200b" // They come along when text is copied from a web page.
	text = bytes.ToLower(head(bytes.TrimLeft(text, whiteSpace+invisible), 2*maxWordSize))
	line, _, _ := bytes.Cut(text, []byte("\n"))
	line = bytes.TrimSpace(line)
	header := ""
	switch {
	case mistypedShebang.Match(line):
		header = "#!"
	case mistypedIPXE.Match(line):
		header = "#!ipxe"
	case mistypedInclude.Match(text):
		header = "#include"
	case headerShape.Match(line):
		const maxMistakes = 2
		letters := string(notALetter.ReplaceAll(line, nil))
		header = headersByLetters[spelling.Nearest(letters, slices.Sorted(maps.Keys(headersByLetters)), maxMistakes)]
	}
	if header == "" {
		return ""
	}
	return "the first line is mistyped, so no machine would run the content: it must start with exactly `" + header + "`"
}

var indentedMIMEHeader = regexp.MustCompile(`(?i)^\s*mime-version:.*\n[ \t]+content-type:\s*multipart/`)

func brokenMIMEHeader(text []byte) string {
	start := head(text, maxHeadSize)
	if indentedMIMEHeader.Match(start) {
		return "the MIME message is indented, so cloud-init would find no part: start each line at the margin"
	}
	if !hasMultipartHeader(bytes.TrimLeft(start, whiteSpace)) {
		return ""
	}
	if !hasMultipartHeader(start) {
		return "white space stands above the MIME header, so cloud-init would find no part: remove that"
	}
	// Cloudbase-Init and nodeadm need no MIME-Version.
	for _, sign := range []string{"#ps1", ".ps1", ".cmd", "<powershell>", "rem cmd", `:\`, "application/node.eks.aws"} {
		if bytes.Contains(text, []byte(sign)) {
			return ""
		}
	}
	return "cloud-init would not read this as MIME: it must start with the header `MIME-Version: 1.0`"
}

var (
	topLevelKey   = regexp.MustCompile(`(?m)^([\w-]+):(?:\s|$)`)
	butaneVariant = regexp.MustCompile(`(?m)^variant:\s*["']?(fcos|flatcar|openshift|rhcos|r4e|fiot)\b`)
	butaneSection = regexp.MustCompile(`(?m)^(passwd:\s+users|systemd:\s+units|storage:\s+files|ignition:\s+\w+):`)
	// yamlStart matches the start of a text that is a mapping.
	yamlStart = regexp.MustCompile(`^(\s*(#.*|---.*|%YAML.*)\n)*\s*[\w-]+:(\s|$)`)
)

// maxSampleSize is how much of a text is read to guess what it was meant to be.
const maxSampleSize = 16 << 10

// yamlWithoutHeader goes by top-level keys. Talos, Kubernetes and others have YAML of their own, which must pass.
func yamlWithoutHeader(text []byte) string {
	text = head(text, maxSampleSize)
	if !yamlStart.Match(head(text, maxHeadSize)) {
		return ""
	}
	var all, ofCloudInit, ofIgnition int
	for _, match := range topLevelKey.FindAllSubmatch(text, -1) {
		key := string(match[1])
		switch {
		case key == "version" || key == "autoinstall":
			continue // They say nothing, or belong to a file that needs no header.
		case key == "machine" || key == "kind":
			return ""
		case slices.Contains([]string{"ignition", "passwd", "storage", "systemd"}, key):
			ofIgnition++
		case cloudConfigRule().keys[key] != nil:
			ofCloudInit++
		}
		all++
	}
	hasButaneKeys := 2*ofIgnition > all && (ofIgnition > 1 || butaneSection.Match(text))
	if butaneVariant.Match(text) || hasButaneKeys {
		return "this is a Butane config, which Ignition cannot read: compile it with Butane, and store the result"
	}
	if 2*ofCloudInit > all {
		return "this is a cloud-config without its header, so cloud-init would ignore it: make `#cloud-config` the first line"
	}
	return ""
}

// gitLFSPointer finds what a checkout without Git LFS has in place of a file.
func gitLFSPointer(text []byte) string {
	if !bytes.HasPrefix(text, []byte("version https://git-lfs.github.com/spec/")) {
		return ""
	}
	return "this is a Git LFS pointer, and not the file itself: run `git lfs pull` first"
}

func wrappedInBase64(text []byte) string {
	decoder := base64.NewDecoder(base64.StdEncoding, bytes.NewReader(bytes.Trim(text, whiteSpace)))
	// The start shows the format. The rest need only be valid.
	start, err := io.ReadAll(io.LimitReader(decoder, maxSampleSize))
	if err != nil {
		return ""
	}
	if _, err := io.Copy(io.Discard, decoder); err != nil {
		return ""
	}
	format := Detect(bytes.TrimPrefix(start, utf8BOM))
	if format == Unknown {
		return ""
	}
	return "the content is " + string(format) + " wrapped in base64, which no machine would run: decode it first"
}
