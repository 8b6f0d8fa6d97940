package userdata

import (
	"bytes"
	"regexp"
)

// These are the media types by which cloud-init hands a part to its handlers.
const (
	plainType       = "text/plain"
	shellType       = "text/x-shellscript"
	cloudConfigType = "text/cloud-config"
	archiveType     = "text/cloud-config-archive"
	jsonPatchType   = "text/cloud-config-jsonp"
	boothookType    = "text/cloud-boothook"
	jinjaType       = "text/jinja2"
	partHandlerType = "text/part-handler"
	includeType     = "text/x-include-url"
	includeOnceType = "text/x-include-once-url"
)

var (
	scriptTypes  = []string{shellType, shellType + "-per-boot", shellType + "-per-instance", shellType + "-per-once"}
	handledTypes = append([]string{
		cloudConfigType, archiveType, jsonPatchType, boothookType, jinjaType, partHandlerType, includeType, includeOnceType,
	}, scriptTypes...)

	typeOfFormat = map[Format]string{
		Shell:       shellType,
		IPXE:        shellType,
		CloudConfig: cloudConfigType,
		Archive:     archiveType,
		JSONPatch:   jsonPatchType,
		Boothook:    boothookType,
		Jinja:       jinjaType,
		PartHandler: partHandlerType,
		Include:     includeType,
	}

	// generalType matches the types that mail tools give to scripts and YAML. No boot client handles them.
	generalType = regexp.MustCompile(`^(text|application)/(x-)?(plain|ya?ml|(ba)?sh|shell-?script|octet-stream)$`)
)

// typeByHeader returns the media type that cloud-init reads from the first line of a text, or "".
func typeByHeader(text []byte) string {
	if !bytes.HasPrefix(bytes.TrimLeft(text, whiteSpace), []byte("#")) {
		return ""
	}
	return typeOfFormat[Detect(text)]
}
