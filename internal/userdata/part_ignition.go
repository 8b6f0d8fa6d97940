package userdata

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"

	"github.com/bootstore/bootstore/internal/placeholder"
)

// ignitionParts returns the parts of a config that has placeholders. Part 1 is the config without what holds those of
// machine-controller-manager. If it has others too, part 2 is the config without what holds any.
func ignitionParts(data []byte) ([][]byte, error) {
	placeholders := placeholder.Find(data)
	all := placeholder.FindAny(data)
	if len(placeholders)+len(all) == 0 {
		return nil, nil
	}
	if _, err := parseIgnitionForStub(data); err != nil {
		return nil, err
	}
	rest, _ := splitIgnition(data, placeholders)
	if !hasPart2(placeholders, all) {
		return [][]byte{rest}, nil
	}
	withoutAny, _ := splitIgnition(data, all)
	return [][]byte{rest, withoutAny}, nil
}

func hasPart2(known, all placeholder.Set) bool {
	return slices.ContainsFunc(all, func(spelling string) bool { return !slices.Contains(known, spelling) })
}

// ignitionEntries are the entries of a config that can move into its stub.
type ignitionEntries struct {
	Storage struct {
		Files []json.RawMessage `json:"files"`
	} `json:"storage,omitzero"`
	Systemd struct {
		Units []ignitionUnit `json:"units"`
	} `json:"systemd,omitzero"`
}

// ignitionUnit is a systemd unit or one of its drop-ins.
type ignitionUnit struct {
	Name     json.RawMessage `json:"name"`
	Contents json.RawMessage `json:"contents,omitempty"`
	Dropins  []ignitionUnit  `json:"dropins,omitempty"`
}

// splitIgnition takes the files and the contents of units that hold placeholders out of a config, which must be
// valid JSON. A file moves as a whole, because Ignition validates each config before it merges them.
func splitIgnition(config []byte, placeholders placeholder.Set) (rest []byte, moved ignitionEntries) {
	moveFile := func(_ string, file []byte) []byte {
		if placeholders.Count(file) == 0 {
			return file
		}
		moved.Storage.Files = append(moved.Storage.Files, file)
		return nil
	}
	rest = editJSONMember(config, "storage", func(storage []byte) []byte {
		return editJSONMember(storage, "files", func(files []byte) []byte { return editJSON(files, moveFile) })
	})
	rest = editJSONMember(rest, "systemd", func(systemd []byte) []byte {
		return editJSONMember(systemd, "units", func(units []byte) []byte {
			return moveUnitContents(units, placeholders, &moved.Systemd.Units, true)
		})
	})
	return rest, moved
}

// moveUnitContents returns a list of units or drop-ins without the contents that hold placeholders, and adds those to moved.
func moveUnitContents(units []byte, placeholders placeholder.Set, moved *[]ignitionUnit, withDropins bool) []byte {
	return editJSON(units, func(_ string, unit []byte) []byte {
		if placeholders.Count(unit) == 0 {
			return unit
		}
		var movedUnit ignitionUnit
		rest := editJSON(unit, func(key string, value []byte) []byte {
			switch {
			case key == "name":
				movedUnit.Name = value
			case key == "contents" && placeholders.Count(value) > 0:
				movedUnit.Contents = value
				return nil
			case key == "dropins" && withDropins:
				return moveUnitContents(value, placeholders, &movedUnit.Dropins, false)
			}
			return value
		})
		*moved = append(*moved, movedUnit)
		return rest
	})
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
