package userdata

import (
	"bytes"
	"encoding/json"
	"errors"
	"regexp"

	"github.com/bootstore/bootstore/internal/errdefs"
)

// Ignition is a JSON config for Ignition.
const Ignition Format = "ignition"

var ignitionFormat = &definition{
	name:       Ignition,
	detect:     isIgnition,
	hiddenBy:   []*preamble{hashComment, slashComment, markdownFence},
	cleaners:   []func(*Cleaned){convertLineEnds},
	check:      checkIgnition,
	stub:       ignitionStub,
	stubParses: true,
}

var startsWithIgnitionKey = regexp.MustCompile(`^\{\s*"ignition"\s*:\s*\{`)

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
	return !json.Valid(text)
}

func checkIgnition(text []byte) error {
	var config struct{ Ignition struct{ Version string } }
	err := json.Unmarshal(text, &config)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		line := lineAt(text, int(syntax.Offset)-1)
		return errdefs.Invalid.Errorf("broken Ignition JSON: line %d: %s", line, syntax.Error())
	}
	if err != nil || config.Ignition.Version == "" {
		return errdefs.Invalid.Errorf(`the Ignition config has no ignition.version, which is a string such as "3.3.0"`)
	}
	return nil
}
