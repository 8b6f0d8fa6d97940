package userdata

import (
	"bytes"
	"encoding/json"
)

// JSONPatch is a JSON patch that cloud-init applies to its configuration.
const JSONPatch Format = "cloud-config-jsonp"

const jsonPatchPrefix = "#cloud-config-jsonp"

var jsonPatchFormat = &definition{
	name:            JSONPatch,
	prefixes:        []string{jsonPatchPrefix},
	cleaners:        []func(*Cleaned){convertLineEnds},
	check:           checkJSONPatch,
	readByCloudInit: true,
	stub:            cloudInitStub,
}

func checkJSONPatch(at place, text []byte) {
	patch := bytes.TrimPrefix(bytes.TrimLeft(text, whiteSpace), []byte(jsonPatchPrefix))
	at = at.from(lineAt(text, len(text)-len(patch)))
	// Decoding into a struct with no fields takes no memory.
	at.refuseBrokenJSON("JSON patch", patch, json.Unmarshal(patch, &struct{}{}))
}
