package userdata

// This file reads MIME as cloud-init does, and keeps every byte of it. mime/multipart can do
// neither: real messages lack the empty line after a header, and the closing boundary.

import (
	"bytes"
	"encoding/base64"
	"io"
	"iter"
	"mime/quotedprintable"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/bootstore/bootstore/internal/errdefs"
)

// MIME is a MIME message, usually with several parts.
const MIME Format = "mime"

var mimeFormat = &definition{
	name:     MIME,
	detect:   isMIME,
	hiddenBy: []*preamble{hashComment, markdownFence},
	byteOrderMarkError: errdefs.Invalid.Errorf("the MIME message starts with a byte order mark, " +
		"so cloud-init would ignore it: save it as UTF-8 without one"),
	check:           checkMIME,
	readByCloudInit: true,
	parts:           mimeScripts,
	stub:            mimeStub,
	stubParses:      true,
}

const (
	// mimeVersionWindow is how far cloud-init looks for a MIME-Version header.
	mimeVersionWindow = 4096
	maxMIMEDepth      = 8
	// maxMIMEParameters bounds the parameters of a multipart type.
	maxMIMEParameters = 1000
)

var (
	headerFieldStart = regexp.MustCompile(`^([!-9;-~]+:|From )`)
	lineEndRemover   = strings.NewReplacer("\r", "", "\n", "")
)

func isMIME(data []byte) bool {
	header, _ := splitHeader(head(data, mimeVersionWindow))
	for field := range header.fields() {
		if fieldHasName(field, "mime-version") {
			return true
		}
	}
	return false
}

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
