// Package api_test drives the built server from outside, through gRPC, REST, boot links and the CLI.
package api_test

import "strings"

const (
	script = "#!/bin/sh\necho hunter2\n"
	demo   = "/v1/clusters/demo"
)

var noDigest = "sha256:" + strings.Repeat("0", 64)
