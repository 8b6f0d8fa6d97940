// Package userdata knows the formats of userData. It tells them apart as boot clients do, cleans and
// checks files as people save them, and writes each format's stub. Its messages never quote a value.
//
// To add a format, write a format_NAME.go that declares its definition, and add that to the list below.
package userdata

import (
	"bytes"
)

// Format is a kind of userData. Its values are stored with revisions, so they must not change.
type Format string

// definition says everything that is particular to one format. Only name and stub are required.
type definition struct {
	name Format

	// Content has this format if it starts with one of the prefixes, or if detect returns true.
	// Write a prefix in lower case. As in cloud-init, content may have it in any case, and after white space.
	prefixes []string
	detect   func(data []byte) bool
	// hiddenBy lists the preambles that people leave above this format by mistake.
	hiddenBy []*preamble

	// verbatim turns all cleaning off, even that of a byte order mark.
	verbatim bool
	// byteOrderMarkError, if set, refuses a file that has a byte order mark. Otherwise Clean removes the mark.
	byteOrderMarkError error
	// cleaners run in order, on text that has no byte order mark.
	cleaners []func(*Cleaned)
	// check records what is wrong with content. That is not cleaned if it comes from a part, gzip or an adoption.
	check func(at place, text []byte)

	// readByCloudInit says that cloud-init runs this format, and so also runs it from inside gzip.
	readByCloudInit bool
	// parts returns what the boot listener serves as parts 1 and up. See part.go.
	parts func(data []byte) ([][]byte, error)
	// stub writes the stub, or says why there can be none.
	stub func(StubRequest) ([]byte, error)
	// stubParses says that stub takes memory in step with the payload, so it has to wait for its turn.
	stubParses bool
}

// formats lists the known formats in the order of detection. The first match wins,
// so a format comes before any whose prefix is the start of its own.
var formats []*definition

// The list is filled here because some definitions call Detect, which would be an initialization cycle.
func init() {
	formats = []*definition{
		gzipFormat,
		ipxeFormat,
		shellFormat,
		archiveFormat,
		jsonPatchFormat,
		cloudConfigFormat,
		boothookFormat,
		includeFormat,
		partHandlerFormat,
		jinjaFormat,
		powerShellFormat,
		ignitionFormat,
		mimeFormat,
		unknownFormat,
	}
}

// whiteSpace is what cloud-init skips before a prefix.
const whiteSpace = " \t\r\n\v\f"

// Detect returns the format of these exact bytes. It does not check them.
func Detect(data []byte) Format { return definitionOf(data).name }

func definitionOf(data []byte) *definition {
	text := bytes.TrimLeft(data, whiteSpace)
	for _, format := range formats {
		if startsWithAny(text, format.prefixes) {
			return format
		}
		if format.detect != nil && format.detect(data) {
			return format
		}
	}
	// The list ends with unknownFormat, which has no way of detection of its own.
	return formats[len(formats)-1]
}
