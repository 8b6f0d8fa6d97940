package stub_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/bootstore/bootstore/internal/errdefs"
	"github.com/bootstore/bootstore/internal/stub"
)

var source = stub.Source{URL: "http://127.0.0.1:1/LINK"}

// ignitionStart is a config up to the end of its version.
const ignitionStart = `{"ignition":{"version":"3.3.0"`

func TestAPayloadGetsNoStubThatWouldBootDifferently(t *testing.T) {
	for _, test := range []struct{ payload, reason string }{
		{payload: "[settings]\na = 1", reason: "no way is known"},
		{payload: multipartStart + scriptPart + "--b\nContent-Type: a/b\n\nü", reason: "not ASCII"},
		{payload: multipartStart + "--b\n\n#cloud-config\ncoreos:\n", reason: "coreos-cloudinit"},
		{payload: "#ps1_other\nGet-Date", reason: "neither a #ps1 header"},
		{payload: "<powershell>a</powershell><powershell>b</powershell>", reason: "one pair"},
		{payload: "<powershell>'ü'</powershell>", reason: "how they decode"},
		{payload: "<powershell>a</powershell><powershellArguments>-NoLogo -Mta</powershellArguments>", reason: "would apply"},
		{payload: "#!/bin/sh\r\ntrue", reason: "first line"},
		{payload: "\n#!/bin/sh\n", reason: "first line"},
		{payload: "#!sh\n", reason: "first line"},
		{payload: "#cloud-config\ncoreos:\n  units: []", reason: "coreos-cloudinit"},
		{payload: "MIME-Version: 1.0\nContent-Type: application/node.eks.aws\n\na: b", reason: "another reader"},
		{payload: "\x1f\x8b\x08broken", reason: "gzip is broken"},
		{payload: `{"ignition":{"version":"2.3.0"}}`, reason: "3.0.0 and later"},
		{payload: ignitionStart + `},"passwd":{"users":[{"name":"<<MACHINE_NAME>>"}]}}`, reason: "outside its files"},
		{
			payload: ignitionStart + `,"config":{"replace":{"source":"data:,%3C%3CMACHINE_NAME%3E%3E"}}}}`,
			reason:  "is replaced by",
		},
		{payload: "#!ipxe\nkernel http://h/k name=<<MACHINE_NAME>>", reason: "cannot fill in placeholders"},
		{payload: "#!ipxe\ndhcp && initrd --name a images/a", reason: "relative URL"},
	} {
		_, err := stub.Make([]byte(test.payload), source)
		require.ErrorIs(t, err, errdefs.NoStub, "%q", test.payload)
		require.ErrorContains(t, err, test.reason, "%q", test.payload)
	}
}

func FuzzMake(f *testing.F) {
	for _, payload := range []string{
		"#!/bin/sh -e\n<<MACHINE_NAME>>",
		"#cloud-config-archive\n- content: \"#!/bin/sh\\n<<MACHINE_NAME>>\"",
		"#!ipxe\nchain a",
		"<powershell><<MACHINE_NAME>></powershell>",
		"MIME-Version: 1\nContent-Type: multipart/x; boundary=b\n\n--b\n\n#!/bin/sh\n<<MACHINE_NAME>>\n--b--",
		ignitionStart + `},"systemd":{"units":[{"name":"a","contents":"<<MACHINE_NAME>>"}]}}`,
	} {
		f.Add([]byte(payload))
	}
	f.Fuzz(func(t *testing.T, payload []byte) {
		text, err := stub.Make(payload, source)
		if err != nil {
			require.ErrorIs(t, err, errdefs.NoStub)
			return
		}
		require.Contains(t, string(text), source.URL)
	})
}
