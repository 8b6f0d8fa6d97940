package userdata

import (
	"bytes"
	"encoding/base64"
	"io"
	"iter"
	"mime/quotedprintable"
	"regexp"
	"strings"
	"unicode/utf8"
)

// This file reads MIME as cloud-init does, and keeps every byte of it. mime/multipart can do neither: real messages
// lack the empty line after a header, and the closing boundary. Parts are made with it, so see part.go.

var (
	headerFieldStart = regexp.MustCompile(`^([!-9;-~]+:|From )`)
	lineEndRemover   = strings.NewReplacer("\r", "", "\n", "")
)

// mimeHeader is the text of the fields of a message or a part.
type mimeHeader []byte

// splitHeader ends the header at an empty line, or at any other line that is not a field.
func splitHeader(entity []byte) (header mimeHeader, body []byte) {
	end := 0
	for line := range bytes.Lines(entity) {
		if (end > 0 && isContinuation(line)) || headerFieldStart.Match(line) {
			end += len(line)
			continue
		}
		if len(bytes.TrimRight(line, "\r\n")) == 0 {
			return entity[:end], entity[end+len(line):]
		}
		break
	}
	return entity[:end], entity[end:]
}

func isContinuation(line []byte) bool { return line[0] == ' ' || line[0] == '\t' }

// fields yields each field with its continuation lines.
func (h mimeHeader) fields() iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		start, end := 0, 0
		for line := range bytes.Lines(h) {
			if end > 0 && !isContinuation(line) {
				if !yield(h[start:end]) {
					return
				}
				start = end
			}
			end += len(line)
		}
		if end > 0 {
			yield(h[start:end])
		}
	}
}

func fieldHasName(field []byte, name string) bool { return hasPrefixInAnyCase(field, name+":") }

// get returns the value of the first field with this name, or "".
func (h mimeHeader) get(name string) string {
	for field := range h.fields() {
		if fieldHasName(field, name) {
			value := string(field[len(name)+1:])
			return strings.TrimSpace(lineEndRemover.Replace(value))
		}
	}
	return ""
}

// decodeBody undoes a transfer encoding. It returns nil for a body that cloud-init would not get unchanged.
func decodeBody(encoding string, body []byte) []byte {
	if !IsASCII(body) {
		return nil
	}
	var reader io.Reader
	switch strings.ToLower(encoding) {
	case "base64":
		reader = base64.NewDecoder(base64.StdEncoding, bytes.NewReader(body))
	case "quoted-printable":
		reader = quotedprintable.NewReader(bytes.NewReader(body))
	default:
		return body
	}
	decoded, err := io.ReadAll(reader)
	if err != nil || !utf8.Valid(decoded) {
		return nil
	}
	return decoded
}

// bareMediaType returns the value of a Content-Type in lower case, without its parameters.
func bareMediaType(contentType string) string {
	mediaType, _, _ := strings.Cut(contentType, ";")
	return strings.ToLower(strings.TrimSpace(mediaType))
}

func hasMultipartHeader(text []byte) bool {
	header, _ := splitHeader(text)
	return strings.HasPrefix(bareMediaType(header.get("content-type")), "multipart/")
}

// readBoundary reports whether a line is a boundary, and whether it is the one that ends the body.
// The boundary starts with its two dashes.
func readBoundary(line, boundary []byte) (isBoundary, isClosing bool) {
	suffix, found := bytes.CutPrefix(bytes.TrimRight(line, " \t\r\n"), boundary)
	isClosing = found && string(suffix) == "--"
	return isClosing || found && len(suffix) == 0, isClosing
}
