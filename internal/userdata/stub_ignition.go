package userdata

import (
	"bytes"
	"crypto/sha512"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/bootstore/bootstore/internal/digest"
	"github.com/bootstore/bootstore/internal/placeholder"
)

// mergeableVersion matches the spec versions from 3.0.0 on.
var mergeableVersion = regexp.MustCompile(`^([3-9]|[1-9]\d+)\.\d+\.\d+(-experimental)?$`)

// ignitionConfig has the fields that a stub reads or writes. Those that may hold
// placeholders stay raw, as an escape in them decides whether they are replaced.
type ignitionConfig struct {
	Ignition struct {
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
	} `json:"ignition"`
	Storage struct {
		Files []ignitionFile `json:"files"`
	} `json:"storage,omitzero"`
	Systemd struct {
		Units []ignitionUnit `json:"units"`
	} `json:"systemd,omitzero"`
}

type ignitionResource struct {
	Source       string `json:"source"`
	Verification struct {
		Hash string `json:"hash"`
	} `json:"verification,omitzero"`
}

type ignitionFile struct {
	Path     string `json:"path"`
	Contents struct {
		Source json.RawMessage `json:"source"`
	} `json:"contents"`
}

// ignitionUnit is a systemd unit or one of its drop-ins.
type ignitionUnit struct {
	Name     string          `json:"name"`
	Contents json.RawMessage `json:"contents,omitempty"`
	Dropins  []ignitionUnit  `json:"dropins,omitempty"`
}

// ignitionStub returns a config that merges the payload, by link and hash. If the payload has
// placeholders, it then merges an overlay, which overrides the values that hold them.
func ignitionStub(request StubRequest) ([]byte, error) {
	if countJSONMarks(request.Payload) > maxMarks {
		return nil, fmt.Errorf("it has more than %d values", maxMarks)
	}
	var config ignitionConfig
	if err := json.Unmarshal(request.Payload, &config); err != nil {
		return nil, errors.New("it is not a valid Ignition config") // The parser's error could quote the content.
	}
	version := config.Ignition.Version
	if !mergeableVersion.MatchString(version) {
		return nil, errors.New("only Ignition specs 3.0.0 and later can merge")
	}
	link := ignitionResource{Source: request.URL}
	link.Verification.Hash = ignitionHash(version, request.Payload)

	var stub ignitionConfig
	stub.Ignition.Version = version
	stub.Ignition.Config.Merge = []ignitionResource{link}
	hasProxySettings := bytes.ContainsRune(config.Ignition.Proxy, ':')
	if hasProxySettings {
		stub.Ignition.Proxy = config.Ignition.Proxy
	}
	if request.CA != nil {
		stub.Ignition.Security.TLS.CAs = []ignitionResource{{Source: dataURL(unwrapPEM(request.CA), nil)}}
	}
	if len(request.Placeholders) > 0 {
		overlay, err := ignitionOverlay(config, request)
		if err != nil {
			return nil, err
		}
		inline := ignitionResource{Source: dataURL(overlay, request.Placeholders)}
		stub.Ignition.Config.Merge = append(stub.Ignition.Config.Merge, inline)
	}
	return marshalUnescaped(stub)
}

// ignitionHash uses SHA-256, which is shorter, except for spec 3.0, which knows only SHA-512.
func ignitionHash(version string, payload []byte) string {
	if strings.HasPrefix(version, "3.0.") {
		return fmt.Sprintf("sha512-%x", sha512.Sum512(payload))
	}
	return "sha256-" + digest.Of(payload).Hex()
}

// ignitionOverlay returns a config with only the values that hold the payload's placeholders.
func ignitionOverlay(config ignitionConfig, request StubRequest) ([]byte, error) {
	if len(config.Ignition.Config.Merge) > 0 || config.Ignition.Config.Replace.Source != "" {
		return nil, errors.New(
			"it has placeholders, and merges or replaces other configs, which filling them in could override")
	}
	var overlay ignitionConfig
	overlay.Ignition.Version = config.Ignition.Version
	inFiles := 0
	for _, file := range config.Storage.Files {
		source := file.Contents.Source
		count := request.Placeholders.Count(source)
		if count == 0 {
			continue
		}
		// Ignition validates the payload before the overlay applies.
		if !bytes.HasPrefix(source, []byte(`"data:`)) || bytes.ContainsRune(source, '<') {
			return nil, errors.New("a placeholder in a file's source is not percent-encoded in a data: URL")
		}
		overlay.Storage.Files = append(overlay.Storage.Files, file)
		inFiles += count
	}
	units, inUnits := unitsWithPlaceholders(config.Systemd.Units, request.Placeholders)
	overlay.Systemd.Units = units
	if inFiles+inUnits != request.Placeholders.Count(request.Payload) {
		return nil, errors.New(
			"it has a placeholder outside the contents of files and units, where a merge cannot override it")
	}
	return marshalUnescaped(overlay)
}

// unitsWithPlaceholders reduces units to the contents that hold placeholders, and counts those placeholders.
func unitsWithPlaceholders(units []ignitionUnit, placeholders placeholder.Set) (kept []ignitionUnit, count int) {
	for _, unit := range units {
		inContents := placeholders.Count(unit.Contents)
		dropins, inDropins := unitsWithPlaceholders(unit.Dropins, placeholders)
		if inContents+inDropins == 0 {
			continue
		}
		reduced := ignitionUnit{Name: unit.Name, Dropins: dropins}
		if inContents > 0 {
			reduced.Contents = unit.Contents
		}
		kept = append(kept, reduced)
		count += inContents + inDropins
	}
	return kept, count
}

// marshalUnescaped returns JSON that leaves < and > as they are, so that placeholders stay recognisable.
func marshalUnescaped(value any) ([]byte, error) {
	var text stubBuffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return bytes.TrimSpace(text.text), err
}

// dataURL escapes as little as Ignition allows, and leaves the placeholders alone.
func dataURL(data []byte, placeholders placeholder.Set) string {
	url := []byte("data:,")
	for len(data) > 0 {
		i := slices.IndexFunc(placeholders, func(spelling string) bool { return bytes.HasPrefix(data, []byte(spelling)) })
		if i >= 0 {
			url = append(url, placeholders[i]...)
			data = data[len(placeholders[i]):]
			continue
		}
		if needsEscapeInDataURL(data[0]) {
			url = fmt.Appendf(url, "%%%02X", data[0])
		} else {
			url = append(url, data[0])
		}
		data = data[1:]
	}
	return string(url)
}

func needsEscapeInDataURL(c byte) bool {
	return c <= ' ' || c > '~' || strings.IndexByte("\"#%<>?[\\]^`{|}", c) >= 0
}

// unwrapPEM puts each certificate on one line, since an escaped line end takes three bytes.
func unwrapPEM(text []byte) (unwrapped []byte) {
	for line := range bytes.Lines(text) {
		if bytes.HasPrefix(line, []byte("-----END")) {
			unwrapped = append(unwrapped, '\n')
		} else if line[0] != '-' {
			line = bytes.TrimSpace(line)
		}
		unwrapped = append(unwrapped, line...)
	}
	return unwrapped
}
