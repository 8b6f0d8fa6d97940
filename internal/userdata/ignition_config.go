package userdata

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
)

// ignitionConfig has the fields that a stub reads or writes. Those that may hold
// placeholders stay raw, as an escape in them decides whether they are replaced.
type ignitionConfig struct {
	Ignition ignitionHeader `json:"ignition"`
	ignitionEntries
}

// ignitionHeader is the section "ignition" of a config.
type ignitionHeader struct {
	Version string `json:"version"`
	Config  struct {
		Merge   []ignitionResource `json:"merge,omitempty"`
		Replace ignitionResource   `json:"replace,omitzero"`
	} `json:"config,omitzero"`
	Proxy    json.RawMessage `json:"proxy,omitempty"`
	Security struct {
		TLS struct {
			CAs []ignitionResource `json:"certificateAuthorities"`
		} `json:"tls"`
	} `json:"security,omitzero"`
}

type ignitionResource struct {
	Source       string `json:"source"`
	Verification struct {
		Hash string `json:"hash"`
	} `json:"verification,omitzero"`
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

// base64Marker ends the media type of a data URL whose content is in base64.
var base64Marker = []byte(";base64,")

// parseIgnitionHeader fails unless the whole config is valid JSON, with the types that splitIgnition relies on.
// The data URLs in the header come back without their content.
func parseIgnitionHeader(payload []byte) (ignitionHeader, error) {
	if len(payload) > maxMarks && countJSONMarks(payload) > maxMarks {
		return ignitionHeader{}, fmt.Errorf("it has more than %d values", maxMarks)
	}
	var config ignitionConfig
	err := json.Unmarshal(withoutEmbeddedFiles(payload), &config)
	// A stub copies the proxy settings, so they must be whole.
	if err == nil && bytes.Contains(config.Ignition.Proxy, base64Marker) {
		err = json.Unmarshal(payload, &config)
	}
	if err != nil {
		// The parser's error could quote the content.
		return ignitionHeader{}, errors.New("it is not a valid Ignition config")
	}
	return config.Ignition, nil
}

// withoutEmbeddedFiles empties the data URLs in base64, which are most of a config and of the time to parse it.
// The marker is valid only inside a string, so the result is valid JSON exactly if the config is.
func withoutEmbeddedFiles(config []byte) []byte {
	var shortened []byte
	for {
		before, after, found := bytes.Cut(config, base64Marker)
		shortened = append(shortened, before...)
		if !found {
			return shortened
		}
		shortened = append(shortened, base64Marker...)
		config = bytes.TrimLeft(after, base64Characters)
	}
}
