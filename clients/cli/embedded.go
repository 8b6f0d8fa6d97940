package cli

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"io"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/bootstore/bootstore/internal/limits"
)

const (
	// minEmbeddedLength keeps ordinary words from being taken for base64.
	minEmbeddedLength = 24
	// maxEmbeddingDepth allows for a file within a file, such as a CA in a kubeconfig in a config.
	maxEmbeddingDepth = 3
)

// embeddedDecoder replaces the base64 of text files with their lines.
type embeddedDecoder struct {
	// bytesLeft bounds what gzip may expand to.
	bytesLeft int64
}

// decodeEmbeddedFiles returns userData with each embedded text file spelled out, for people to compare.
func decodeEmbeddedFiles(data []byte) []byte {
	decoder := &embeddedDecoder{bytesLeft: limits.Payload}
	return decoder.expand(data, 1)
}

func (d *embeddedDecoder) expand(data []byte, depth int) []byte {
	if depth > maxEmbeddingDepth {
		return data
	}
	var expanded []byte
	for {
		before, encoded, after := cutBase64(data)
		expanded = append(expanded, before...)
		if len(encoded) == 0 {
			return expanded
		}
		if file, ok := d.decode(encoded); ok {
			expanded = appendDecoded(expanded, d.expand(file, depth+1))
		} else {
			expanded = append(expanded, encoded...)
		}
		data = after
	}
}

func appendDecoded(text, file []byte) []byte {
	text = append(text, "<decoded>\n"...)
	for line := range bytes.Lines(file) {
		text = append(append(text, "  | "...), line...)
	}
	if !bytes.HasSuffix(text, []byte("\n")) {
		text = append(text, " (no line end)\n"...)
	}
	return append(text, "</decoded>"...)
}

// cutBase64 cuts text around the first base64 in it, which is on one line, or wrapped as MIME and PEM do it.
// A regular expression would take most of the time of a diff.
func cutBase64(text []byte) (before, encoded, after []byte) {
	const pemWidth, mimeWidth = 64, 76
	start := bytes.IndexFunc(text, isBase64Digit)
	if start < 0 {
		return text, nil, nil
	}
	line := text[start:]
	for {
		after = bytes.TrimLeftFunc(line, isBase64Digit)
		width := len(line) - len(after)
		if width != pemWidth && width != mimeWidth {
			break
		}
		next, endsLine := bytes.CutPrefix(bytes.TrimPrefix(after, []byte("\r")), []byte("\n"))
		next = bytes.TrimLeft(next, " \t")
		if !endsLine || len(next) == 0 || !isBase64Digit(rune(next[0])) {
			break
		}
		line = next
	}
	padding := []byte("=")
	after = bytes.TrimPrefix(bytes.TrimPrefix(after, padding), padding)
	return text[:start], text[start : len(text)-len(after)], after
}

func isBase64Digit(r rune) bool {
	return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || r == '+' || r == '/'
}

// decode returns the file that some base64 stands for, if that is text.
func (d *embeddedDecoder) decode(encoded []byte) ([]byte, bool) {
	if len(encoded) < minEmbeddedLength {
		return nil, false
	}
	file, err := base64.StdEncoding.AppendDecode(nil, bytes.Join(bytes.Fields(encoded), nil))
	if err != nil {
		return nil, false
	}
	if unzipper, err := gzip.NewReader(bytes.NewReader(file)); err == nil {
		file, err = io.ReadAll(io.LimitReader(unzipper, d.bytesLeft))
		d.bytesLeft -= int64(len(file))
		if err != nil || d.bytesLeft == 0 {
			return nil, false
		}
	}
	isControl := func(r rune) bool { return unicode.IsControl(r) && !strings.ContainsRune("\t\r\n", r) }
	return file, utf8.Valid(file) && !bytes.ContainsFunc(file, isControl)
}
