package placeholder

import (
	"bytes"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/bootstore/bootstore/internal/errdefs"
)

// MachineNameKey is the key whose value a stub reports as its machine's name.
const MachineNameKey = "MACHINE_NAME"

const (
	maxKeys      = 64
	maxValueSize = 16 << 10
	// maxSpellingSize is more than the size of any placeholder.
	maxSpellingSize = 80
	keyPattern      = `[A-Za-z_][A-Za-z0-9_]{0,63}`
)

var (
	validKey = regexp.MustCompile(`^` + keyPattern + `$`)
	// keyInBrackets matches a placeholder of any key at the start of a text, in either spelling.
	keyInBrackets = regexp.MustCompile(`^(?:<<(` + keyPattern + `)>>|%3C%3C(` + keyPattern + `)%3E%3E)`)
)

// Value is a text that a stub itself holds for a placeholder.
type Value struct{ Key, Text string }

// Plain returns the placeholder of the value, such as <<KEY>>.
func (v Value) Plain() string { return "<<" + v.Key + ">>" }

// Encoded returns the placeholder as a URL spells it.
func (v Value) Encoded() string { return url.QueryEscape(v.Plain()) }

// ParseValues reads texts of the form KEY=VALUE, and sorts them by key. Its errors quote no value.
func ParseValues(assignments []string) ([]Value, error) {
	if len(assignments) > maxKeys {
		return nil, errdefs.Invalid.Errorf("a stub takes at most %d values", maxKeys)
	}
	var values []Value
	for i, assignment := range assignments {
		key, text, hasValue := strings.Cut(assignment, "=")
		switch {
		case !hasValue || !validKey.MatchString(key):
			return nil, errdefs.Invalid.Errorf(
				"value %d is not KEY=VALUE, with a key of up to 64 letters, digits and _ that starts with no digit", i+1)
		case len(text) > maxValueSize || !utf8.ValidString(text) || strings.ContainsRune(text, 0):
			return nil, errdefs.Invalid.Errorf("the value of %s must be text in UTF-8, of at most %d KiB", key, maxValueSize>>10)
		case slices.ContainsFunc(values, func(v Value) bool { return v.Key == key }):
			return nil, errdefs.Invalid.Errorf("%s has two values", key)
		}
		values = append(values, Value{Key: key, Text: text})
	}
	slices.SortFunc(values, func(a, b Value) int { return strings.Compare(a.Key, b.Key) })
	return values, nil
}

// FindAny returns the placeholders of the first 64 keys and spellings in data, whoever may fill them in.
// Part 2 of an Ignition config depends on it, so it must never give another result.
func FindAny(data []byte) Set {
	var found Set
	for _, start := range []string{"<<", "%3C%3C"} {
		rest := data
		for len(found) < maxKeys {
			index := bytes.Index(rest, []byte(start))
			if index < 0 {
				break
			}
			match := keyInBrackets.Find(rest[index:min(len(rest), index+maxSpellingSize)])
			if match != nil && !slices.Contains(found, string(match)) {
				found = append(found, string(match))
			}
			rest = rest[index+1:]
		}
	}
	return found
}

// FindLikely returns what Find does, and the other placeholders that a stub's values may be meant for.
// It leaves out what may be a shell's `cat <<EOF>>file`, which shows by a line that ends the here-document.
func FindLikely(data []byte) Set {
	found := Find(data)
	// others has the spelling of each key that does not end a here-document.
	others := map[string]string{}
	for _, spelling := range FindAny(data) {
		key, isPlain := strings.CutPrefix(strings.TrimSuffix(spelling, ">>"), "<<")
		// In a quoted string, that line stands between escapes.
		if isPlain && !slices.Contains(found, spelling) && !bytes.Contains(data, []byte(`\n`+key+`\n`)) {
			others[key] = spelling
		}
	}
	if len(others) == 0 {
		return found
	}
	for line := range bytes.Lines(data) {
		delete(others, string(bytes.TrimSpace(line)))
	}
	return append(found, slices.Sorted(maps.Values(others))...)
}
