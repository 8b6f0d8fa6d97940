// Package yamlfile decodes the server's configuration files.
package yamlfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"go.yaml.in/yaml/v3"
)

// Decode decodes the one document in the text of a file. A mistyped field is an error, since it would switch a rule off.
func Decode(path string, text []byte, into any) error {
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	decoder.KnownFields(true)
	err := decoder.Decode(into)
	if errors.Is(err, io.EOF) {
		return fmt.Errorf("%s is empty", path)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	if hasAnotherDocument(decoder) {
		return fmt.Errorf("%s has more than one document", path)
	}
	return nil
}

// hasAnotherDocument does not count an empty document, which a final `---` makes.
func hasAnotherDocument(decoder *yaml.Decoder) bool {
	for {
		var document any
		err := decoder.Decode(&document)
		if errors.Is(err, io.EOF) {
			return false
		}
		if err != nil || document != nil {
			return true
		}
	}
}
