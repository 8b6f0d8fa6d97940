package userdata

import (
	"bytes"
	"encoding/json"
	"regexp"
)

// Ignition is a JSON config for Ignition.
const Ignition Format = "ignition"

var ignitionFormat = &definition{
	name:       Ignition,
	detect:     isIgnition,
	hiddenBy:   []*preamble{hashComment, slashComment, markdownFence},
	cleaners:   []func(*Cleaned){convertLineEnds},
	check:      checkIgnition,
	parts:      ignitionParts,
	stub:       ignitionStub,
	stubParses: true,
}

var (
	startsWithIgnitionKey = regexp.MustCompile(`^\{\s*"ignition"\s*:\s*\{`)
	// mentionsIgnitionKey tells broken JSON from other languages in braces, such as Nix.
	mentionsIgnitionKey = regexp.MustCompile(`"ignition"\s*[:{]`)
)

// isIgnition is also true for broken JSON that mentions the "ignition" key, so that the check can refuse it.
func isIgnition(data []byte) bool {
	text := bytes.TrimLeft(data, whiteSpace)
	if !bytes.HasPrefix(text, []byte("{")) || !bytes.Contains(text, []byte(`"ignition"`)) {
		return false
	}
	// Most configs have the key first, and need no parsing.
	if startsWithIgnitionKey.Match(head(text, 100)) {
		return true
	}
	var config struct{ Ignition *struct{} }
	err := json.Unmarshal(text, &config)
	if err == nil && config.Ignition != nil {
		return true
	}
	return !json.Valid(text) && mentionsIgnitionKey.Match(text)
}
