package userdata

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"hash/maphash"

	"github.com/vincent-petithory/dataurl"
)

// ignitionOutline is an Ignition config that has a short stand-in for each file in base64. It has the same lines.
//
// The embedded files are most of a config, and the library would read and copy them many times. It also
// leaves a goroutine behind, with the whole URL, for each one that it cannot decode. So it must never see those.
type ignitionOutline struct {
	text []byte
	// values and depth measure the structure of the JSON.
	values, depth int

	// fileNumbers gives equal files equal stand-ins, since Ignition refuses some duplicates.
	fileNumbers map[uint64]int
	scratch     []byte
}

var fileSeed = maphash.MakeSeed()

// outlineIgnition refuses the data URLs that cannot be decoded. It leaves all other faults in the outline.
func outlineIgnition(at place, text []byte) *ignitionOutline {
	outline := &ignitionOutline{fileNumbers: map[uint64]int{}}
	var lastString, key []byte
	depth := 0
	line := 1
	copied := 0
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '\n':
			line++
		case '{', '[':
			depth++
			outline.depth = max(outline.depth, depth)
			outline.values++
		case '}', ']':
			depth--
		case ',':
			outline.values++
		case ':':
			key = lastString
		case '"':
			lastString = text[i : i+quotedLength(text[i:])]
			if bytes.EqualFold(unquoteJSON(key), []byte("source")) {
				standIn, isValid := outline.standInFor(unquoteJSON(lastString))
				if !isValid {
					at.refuse(line, "Ignition would stop the boot: the data URL needs a comma, "+
						"and then valid base64 or percent-encoding")
				}
				if standIn != nil {
					outline.text = append(append(outline.text, text[copied:i]...), standIn...)
					copied = i + len(lastString)
				}
			}
			key = nil
			i += len(lastString) - 1
		}
	}
	outline.text = append(outline.text, text[copied:]...)
	return outline
}

// unquoteJSON returns the value of a JSON string, or nil if it is broken.
func unquoteJSON(quoted []byte) []byte {
	if len(quoted) < 2 || quoted[len(quoted)-1] != '"' || bytes.IndexByte(quoted, '\n') >= 0 {
		return nil
	}
	if bytes.IndexByte(quoted, '\\') < 0 {
		return quoted[1 : len(quoted)-1]
	}
	var value string
	_ = json.Unmarshal(quoted, &value) // The check of the outline reports broken JSON.
	return []byte(value)
}

// standInFor returns the JSON string that takes the place of a source, or nil if that stays.
func (o *ignitionOutline) standInFor(url []byte) (standIn []byte, isValid bool) {
	if !bytes.HasPrefix(url, []byte("data:")) {
		return nil, true
	}
	header, data, hasComma := bytes.Cut(url, []byte(","))
	// Escapes and quotes in the media type are so rare that such a URL goes unchecked.
	if !hasComma || bytes.ContainsAny(header, `%"\`) {
		return o.shorten([]byte("data:"), url), hasComma
	}
	if !bytes.HasSuffix(header, []byte(";base64")) {
		if _, err := dataurl.Unescape(string(data)); err != nil {
			return o.shorten(header, url), false
		}
		return nil, true
	}
	var err error
	o.scratch, err = base64.StdEncoding.AppendDecode(o.scratch[:0], data)
	// The decoder skips line ends, which a URL cannot have.
	isOneLine := bytes.IndexByte(data, '\n') < 0 && bytes.IndexByte(data, '\r') < 0
	return o.shorten(header, url), err == nil && isOneLine
}

// shorten returns a data URL with this header, whose digits are valid both as base64 and as text.
func (o *ignitionOutline) shorten(header, url []byte) []byte {
	hash := maphash.Bytes(fileSeed, url)
	number, isKnown := o.fileNumbers[hash]
	if !isKnown {
		number = len(o.fileNumbers)
		// A config with more is not validated.
		if number < maxIgnitionValues {
			o.fileNumbers[hash] = number
		}
	}
	quoted, _ := json.Marshal(fmt.Sprintf("%s,%04x", head(header, maxHeadSize), number)) // A string cannot fail.
	return quoted
}
