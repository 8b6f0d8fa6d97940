package userdata

import (
	"bytes"
	"encoding/json"
	"strings"

	"github.com/bootstore/bootstore/internal/placeholder"
)

// ignitionParts returns the one part of a config that has placeholders: the config without what holds them.
func ignitionParts(data []byte) ([][]byte, error) {
	placeholders := placeholder.Find(data)
	if len(placeholders) == 0 {
		return nil, nil
	}
	if _, err := parseIgnitionForStub(data); err != nil {
		return nil, err
	}
	rest, _ := splitIgnition(data, placeholders)
	return [][]byte{rest}, nil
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
	members := jsonMembers(text)
	if len(members) == 0 {
		return text
	}
	edited := append(make([]byte, 0, len(text)), text[0])
	for _, member := range members {
		value := edit(strings.ToLower(member.key), member.value)
		if value == nil {
			continue
		}
		if len(edited) > 1 {
			edited = append(edited, ',')
		}
		edited = append(edited, member.keyAndColon...)
		edited = append(edited, value...)
	}
	return append(edited, text[len(text)-1])
}

// jsonMember is a member of an object, or an element of an array, which has no key.
type jsonMember struct {
	key                string
	keyAndColon, value []byte
}

// jsonMembers returns nothing unless text is a valid object or array. The members are slices of text.
func jsonMembers(text []byte) []jsonMember {
	decoder := json.NewDecoder(bytes.NewReader(text))
	opening, err := decoder.Token()
	if _, isContainer := opening.(json.Delim); err != nil || !isContainer {
		return nil
	}
	var members []jsonMember
	for decoder.More() {
		var member jsonMember
		start := int(decoder.InputOffset())
		if opening == json.Delim('{') {
			key, err := decoder.Token()
			if err != nil {
				return nil
			}
			member.key, _ = key.(string)
		}
		var length jsonLength
		if err := decoder.Decode(&length); err != nil {
			return nil
		}
		end := int(decoder.InputOffset())
		valueStart := end - int(length)
		member.keyAndColon = bytes.TrimLeft(text[start:valueStart], whiteSpace+",")
		member.value = text[valueStart:end]
		members = append(members, member)
	}
	return members
}

// jsonLength takes only the length of a value's text.
type jsonLength int

func (l *jsonLength) UnmarshalJSON(text []byte) error {
	*l = jsonLength(len(text))
	return nil
}
