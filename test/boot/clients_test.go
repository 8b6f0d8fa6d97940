//go:build integration

package boot_test

import (
	"encoding/base64"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/bootstore/bootstore/test/fleet"
	"github.com/bootstore/bootstore/test/rig"
)

const (
	// placeholderScript prints itself, as plainScript does.
	placeholderScript = "#!/bin/sh\ncat \"$0\" # hunter2 <<BOOTSTRAP_TOKEN>> <<MACHINE_NAME>> <<MACHINE_NAME>>\n"
	cloudConfig       = "#cloud-config\nhostname: grüße-hunter2\n"
)

func archive(scripts ...string) string {
	text := "#cloud-config-archive\n# a comment\n- {type: text/cloud-config, content: 'a: yes', launch-index: 1}\n"
	for _, script := range scripts {
		indented := strings.ReplaceAll(strings.TrimSpace(script), "\n", "\n    ")
		text += "- filename: first\n  content: |\n    " + indented + "\n"
	}
	return text
}

func multipart(parts ...string) string {
	return "Content-Type: multipart/mixed;\n boundary=\"==B==\"\nMIME-Version: 1.0\n\n--==B==\n" +
		strings.Join(parts, "\n--==B==\n") + "\n--==B==--\n"
}

const (
	scriptHeader = "Content-Type: text/x-shellscript\n\n"
	nodeadmPart  = "Content-Type: application/node.eks.aws\n\nkind: NodeConfig\nname: <<MACHINE_NAME>>"
	// ownHandler notes the parts of the type text/x-own that it gets.
	ownHandler = `#part-handler
def list_types():
    return ["text/x-own"]
def handle_part(cloud, media_type, name, content):
    with open(cloud.get_ipath() + "/handled", "a") as notes:
        print(media_type, name, content, file=notes)
`
)

func base64Part(script string) string {
	return "Content-Type: text/x-shellscript-per-boot\nContent-Transfer-Encoding: base64\n" +
		"Content-Disposition: attachment; filename=b\n\n" + base64.StdEncoding.EncodeToString([]byte(script))
}

func ignitionConfig(version, rest string) string {
	return `{"ignition":{"version":"` + version + `"},"passwd":{"users":[{"name":"hunter2"}]}` + rest + `}`
}

const (
	tokenFile = `,"storage":{"files":[{"path":"/a","contents":{"source":"data:,a"}},` +
		`{"path":"/t","mode":384,"overwrite":true,"contents":{"source":"data:,t%3D%3C%3CBOOTSTRAP_TOKEN%3E%3E%0A"}}]}`
	nameUnit = `,"systemd":{"units":[{"name":"a.service","enabled":true,` +
		`"contents":"[Service]\nExecStart=/bin/a \"50%% ü\" <<MACHINE_NAME>>\n[Install]\nWantedBy=b.target",` +
		`"dropins":[{"name":"1.conf","contents":"#hunter2"},` +
		`{"name":"2.conf","contents":"# <<MACHINE_NAME>> \u003c\u003cMACHINE_NAME>>"}]}]}`
)

var payloads = []struct {
	name, text string
}{
	{name: "a script", text: plainScript},
	{name: "a script with placeholders", text: placeholderScript},
	{
		name: "a script with an encoded placeholder",
		text: "#!/bin/sh\ncat \"$0\" # %3C%3CMACHINE_NAME%3E%3E <<BOOTSTRAP_TOKEN>> %3C%3CBOOTSTRAP_TOKEN%3E%3E",
	},
	{name: "a script for another interpreter", text: "#!/usr/bin/env -S cat -n\nü <<BOOTSTRAP_TOKEN>>"},
	{name: "a cloud-config", text: cloudConfig},
	{
		name: "a jinja template",
		text: "## template: jinja\n#cloud-config\n{% if v1.region %}a: hunter2 <<MACHINE_NAME>>{% endif %}\n",
	},
	{name: "a boothook", text: "#cloud-boothook\n#!/bin/sh\necho hunter2\n"},
	{name: "a cloud-config with placeholders", text: cloudConfig + "a: <<BOOTSTRAP_TOKEN>> %3C%3CMACHINE_NAME%3E%3E\n"},
	{name: "an archive with a part for another launch index", text: archive() + "- {content: 'b: no', launch-index: 2}\n"},
	{name: "an archive", text: archive(plainScript)},
	{
		name: "an archive with placeholders",
		text: archive(placeholderScript, plainScript) +
			"- \"#!/bin/sh\\necho 'ü \\x3c<MACHINE_NAME>>'\"\n- 'name: <<MACHINE_NAME>>'\n",
	},
	{name: "MIME", text: multipart("Content-Type: text/cloud-config\n\na: b", scriptHeader+plainScript)},
	{
		name: "MIME with placeholders",
		text: multipart(scriptHeader+placeholderScript, base64Part(placeholderScript+"# ü\n"),
			"\n#cloud-config\nname: <<MACHINE_NAME>>"),
	},
	{name: "MIME with one script", text: multipart(scriptHeader + placeholderScript)},
	{name: "MIME without parts", text: "MIME-Version: 1.0\nContent-Type: text/cloud-config\n\na: hunter2\n"},
	{name: "MIME for nodeadm and cloud-init", text: multipart(nodeadmPart, "\n#cloud-config\na: hunter2", base64Part(plainScript))},
	{
		name: "MIME with a handler for a part that stays inline",
		text: multipart("Content-Type: text/x-own\n\nearly", "\n"+ownHandler+"# hunter2", "Content-Type: text/x-own\n\nlate"),
	},
	{name: "MIME with CRLF", text: strings.ReplaceAll(multipart(scriptHeader+placeholderScript), "\n", "\r\n")},
	{
		name: "nested MIME",
		text: multipart("Content-Type: multipart/mixed; boundary=in\n\n--in\n" +
			scriptHeader + placeholderScript + "\n--in--"),
	},
	{
		name: "MIME without empty lines, with a part for a hypervisor",
		text: "Content-Type: multipart/mixed; boundary=\"==B==\"\nMIME-Version: 1.0\n" +
			"--==B==\nContent-Type: text/x-vsmp; section=vsmp\nmem_topology=2\n" +
			"--==B==\nContent-Type: text/x-shellscript\n" + plainScript + "--==B==",
	},
	{name: "gzip of a script", text: gzipped(strings.ReplaceAll(placeholderScript, "\n", "\r\n"))},
	{name: "gzip of a cloud-config", text: gzipped(cloudConfig)},
	{
		name: "gzip of a jinja template",
		text: gzipped("## template: jinja\n#!/bin/sh\necho {{ v1.region }} hunter2"),
	},
	{name: "gzip of an archive", text: gzipped(archive(placeholderScript))},
	{name: "gzip of MIME", text: gzipped(multipart(scriptHeader + plainScript))},
	{name: "Ignition 3.0", text: ignitionConfig("3.0.0", "")},
	{name: "Ignition 3.0 with placeholders", text: ignitionConfig("3.0.0", tokenFile)},
	{name: "Ignition 3.3", text: ignitionConfig("3.3.0", "")},
	{name: "Ignition 3.3 with placeholders", text: ignitionConfig("3.3.0", tokenFile+nameUnit)},
	{
		name: "Ignition with a plain placeholder in a file, and a config to merge",
		text: `{ "ignition": {"version": "3.3.0", "config": {"merge": [{"source": "data:,` +
			url.PathEscape(ignitionConfig("3.3.0", "")) + `"}]}},` +
			"\n" + `"Storage" : {"files": [ {"path": "/n", "contents": {"source": "data:,<<MACHINE_NAME>>"}} ] } }`,
	},
	{name: "Ignition from a fleet", text: string(fleet.New(fleet.Ignition, 1, 1)[0].Data)},
}

// Each payload boots under a private CA. Plain HTTP and the image's own CAs have tests for each kind of stub.
func TestAStubBootsLikeItsPayload(t *testing.T) {
	t.Parallel()
	certificate := rig.NewCertificate(t)
	s := rig.StartTLSServer(t, certificate, "--boot-ca", certificate.CA)
	for _, payload := range payloads {
		t.Run(payload.name, func(t *testing.T) {
			t.Parallel()
			stub := stubOf(t, s, payload.text)
			assert.NotContains(t, stub, "hunter2")
			assert.Equal(t, machine{}.boot(t, payload.text), machine{}.boot(t, stub), stub)
		})
	}
}

// boot fills in the placeholders, and gives userData to its client.
func (m machine) boot(t *testing.T, userData string) any {
	if strings.HasPrefix(userData, "{") {
		return m.bootIgnition(t, fillPlaceholders(userData))
	}
	return m.bootCloudInit(t, userData)
}

func TestAStubTrustsTheCAsOfTheImage(t *testing.T) {
	t.Parallel()
	certificate := rig.NewCertificate(t)
	s := rig.StartTLSServer(t, certificate)
	for _, payload := range []string{plainScript, cloudConfig, ignitionConfig("3.3.0", "")} {
		assert.Equal(t, machine{}.boot(t, payload), trusting(certificate.CA).boot(t, stubOf(t, s, payload)))
	}
}

func TestAPlaceholderThatNobodyReplacedStaysInAnIgnitionConfig(t *testing.T) {
	t.Parallel()
	payload := ignitionConfig("3.3.0", tokenFile+nameUnit)
	stub := stubOf(t, rig.StartServer(t), payload)
	assert.Equal(t, machine{}.bootIgnition(t, payload), machine{}.bootIgnition(t, stub))
}

func TestALinkIsANoCloudSeed(t *testing.T) {
	t.Parallel()
	s := rig.StartServer(t)
	var first, second struct{ Instance, User, Vendor string }
	machine{}.cloudInit(t, &first, "", "seed", s.Put("demo", "a", []byte(cloudConfig)).GetBootUrl()+"/")
	assert.Equal(t, cloudConfig, first.User)
	assert.Empty(t, first.Vendor)
	machine{}.cloudInit(t, &second, "", "seed", s.Put("demo", "a", []byte(plainScript)).GetBootUrl()+"/")
	require.NotEmpty(t, first.Instance)
	assert.Equal(t, first.Instance, second.Instance)
}
