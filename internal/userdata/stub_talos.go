package userdata

import (
	"bytes"
	"errors"
)

// talosCloud is the only platform on which Talos can include its machine config.
const talosCloud = "nocloud"

// talosStub is the stub of content of an unknown format, since a machine config of Talos has no header.
// The caller has to name Talos or its platform: on any other platform, the stub would keep it from booting.
func talosStub(request StubRequest) ([]byte, error) {
	isForTalos := request.Client == Talos || looksLikeTalos(request.Payload)
	switch {
	case !isForTalos:
		return nil, errors.New("no way is known to make its client fetch")
	case request.Client != Talos && request.Cloud == "":
		return nil, errors.New("only on NoCloud can Talos include it; if it runs there, give talos as the client")
	case request.Cloud != "" && request.Cloud != talosCloud:
		return nil, errors.New("only on NoCloud can Talos include it")
	case request.hasAnythingToFill():
		return nil, errors.New("placeholders cannot be filled in by Talos")
	case request.CA != nil:
		return nil, errors.New("a private CA cannot be given to Talos before its config")
	}
	request.recordNeeds(Needs{Reader: readerOfTalos})
	return []byte("#include\n" + request.URL + "\n"), nil
}

func looksLikeTalos(text []byte) bool {
	var hasVersion, hasMachine bool
	for line := range bytes.Lines(text) {
		hasVersion = hasVersion || bytes.HasPrefix(line, []byte("version: v1alpha1"))
		hasMachine = hasMachine || bytes.HasPrefix(line, []byte("machine:"))
	}
	return hasVersion && hasMachine
}
