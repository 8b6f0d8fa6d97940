// Package placeholder finds the texts that Gardener's machine-controller-manager replaces in
// userData for each machine. It sees only the stub, so a stub must carry its payload's placeholders.
// It also reads the values that a user gives a stub for placeholders of any other key.
package placeholder

import (
	"bytes"
	"net/url"
	"strconv"
)

// MaxValueLength is the length of the longest value that replaces a placeholder: a node's name.
const MaxValueLength = 63

var known = []string{"<<BOOTSTRAP_TOKEN>>", "<<MACHINE_NAME>>"}

// Set holds placeholders, each in the spelling that gets replaced.
type Set []string

// Find returns the placeholders in data. The percent-encoded spelling of a
// placeholder gets replaced only if the plain one is absent.
func Find(data []byte) Set {
	var found Set
	for _, plain := range known {
		for _, spelling := range []string{plain, url.QueryEscape(plain)} {
			if bytes.Contains(data, []byte(spelling)) {
				found = append(found, spelling)
				break
			}
		}
	}
	return found
}

// Count returns how often the placeholders occur in data.
func (s Set) Count(data []byte) int {
	count := 0
	for _, spelling := range s {
		count += bytes.Count(data, []byte(spelling))
	}
	return count
}

// FillWithSamples replaces each placeholder in data with a sample value of its own.
func (s Set) FillWithSamples(data []byte) []byte {
	for i, spelling := range s {
		sample := "sample.value-" + strconv.Itoa(i)
		if len(sample) > len(spelling) { // The text must not grow.
			sample = "v" + strconv.Itoa(i)
		}
		data = bytes.ReplaceAll(data, []byte(spelling), []byte(sample))
	}
	return data
}
