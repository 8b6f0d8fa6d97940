package userdata

import "bytes"

// PowerShell is a script for Windows: under a #ps1 header for Cloudbase-Init, or in <powershell> tags for EC2Launch.
const PowerShell Format = "powershell"

var powerShellFormat = &definition{
	name:     PowerShell,
	prefixes: []string{"#ps1"},
	detect:   hasPowerShellTag,
	verbatim: true,
	stub:     powerShellStub,
}

const (
	powerShellOpenTag  = "<powershell>"
	powerShellCloseTag = "</powershell>"
)

// hasPowerShellTag lets the other tags of EC2Launch come first.
func hasPowerShellTag(data []byte) bool {
	text := bytes.TrimLeft(data, whiteSpace)
	firstTags := []string{powerShellOpenTag, "<powershellarguments>", "<persist>", "<detach>", "<runaslocalsystem>", "<script>"}
	return startsWithAny(text, firstTags) && bytes.Contains(text, []byte(powerShellOpenTag))
}
