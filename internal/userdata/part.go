package userdata

// A stub fetches the parts of a payload by number. Part 0 is Unpacked, and the later ones are Parts. Stubs hold
// these numbers and the parts' digests, so this file, part_*.go and what they call must never give other bytes.

import (
	"bytes"
	"errors"
	"strings"
)

// Unpacked returns the payload without its gzip.
func Unpacked(payload []byte) ([]byte, error) {
	defer bootQueue.enter(payload)()
	return unpack(payload)
}

// Parts returns a payload's parts from number 1 on. They share no memory with the payload or each other.
func Parts(payload []byte) ([][]byte, error) {
	defer bootQueue.enter(payload)()
	content, err := withoutGzip(payload)
	if err != nil {
		return nil, err
	}
	format := definitionOf(content)
	if format.parts == nil {
		return nil, errors.New("it has no parts")
	}
	parts, err := format.parts(content)
	for i, part := range parts {
		parts[i] = bytes.Clone(part)
	}
	return parts, err
}

func unpack(payload []byte) ([]byte, error) {
	content, err := withoutGzip(payload)
	if err != nil {
		return nil, err
	}
	if Detect(content) == Shell {
		return asCloudInitWritesIt(content), nil
	}
	return content, nil
}

// isRunnableScript reports whether a part is a script that the kernel can run.
func isRunnableScript(mediaType string, content []byte) bool {
	return strings.HasPrefix(mediaType, shellType) && bytes.HasPrefix(content, []byte("#!"))
}

// asCloudInitWritesIt returns a script with the line ends that cloud-init gives it.
func asCloudInitWritesIt(script []byte) []byte {
	firstLine, _, _ := bytes.Cut(script, []byte("\n"))
	if bytes.HasSuffix(firstLine, []byte("\r")) {
		return bytes.ReplaceAll(script, []byte("\r\n"), []byte("\n"))
	}
	return script
}
