// Package stub makes the small userData that fetches a payload through a boot link.
//
// A stub is deterministic and plain ASCII, and leaves a machine with what the payload would have
// given it inline. A payload for which that is impossible gets no stub. This package holds the rules
// for all stubs. The text of each format's stub is in that format's stub_*.go in package userdata.
package stub

import (
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/bootstore/bootstore/internal/errdefs"
	"github.com/bootstore/bootstore/internal/placeholder"
	"github.com/bootstore/bootstore/internal/userdata"
)

// Source is where a machine fetches a payload.
type Source struct {
	// URL is a boot link that serves the payload. Package bootlink ensures that it needs no escaping.
	URL string
	// CA holds the PEM certificates that the machine must be told to trust, if any.
	CA []byte
	// Follow and Once say what kind of link URL is.
	Follow, Once bool
	// Reports says what the machine sends back through it.
	Reports userdata.Reports
}

// PartPath stands between a boot link and the number of a part of the payload: LINK/part/1.
const PartPath = "part/"

func (s Source) partURL(number int) string {
	return s.URL + "/" + PartPath + strconv.Itoa(number)
}

// Make returns the stub of a payload for any cloud, and for the client that the payload shows.
// If there can be none, it returns errdefs.NoStub with the reason.
func Make(payload []byte, source Source) ([]byte, error) { return MakeFor(Target{}, payload, source) }

// MakeFor is Make for a target, which must be valid.
func MakeFor(target Target, payload []byte, source Source) ([]byte, error) {
	format := userdata.Detect(payload)
	if err := checkRequest(target, format, payload, source); err != nil {
		return nil, err
	}
	request := newRequest(target, format, payload, source)
	stub, err := format.Stub(request)
	if err != nil {
		return nil, noStubError(format, err)
	}
	if !userdata.IsASCII(stub) {
		return nil, noStubError(format, errors.New("text that has to stay in the stub is not ASCII"))
	}
	for _, spelling := range placeholder.Find(stub) {
		if !slices.Contains(request.Placeholders, spelling) {
			return nil, noStubError(format, errors.New("the stub would expose a placeholder that the payload hides"))
		}
	}
	if err := target.checkSize(stub); err != nil {
		return nil, err
	}
	return stub, nil
}

// spellingsOf returns the placeholders that a value fills in. Only Ignition has them inside URLs.
func spellingsOf(value placeholder.Value, format userdata.Format) placeholder.Set {
	if format == userdata.Ignition {
		return placeholder.Set{value.Plain(), value.Encoded()}
	}
	return placeholder.Set{value.Plain()}
}

func newRequest(target Target, format userdata.Format, payload []byte, source Source) userdata.StubRequest {
	hasValue := func(spelling string) bool {
		return slices.ContainsFunc(target.Values, func(value placeholder.Value) bool {
			return slices.Contains(spellingsOf(value, format), spelling)
		})
	}
	return userdata.StubRequest{
		Payload:      payload,
		Placeholders: slices.DeleteFunc(placeholder.Find(payload), hasValue),
		Values:       target.Values,
		Reports:      source.Reports,
		Follow:       source.Follow,
		Once:         source.Once,
		URL:          source.URL,
		PartURL:      source.partURL,
		CA:           source.CA,
		Client:       target.Client,
		Cloud:        strings.ToLower(target.Cloud),
	}
}

// checkRequest refuses a value that would have no effect, and a following stub that could not trust what it gets.
func checkRequest(target Target, format userdata.Format, payload []byte, source Source) error {
	if source.Follow {
		return checkFollowURL(source.URL)
	}
	for _, value := range target.Values {
		isUsed := spellingsOf(value, format).Count(payload) > 0
		if !isUsed && value.Key != placeholder.MachineNameKey {
			return errdefs.Invalid.Errorf("the payload has no %s to fill in", value.Plain())
		}
	}
	return nil
}

func noStubError(format userdata.Format, reason error) error {
	return errdefs.NoStub.Errorf("this payload (format %s) can have no stub, so use a full copy: %w", format, reason)
}
