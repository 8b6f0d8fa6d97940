package userdata

import (
	"bytes"
	"errors"
	"regexp"
)

var coreOSKey = regexp.MustCompile(`(?m)^"?coreos"?:`)

func cloudConfigStub(request StubRequest) ([]byte, error) {
	stub, err := includeStub(request)
	if err != nil {
		return nil, err
	}
	// The plain search spares most payloads the slower pattern.
	if bytes.Contains(request.Payload, []byte("coreos")) && coreOSKey.Match(request.Payload) {
		return nil, errors.New("it is for coreos-cloudinit, which has no include")
	}
	return stub, nil
}
