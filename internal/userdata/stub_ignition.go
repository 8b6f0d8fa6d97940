package userdata

import (
	"bytes"
	"crypto/sha512"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/bootstore/bootstore/internal/bootlink"
	"github.com/bootstore/bootstore/internal/digest"
	"github.com/bootstore/bootstore/internal/placeholder"
	"github.com/bootstore/bootstore/internal/visible"
)

// mergeableVersion matches the spec versions from 3.0.0 on.
var mergeableVersion = regexp.MustCompile(`^([3-9]|[1-9]\d+)\.\d+\.\d+(-experimental)?$`)

// ignitionStub returns a config that merges the payload, by link and hash.
//
// Whatever holds a placeholder moves into the stub exactly as it is written, and the stub merges the rest, which is
// part 1. A placeholder thus has the same effect as inline, whether it is replaced or not.
func ignitionStub(request StubRequest) ([]byte, error) {
	header, err := parseIgnitionHeader(request.Payload)
	if err != nil {
		return nil, err
	}
	version := header.Version
	if !mergeableVersion.MatchString(version) {
		return nil, errors.New("only Ignition specs 3.0.0 and later can merge")
	}

	var stub ignitionConfig
	link := ignitionResource{Source: request.URL}
	merged := request.Payload
	if request.hasAnythingToFill() {
		if request.Follow {
			return nil, errors.New("a following stub for Ignition cannot fill in placeholders")
		}
		if header.Config.Replace.Source != "" {
			return nil, errors.New("it has placeholders, and is replaced by another config")
		}
		link.Source, merged, stub.ignitionEntries = splitForStub(request)
		if request.Placeholders.Count(merged) > 0 || request.hasValueFor(merged) {
			return nil, errors.New("it has a placeholder outside its files and the contents of its units")
		}
	}
	link.Source += ignitionQuery(request)
	if !request.Follow {
		link.Verification.Hash = ignitionHash(version, merged)
	}
	stub.Ignition.Version = version
	stub.Ignition.Config.Merge = []ignitionResource{link}
	hasProxySettings := bytes.ContainsRune(header.Proxy, ':')
	if hasProxySettings {
		stub.Ignition.Proxy = header.Proxy
	}
	request.recordNeeds(Needs{Reader: readerOfIgnition, Fixed: fingerprint(bytes.Fields(stub.Ignition.Proxy)...)})
	if request.CA != nil {
		stub.Ignition.Security.TLS.CAs = []ignitionResource{{Source: dataURL(unwrapPEM(request.CA))}}
	}
	return marshalASCII(stub)
}

// splitForStub returns the part that the stub merges, with its URL, and the entries that move into the stub.
func splitForStub(request StubRequest) (url string, part []byte, moved ignitionEntries) {
	known := placeholder.Find(request.Payload)
	var all placeholder.Set
	if request.hasValueFor(request.Payload) {
		all = placeholder.FindAny(request.Payload)
	}
	switch {
	case hasPart2(known, all):
		url = request.PartURL(2)
		part, moved = splitIgnition(request.Payload, all)
	case len(known) > 0:
		url = request.PartURL(1)
		part, moved = splitIgnition(request.Payload, known)
	default:
		return request.URL, request.Payload, moved
	}
	if len(request.Values) == 0 {
		return url, part, moved
	}
	filler := newIgnitionFiller(request.Values)
	for i, file := range moved.Storage.Files {
		moved.Storage.Files[i] = filler.fill("", file)
	}
	filler.fillUnits(moved.Systemd.Units)
	return url, part, moved
}

// ignitionFiller puts values into JSON, in a way that hides any placeholder in them.
type ignitionFiller struct{ inText, inURL *strings.Replacer }

func newIgnitionFiller(values []placeholder.Value) ignitionFiller {
	var inText, inURL []string
	for _, value := range values {
		quoted, _ := json.Marshal(value.Text) // A string has no way to fail. This escapes <.
		text := strings.ReplaceAll(string(quoted[1:len(quoted)-1]), "%", `\u0025`)
		encoded := escapeBytes(value.Text, "%%%02x")
		inText = append(inText, value.Plain(), text, value.Encoded(), encoded)
		inURL = append(inURL, value.Plain(), encoded, value.Encoded(), encoded)
	}
	return ignitionFiller{inText: strings.NewReplacer(inText...), inURL: strings.NewReplacer(inURL...)}
}

// fill takes a JSON value and its key.
func (f ignitionFiller) fill(key string, value []byte) []byte {
	switch {
	case len(value) == 0:
		return value
	case value[0] != '"':
		return editJSON(value, f.fill)
	case key == "source":
		return []byte(f.inURL.Replace(string(value)))
	default:
		return []byte(f.inText.Replace(string(value)))
	}
}

func (f ignitionFiller) fillUnits(units []ignitionUnit) {
	for i := range units {
		units[i].Contents = f.fill("contents", units[i].Contents)
		f.fillUnits(units[i].Dropins)
	}
}

// ignitionQuery makes the fetch count as the report of a start. Any request of its own could fail or delay the boot.
func ignitionQuery(request StubRequest) string {
	if request.Reports == NoReports {
		return ""
	}
	query := "?" + ReporterParameter + "=" + FetchReporter
	for _, value := range request.Values {
		if value.Key == placeholder.MachineNameKey {
			query += "&machine=" + escapeBytes(string(head([]byte(value.Text), bootlink.MaxMachineLength)), "%%%02x")
		}
	}
	return query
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
	return visible.ASCIIJSON(bytes.TrimSpace(text.text)), nil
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
