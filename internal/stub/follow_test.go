package stub_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/bootstore/bootstore/internal/digest"
	"github.com/bootstore/bootstore/internal/errdefs"
	"github.com/bootstore/bootstore/internal/placeholder"
	"github.com/bootstore/bootstore/internal/stub"
	"github.com/bootstore/bootstore/internal/userdata"
)

var following = stub.Source{URL: source.URL, Follow: true}

func TestAFollowingStubRefusesOnlyWhatItCouldNotBoot(t *testing.T) {
	const (
		script  = "#!/bin/sh\n"
		guarded = script + "[ -f /done ] && exit 0\n"
		config  = "#cloud-config\n"
		mixed   = multipartStart + scriptPart + "--b\n" + otherType + "\n"
	)
	for _, test := range []struct{ first, later, refusal string }{
		{first: script, later: "#!/usr/bin/env python3\n<<OTHER>>"},
		{first: script, later: guarded},
		{first: guarded, later: guarded + "more"},
		{first: guarded, later: script, refusal: "marker file"},
		{first: script, later: config, refusal: "the stub is for shell"},
		{first: script, later: "#!sh\n", refusal: "first line"},
		{first: script, later: script + "<<MACHINE_NAME>>", refusal: "cannot fill in <<MACHINE_NAME>>"},
		{first: script + "<<MACHINE_NAME>>", later: script},
		{first: config, later: script},
		{first: config, later: multipartStart + scriptPart},
		{first: config, later: mixed + "a", refusal: "other readers"},
		{first: mixed + "a", later: multipartStart + scriptPart + scriptPart + "--b\n" + otherType + "\na"},
		{first: mixed + "a", later: mixed + "b", refusal: "other readers"},
		{first: config, later: ignitionStart + "}}", refusal: "the stub is for cloud-init"},
		{first: "<powershell>a</powershell>", later: "<powershell>b</powershell>"},
		{first: "<powershell>a</powershell>", later: "#ps1\na", refusal: "another header"},
		{first: ignitionStart + "}}", later: `{"ignition":{"version":"3.0.0"}}`},
		{first: ignitionStart + `,"proxy":{"noProxy":["a"]}}}`, later: ignitionStart + "}}", refusal: "proxy"},
		{first: "#!ipxe\n", later: "#!ipxe\nchain relative\n", refusal: "relative"},
	} {
		kind, err := stub.FollowerKind(stub.Target{}, []byte(test.first), following)
		require.NoError(t, err, test)
		require.NoError(t, stub.CheckFollower(kind, []byte(test.first)), test)
		err = stub.CheckFollower(kind, []byte(test.later))
		if test.refusal == "" {
			require.NoError(t, err, test)
		} else {
			require.ErrorContains(t, err, test.refusal, test)
		}
	}
}

func TestTheStoredKindOfAFollowingStubHoldsNoValue(t *testing.T) {
	target := stub.Target{Values: []placeholder.Value{{Key: "BOOTSTRAP_TOKEN", Text: "hunter2"}, {Key: "A", Text: "b"}}}
	kind, err := stub.FollowerKind(target, []byte("#!/bin/sh\n"), following)
	require.NoError(t, err)
	assert.JSONEq(t, `{"reader": "shell", "placeholders": ["<<BOOTSTRAP_TOKEN>>"]}`, kind)
}

func TestAFollowingStubNeedsHTTPSOffLoopback(t *testing.T) {
	for url, isAllowed := range map[string]bool{
		"https://boot.example": true, "http://[::1]:1": true, "http://localhost": true,
		"http://boot.example": false, "http://127.0.0.1.example": false,
	} {
		_, err := stub.Make([]byte("#!/bin/sh\n"), stub.Source{URL: url + "/LINK", Follow: true})
		assert.Equal(t, isAllowed, err == nil, url)
	}
}

func TestABadValueIsRefusedWithoutBeingQuoted(t *testing.T) {
	for _, assignments := range [][]string{{"hunter2"}, {"a b=hunter2"}, {"A=hunter2\x00"}, {"A=hunter2", "A=hunter2"}} {
		_, err := placeholder.ParseValues(assignments)
		require.ErrorIs(t, err, errdefs.Invalid)
		assert.NotContains(t, err.Error(), "hunter2")
	}
	target := stub.Target{Values: []placeholder.Value{{Key: "KEY", Text: "hunter2"}}}
	_, err := stub.MakeFor(target, []byte("#!/bin/sh\n<<OTHER>>"), source)
	require.ErrorContains(t, err, "the payload has no <<KEY>>")
	_, err = stub.MakeFor(target, []byte("#!/bin/sh\n<<OTHER>>"), following)
	require.NoError(t, err)
}

func TestThePlaceholderOfAValueDrawsNoFinding(t *testing.T) {
	for _, payload := range []string{
		"#!/bin/sh\njoin --token <<TOKEN>> --as <<name>>\n",
		"#!/bin/sh\ncat <<EOF>>file\nit's text\nEOF\n",
		"#cloud-config\nruncmd:\n- join <<TOKEN>>\n",
		ignitionStart + `},"storage":{"files":[{"path":"/a","contents":{"source":"data:,<<TOKEN>>"}}]}}`,
	} {
		findings, err := new(userdata.Checker).Findings([]byte(payload), nil)
		require.NoError(t, err)
		assert.Empty(t, findings, payload)
	}
}

// Stubs that were handed out hold these digests. To change a reporter, add one of another name.
func TestNoReporterEverChanges(t *testing.T) {
	for name, sum := range map[string]string{
		"sh1":  "161123dff776ab5d02d03f12aa8ca6fe",
		"sh1o": "4bdb297b9a57cf15d56ffa3281b40483",
		"py1":  "8bd57377b40206a80ded5556ceae8871",
		"py1o": "760bf2df8eeb8ff7ef521621f47152d0",
		"ps1":  "c814fdc68908cdebc0657c2ff8a79f8e",
		"ps1o": "379a3ca4c77d7b1412a40e727e688937",
	} {
		line, _ := userdata.ReporterLine(name)
		assert.Equal(t, sum, digest.Of([]byte(line)).Hex()[:32], name)
	}
}
