package userdata

import (
	"bytes"
	"crypto/sha512"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/bootstore/bootstore/internal/digest"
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
	ignitionEntries
}

type ignitionResource struct {
	Source       string `json:"source"`
	Verification struct {
		Hash string `json:"hash"`
	} `json:"verification,omitzero"`
}

// ignitionStub returns a config that merges the payload, by link and hash.
//
// Whatever holds a placeholder moves into the stub exactly as it is written, and the stub merges the rest, which is
// part 1. A placeholder thus has the same effect as inline, whether it is replaced or not.
func ignitionStub(request StubRequest) ([]byte, error) {
	config, err := parseIgnitionForStub(request.Payload)
	if err != nil {
		return nil, err
	}
	version := config.Ignition.Version
	if !mergeableVersion.MatchString(version) {
		return nil, errors.New("only Ignition specs 3.0.0 and later can merge")
	}

	var stub ignitionConfig
	link := ignitionResource{Source: request.URL}
	merged := request.Payload
	if len(request.Placeholders) > 0 {
		if config.Ignition.Config.Replace.Source != "" {
			return nil, errors.New("it has placeholders, and is replaced by another config")
		}
		link.Source = request.PartURL(1)
		merged, stub.ignitionEntries = splitIgnition(request.Payload, request.Placeholders)
		if request.Placeholders.Count(merged) > 0 {
			return nil, errors.New("it has a placeholder outside its files and the contents of its units")
		}
	}
	link.Verification.Hash = ignitionHash(version, merged)
	stub.Ignition.Version = version
	stub.Ignition.Config.Merge = []ignitionResource{link}
	hasProxySettings := bytes.ContainsRune(config.Ignition.Proxy, ':')
	if hasProxySettings {
		stub.Ignition.Proxy = config.Ignition.Proxy
	}
	if request.CA != nil {
		stub.Ignition.Security.TLS.CAs = []ignitionResource{{Source: dataURL(unwrapPEM(request.CA))}}
	}
	return marshalASCII(stub)
}

func parseIgnitionForStub(payload []byte) (ignitionConfig, error) {
	var config ignitionConfig
	if countJSONMarks(payload) > maxMarks {
		return config, fmt.Errorf("it has more than %d values", maxMarks)
	}
	if err := json.Unmarshal(payload, &config); err != nil {
		return config, errors.New("it is not a valid Ignition config") // The parser's error could quote the content.
	}
	return config, nil
}

// ignitionHash uses SHA-256, which is shorter, except for spec 3.0, which knows only SHA-512.
func ignitionHash(version string, payload []byte) string {
	if strings.HasPrefix(version, "3.0.") {
		return fmt.Sprintf("sha512-%x", sha512.Sum512(payload))
	}
	return "sha256-" + digest.Of(payload).Hex()
}

// marshalASCII returns JSON that escapes what is not ASCII, but not < and >, so that placeholders stay recognisable.
func marshalASCII(value any) ([]byte, error) {
	var text stubBuffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return nil, err
	}
	var ascii []byte
	for _, character := range string(bytes.TrimSpace(text.text)) {
		if character < utf8.RuneSelf {
			ascii = append(ascii, byte(character))
			continue
		}
		for _, unit := range utf16.AppendRune(nil, character) {
			ascii = fmt.Appendf(ascii, `\u%04x`, unit)
		}
	}
	return ascii, nil
}

// dataURL escapes as little as Ignition allows.
func dataURL(data []byte) string {
	url := []byte("data:,")
	for _, c := range data {
		if needsEscapeInDataURL(c) {
			url = fmt.Appendf(url, "%%%02X", c)
		} else {
			url = append(url, c)
		}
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
