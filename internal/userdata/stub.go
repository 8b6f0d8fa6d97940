package userdata

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/bootstore/bootstore/internal/placeholder"
)

// Client is the program that reads a machine's userData. The empty Client leaves it to the payload to show which.
type Client string

// These are the clients that a payload may fail to show.
const (
	CloudInit     Client = "cloud-init"
	CloudbaseInit Client = "cloudbase-init"
	Talos         Client = "talos"
)

// A proxy can answer 404 too, so a stub that gets one asks for LINK/ended before it gives up. Only if the link will
// never work again does that succeed, with "ended" as its one line. A success passes through any proxy unchanged,
// and every client can read it. Stubs hold these words, so they must never change.
const (
	EndedFile    = "ended"
	EndedContent = "ended\n"
)

// StubRequest is what a format needs to write a stub.
type StubRequest struct {
	Payload []byte
	// Placeholders are those that the stub must fill in on the machine.
	Placeholders placeholder.Set
	// Values are those that the stub itself holds. It fills them in after the Placeholders, all in one pass.
	Values  []placeholder.Value
	Reports Reports
	// Follow says that URL serves whatever is current, and Once that it works for one boot.
	Follow, Once bool
	// URL serves Payload, and PartURL gives the URL that serves a part of it. Neither needs escaping.
	URL     string
	PartURL func(number int) string
	// CA holds the PEM certificates that the machine must be told to trust, if any.
	CA []byte
	// Client and Cloud say where the stub goes, if that is known. Cloud is in lower case.
	Client Client
	Cloud  string

	// link is the boot link itself, even where URL leads to a part.
	link string
	// fromGzip says that Payload is the content of a gzip file.
	fromGzip bool
	// needs, unless nil, is told what a following stub needs of later content.
	needs *Needs
}

// Stub writes the stub for a payload of this format, or says why there can be none.
// Other packages call stub.Make, which adds the rules that hold for every format.
func (f Format) Stub(request StubRequest) ([]byte, error) {
	request.link = request.URL
	for _, format := range formats {
		if format.name == f {
			return format.boundedStub(request)
		}
	}
	return nil, fmt.Errorf("there is no format %q", f)
}

func (d *definition) boundedStub(request StubRequest) ([]byte, error) {
	if d.stubParses {
		defer apiQueue.enter(request.Payload)()
	}
	stub, err := d.stubForClient(request)
	if len(stub) > MaxStubSize {
		return nil, errStubTooLarge
	}
	return stub, err
}

func (d *definition) stubForClient(request StubRequest) ([]byte, error) {
	if !d.hasStubFor(request.Client) {
		return nil, fmt.Errorf("%s cannot fetch %s content", request.Client, d.name)
	}
	return d.stub(request)
}

// hasStubFor reports whether a client can fetch this format. For gzip, it is asked again about the content.
func (d *definition) hasStubFor(client Client) bool {
	switch client {
	case CloudInit:
		return d.readByCloudInit || d.name == Gzip
	case CloudbaseInit:
		return d.name == PowerShell || d.name == Gzip
	case Talos:
		return d.name == Unknown
	default:
		return true
	}
}

var errValueStaysInline = errors.New("a value's placeholder is in a part that has to stay inline")

// hasValueFor reports whether a text has the placeholder of one of the stub's own values.
func (r StubRequest) hasValueFor(text []byte) bool {
	return slices.ContainsFunc(r.Values, func(value placeholder.Value) bool {
		return bytes.Contains(text, []byte(value.Plain())) || bytes.Contains(text, []byte(value.Encoded()))
	})
}

// hasAnythingToFill reports whether the stub has to change the payload on the machine.
func (r StubRequest) hasAnythingToFill() bool { return len(r.Placeholders)+len(r.Values) > 0 }

// partSuffix returns what URL has after the link: nothing, or the path of a part.
func (r StubRequest) partSuffix() string { return r.URL[len(r.link):] }

// escapeBytes writes each byte that is not plainly harmless in a format, such as `\x%02x`.
// That also hides any placeholder in the text from those who replace them in a stub.
func escapeBytes(text, format string) string {
	var escaped []byte
	for _, c := range []byte(text) {
		if isLetterOrDigit[c] || c == '.' || c == '_' || c == '-' {
			escaped = append(escaped, c)
		} else {
			escaped = fmt.Appendf(escaped, format, c)
		}
	}
	return string(escaped)
}

// valueLines returns a line for each placeholder in the payload, from which a stub learns its value. The line has
// the prefix, the placeholder with a space after its first character so that it is not replaced, another space,
// and the placeholder that is replaced. A value thus needs no quotes, and can hold anything but a line end.
func (r StubRequest) valueLines(prefix string) string {
	var lines string
	for _, spelling := range r.Placeholders {
		if r.Follow || bytes.Contains(r.Payload, []byte(spelling)) {
			lines += fmt.Sprintf("%s%s %s %s\n", prefix, spelling[:1], spelling[1:], spelling)
		}
	}
	return lines
}
