package userdata

import (
	"slices"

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
	if _, err := parseIgnitionHeader(data); err != nil {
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
	moveFiles := func(files []byte) []byte { return editJSON(files, moveFile) }
	moveUnits := func(units []byte) []byte { return moveUnitContents(units, placeholders, &moved.Systemd.Units, true) }
	rest = editJSON(config, func(key string, section []byte) []byte {
		switch key {
		case "storage":
			return editJSONMember(section, "files", moveFiles)
		case "systemd":
			return editJSONMember(section, "units", moveUnits)
		default:
			return section
		}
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
