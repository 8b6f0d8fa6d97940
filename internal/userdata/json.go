package userdata

// This file reads and edits JSON as text. The parts of an Ignition config are made with it, so see part.go.

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
)

// countJSONMarks counts the commas and opening brackets outside of strings. Each value follows one of them.
func countJSONMarks(text []byte) int {
	count := 0
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case ',', '[', '{':
			count++
		case '"':
			i += quotedLength(text[i:]) - 1
		}
	}
	return count
}

// editJSONMember is editJSON for the member with one key.
func editJSONMember(object []byte, wantedKey string, edit func(value []byte) []byte) []byte {
	return editJSON(object, func(key string, value []byte) []byte {
		if key != wantedKey {
			return value
		}
		return edit(value)
	})
}

// editJSON returns a valid JSON object or array with each value replaced by what edit returns, or left out if that
// is nil. edit gets a key in lower case, as Ignition ignores case. Any other JSON value is returned as it is.
//
// It copies text and encodes nothing, so its result does not depend on the version of Go.
func editJSON(text []byte, edit func(key string, value []byte) []byte) []byte {
	text = bytes.Trim(text, whiteSpace)
	if text[0] != '{' && text[0] != '[' {
		return text
	}
	pieces := [][]byte{text[:1]}
	for _, member := range jsonMembers(text) {
		var key string
		value := member
		if text[0] == '{' {
			keyLength := quotedLength(member)
			_ = json.Unmarshal(member[:keyLength], &key) // The text is valid.
			value = bytes.TrimLeft(member[keyLength:], whiteSpace+":")
		}
		edited := edit(strings.ToLower(key), value)
		if edited == nil {
			continue
		}
		if len(pieces) > 1 {
			pieces = append(pieces, []byte(","))
		}
		keyAndColon := member[:len(member)-len(value)]
		pieces = append(pieces, keyAndColon, edited)
	}
	pieces = append(pieces, text[len(text)-1:])
	return slices.Concat(pieces...)
}

// jsonMembers cuts a valid object or array at its own commas. Unlike a json.Decoder, it copies nothing.
func jsonMembers(text []byte) [][]byte {
	inner := bytes.Trim(text[1:len(text)-1], whiteSpace)
	if len(inner) == 0 {
		return nil
	}
	var members [][]byte
	start, depth := 0, 0
	for i := 0; i < len(inner); i++ {
		switch inner[i] {
		case '"':
			i += quotedLength(inner[i:]) - 1
		case '{', '[':
			depth++
		case '}', ']':
			depth--
		case ',':
			if depth == 0 {
				members = append(members, bytes.Trim(inner[start:i], whiteSpace))
				start = i + 1
			}
		}
	}
	return append(members, bytes.Trim(inner[start:], whiteSpace))
}
