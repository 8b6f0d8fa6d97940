package boot_test

import (
	"encoding/base64"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/bootstore/bootstore/test/fleet"
	"github.com/bootstore/bootstore/test/rig"
)

// Each script prints itself, so that its output shows the bytes that ran.
const (
	plainScript  = "#!/bin/bash -e\ncat \"$0\" # hunter2\nexit 3\n"
	filledScript = "#!/bin/sh\ncat \"$0\" # hunter2 <<BOOTSTRAP_TOKEN>> <<MACHINE_NAME>> <<MACHINE_NAME>>\n"
	cloudConfig  = "#cloud-config\nhostname: grüße-hunter2\n"
)

func archive(scripts ...string) string {
	text := "#cloud-config-archive\n# a comment\n- {type: text/cloud-config, content: 'a: yes', launch-index: 1}\n"
	for _, script := range scripts {
		text += "- filename: first\n  content: |\n    " + strings.ReplaceAll(strings.TrimSpace(script), "\n", "\n    ") + "\n"
	}
	return text
}

func multipart(parts ...string) string {
	return "Content-Type: multipart/mixed;\n boundary=\"==B==\"\nMIME-Version: 1.0\n\n--==B==\n" + strings.Join(parts, "\n--==B==\n") + "\n--==B==--\n"
}

const scriptPart = "Content-Type: text/x-shellscript\n\n"

func base64Part(script string) string {
	return "Content-Type: text/x-shellscript-per-boot\nContent-Transfer-Encoding: base64\nContent-Disposition: attachment; filename=b\n\n" + base64.StdEncoding.EncodeToString([]byte(script))
}

func ignitionConfig(version, rest string) string {
	return `{"ignition":{"version":"` + version + `"},"passwd":{"users":[{"name":"hunter2"}]}` + rest + `}`
}

const (
	tokenFile = `,"storage":{"files":[{"path":"/a","contents":{"source":"data:,a"}},` +
		`{"path":"/t","mode":384,"overwrite":true,"contents":{"source":"data:,t%3D%3C%3CBOOTSTRAP_TOKEN%3E%3E%0A"}}]}`
	nameUnit = `,"systemd":{"units":[{"name":"a.service","enabled":true,"contents":"[Service]\nExecStart=/bin/a \"50%% ü\" <<MACHINE_NAME>>\n[Install]\nWantedBy=b.target",` +
		`"dropins":[{"name":"1.conf","contents":"#hunter2"},{"name":"2.conf","contents":"# <<MACHINE_NAME>> \u003c\u003cMACHINE_NAME>>"}]}]}`
)

var payloads = []struct {
	name, text string
	// onlyInclude says that there is no stub under a private CA.
	onlyInclude bool
}{
	{"a script", plainScript, false},
	{"a script with placeholders", filledScript, false},
	{"a script with an encoded placeholder", "#!/bin/sh\ncat \"$0\" # %3C%3CMACHINE_NAME%3E%3E <<BOOTSTRAP_TOKEN>> %3C%3CBOOTSTRAP_TOKEN%3E%3E", false},
	{"a script for another interpreter", "#!/usr/bin/env -S cat -n\nü <<BOOTSTRAP_TOKEN>>", false},
	{"a cloud-config", cloudConfig, true},
	{"a jinja template", "## template: jinja\n#cloud-config\n{% if v1.region %}a: hunter2{% endif %}\n", true},
	{"a boothook", "#cloud-boothook\n#!/bin/sh\necho hunter2\n", true},
	{"an archive", archive(plainScript), false},
	{"an archive with placeholders", archive(filledScript, plainScript) + "- \"#!/bin/sh\\necho 'ü \\x3c<MACHINE_NAME>>'\"\n- 'name: <<MACHINE_NAME>>'\n", false},
	{"MIME", multipart("Content-Type: text/cloud-config\n\na: b", scriptPart+plainScript), false},
	{"MIME with placeholders", multipart(scriptPart+filledScript, base64Part(filledScript+"# ü\n"), "\n#cloud-config\nname: <<MACHINE_NAME>>"), false},
	{"MIME with CRLF", strings.ReplaceAll(multipart(scriptPart+filledScript), "\n", "\r\n"), false},
	{"nested MIME", multipart("Content-Type: multipart/mixed; boundary=in\n\n--in\n" + scriptPart + filledScript + "\n--in--"), false},
	{"MIME without empty lines, with a part for a hypervisor", "Content-Type: multipart/mixed; boundary=\"==B==\"\nMIME-Version: 1.0\n--==B==\nContent-Type: text/x-vsmp; section=vsmp\nmem_topology=2\n--==B==\nContent-Type: text/x-shellscript\n" + plainScript + "--==B==", false},
	{"gzip of a script", gzipped(strings.ReplaceAll(filledScript, "\n", "\r\n")), false},
	{"gzip of a cloud-config", gzipped(cloudConfig), true},
	{"gzip of a jinja template", gzipped("## template: jinja\n#!/bin/sh\necho {{ hunter2 }}"), true},
	{"gzip of an archive", gzipped(archive(filledScript)), false},
	{"gzip of MIME", gzipped(multipart(scriptPart + plainScript)), false},
	{"Ignition 3.0", ignitionConfig("3.0.0", ""), false},
	{"Ignition 3.0 with placeholders", ignitionConfig("3.0.0", tokenFile), false},
	{"Ignition 3.3", ignitionConfig("3.3.0", ""), false},
	{"Ignition 3.3 with placeholders", ignitionConfig("3.3.0", tokenFile+nameUnit), false},
	{"Ignition from a fleet", string(fleet.New(fleet.Ignition, 1, 1)[0].Data), false},
}

func TestAStubBootsLikeItsPayload(t *testing.T) {
	t.Parallel()
	certificate := rig.NewCertificate(t)
	plain, public, private := rig.StartServer(t), rig.StartTLSServer(t, certificate), rig.StartTLSServer(t, certificate, "--boot-ca", certificate.CA)
	for _, payload := range payloads {
		t.Run(payload.name, func(t *testing.T) {
			t.Parallel()
			boot := func(m machine, userData string) any {
				if strings.HasPrefix(payload.name, "Ignition") {
					return m.bootIgnition(t, userData)
				}
				return m.bootCloudInit(t, userData)
			}
			inline, stub := boot(machine{}, payload.text), stubOf(t, plain, payload.text)
			assert.NotContains(t, stub, "hunter2")
			assert.Equal(t, inline, boot(machine{}, stub), "plain HTTP:\n%s", stub)
			assert.Equal(t, inline, boot(trusting(certificate.CA), stubOf(t, public, payload.text)), "a CA that the image has")
			if payload.onlyInclude {
				reply := stubReply(private, payload.text)
				assert.Equal(t, http.StatusUnprocessableEntity, reply.Code)
				assert.Contains(t, reply.Body, "private CA")
			} else {
				assert.Equal(t, inline, boot(machine{}, stubOf(t, private, payload.text)), "a private CA")
			}
		})
	}
}

func TestAStubIsAboutAKilobyte(t *testing.T) {
	t.Parallel()
	certificate := rig.NewCertificate(t)
	const url = "https://boot.bootstore.ingress.seed-eu-1.landscape.example.com:7442"
	plain, private := rig.StartServer(t, "--boot-url", url), rig.StartServer(t, "--boot-url", url, "--boot-ca", certificate.CA)
	all := map[string][]byte{"5 MB": fleet.Script("big", 5_000_000, 1)}
	for _, shape := range fleet.Shapes {
		all[string(shape)] = fleet.New(shape, 1, 1)[0].Data
	}
	longest := strings.Repeat("a", 63)
	for name, payload := range all {
		size := func(s *rig.Server) int {
			s.Put(longest, longest, payload)
			return len(s.CLI("stub", "-c", longest, longest, "--cloud", "aws").Output(t))
		}
		without, with, ca := size(plain), size(private), len(rig.ReadFile(t, certificate.CA))
		t.Logf("%s: %d bytes, and %d with a CA of %d", name, without, with, ca)
		assert.LessOrEqual(t, without, 1280, name)
		assert.LessOrEqual(t, with-without, ca+128, name)
	}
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

func TestARebootNeedsNoLink(t *testing.T) {
	t.Parallel()
	s, state := rig.StartServer(t), t.TempDir()
	stub := stubOf(t, s, gzipped(cloudConfig))
	var first, second []part
	machine{}.cloudInit(t, &first, stub, "parts", state)
	s.Kill()
	machine{}.cloudInit(t, &second, stub, "parts", state)
	assert.Equal(t, first, second)
}
