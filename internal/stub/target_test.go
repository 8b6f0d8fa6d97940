package stub_test

import (
	"bytes"
	"encoding/base64"
	"io"
	"mime"
	"mime/multipart"
	"net/mail"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/bootstore/bootstore/internal/errdefs"
	"github.com/bootstore/bootstore/internal/stub"
	"github.com/bootstore/bootstore/internal/userdata"
)

const nodeadmPart = "--b\nContent-Type: application/node.eks.aws\n\n"

func TestAnUnknownTargetIsRefused(t *testing.T) {
	require.NoError(t, stub.Target{Cloud: "AWS", Client: userdata.Talos}.Validate())
	require.ErrorIs(t, stub.Target{Cloud: "moon"}.Validate(), errdefs.Invalid)
	require.ErrorIs(t, stub.Target{Client: "kickstart"}.Validate(), errdefs.Invalid)
}

func TestACloudsLimitCountsTheFilledInValues(t *testing.T) {
	aws := stub.Target{Cloud: "aws"}
	start := multipartStart + scriptPart + nodeadmPart
	shortest, err := stub.Make([]byte(start+"x"), source)
	require.NoError(t, err)
	filling := strings.Repeat("x", 16_384-len(shortest)+1)
	_, err = stub.MakeFor(aws, []byte(start+filling), source)
	require.NoError(t, err)
	_, err = stub.MakeFor(aws, []byte(start+filling[16:]+"<<MACHINE_NAME>>"), source)
	require.ErrorContains(t, err, "aws allows 16384")
}

// On GCP, Gardener gives userData to cloud-init if it starts with #cloud-config, and to a shell otherwise.
func TestAStubGoesWhereItsPayloadWouldOnGCP(t *testing.T) {
	for payload, start := range map[string]string{
		"#cloud-config\na: <<MACHINE_NAME>>":                "#cloud-config-archive\n",
		archiveStart:                                        "#cloud-config-archive\n",
		"#!/bin/bash\n":                                     "#!/bin/sh\n",
		multipartStart + scriptPart:                         multipartStart + scriptPart,
		multipartStart + nodeadmPart + scriptPart:           multipartStart + nodeadmPart + "\n" + scriptPart,
		"#ps1_x86\r\nGet-Date":                              "#ps1_x86\r\n",
		"<persist>true</persist><powershell>a</powershell>": "<persist>true</persist><powershell>\n",
	} {
		text, err := stub.Make([]byte(payload), source)
		require.NoError(t, err, payload)
		assert.Equal(t, strings.Fields(start), strings.Fields(string(text))[:len(strings.Fields(start))], payload)
	}
}

// nodeadm and Karpenter read userData with Go's own packages.
func TestAMIMEStubHasOnlyTheOtherReadersPartsInline(t *testing.T) {
	large := "--b\n\n#cloud-config\n" + strings.Repeat("# hunter2\n", 5000)
	nested := "--b\nContent-Type: multipart/mixed; boundary=c\n\n--c\n\n#cloud-config\n# hunter2\n--c\n" + otherType + "\nnested\n"
	text, err := stub.Make([]byte(multipartStart+large+nodeadmPart+"kind: NodeConfig\n"+nested+"--b--\n"), source)
	require.NoError(t, err)
	assert.NotContains(t, string(text), "hunter2")

	message, err := mail.ReadMessage(bytes.NewReader(text))
	require.NoError(t, err)
	_, params, err := mime.ParseMediaType(message.Header.Get("Content-Type"))
	require.NoError(t, err)
	reader := multipart.NewReader(message.Body, params["boundary"])
	for _, want := range []struct{ mediaType, content string }{
		{mediaType: "text/part-handler", content: "\ndef list_types"},
		{mediaType: "application/node.eks.aws", content: "^kind: NodeConfig$"},
		{mediaType: "multipart/mixed; boundary=c", content: "^--c\n" + otherType + "\nnested\n--c--\n$"},
	} {
		part, err := reader.NextPart()
		require.NoError(t, err)
		content, err := io.ReadAll(part)
		require.NoError(t, err)
		assert.Equal(t, want.mediaType, part.Header.Get("Content-Type"))
		assert.Regexp(t, want.content, string(content))
	}
	_, err = reader.NextPart()
	require.Equal(t, io.EOF, err)
}

func TestAPayloadForWindowsGetsNoCloudInitStub(t *testing.T) {
	inBase64 := "--b\nContent-Transfer-Encoding: base64\n\n" + base64.StdEncoding.EncodeToString([]byte("#ps1\nGet-Date"))
	for _, payload := range []string{
		"#cloud-config\nwrite_files:\n- content: a\n  path: D:\\a.txt",
		"#cloud-config\nwrite_files: [{path: \"c:/k/a\"}]",
		"#cloud-config\nwrite_files:\n  - \"path\": '%ProgramData%\\a'",
		"#cloud-config\nruncmd:\n- powershell C:/k/join.ps1",
		"#cloud-config\nruncmd:\n  - ['PowerShell.exe', Get-Date]",
		"#cloud-config\nruncmd: [\"cmd /c dir\"]",
		"#cloud-config\nruncmd:\n- mkdir C:\\k",
		"#cloud-config\nusers:\n- name: a\n  groups: Administrators",
		"#cloud-config\r\nset_timezone: UTC\r\n",
		"## template: jinja\n#cloud-config\n{% if a %}\nruncmd:\n- C:\\k\\a\n{% endif %}",
		multipartStart + "--b\nContent-Type: text/cloud-config\n\nset_hostname: a",
		multipartStart + scriptPart + inBase64,
		multipartStart + "--b\nContent-Type: text/x-shellscript\nContent-Disposition: attachment; filename=\"a.ps1\"\n\nGet-Date",
	} {
		_, err := stub.Make([]byte(payload), source)
		require.ErrorIs(t, err, errdefs.NoStub, payload)
		require.ErrorContains(t, err, "Cloudbase-Init", payload)
		_, err = stub.MakeFor(stub.Target{Client: userdata.CloudInit}, []byte(payload), source)
		require.NoError(t, err, payload)
	}
}

func TestAPayloadForLinuxMayMentionWindows(t *testing.T) {
	for _, body := range []string{
		"packages:\n- powershell",
		"runcmd:\n- curl -o /srv/tftp/a.exe https://a.example/a.exe",
		"runcmd:\n- scp a:/b /c",
		"write_files:\n- path: /srv/a.ps1\n  content: |\n    C:\\a.exe",
	} {
		_, err := stub.Make([]byte("#cloud-config\n"+body), source)
		require.NoError(t, err, body)
	}
}

func TestTheClientDecidesWhereThePayloadDoesNot(t *testing.T) {
	const talosConfig = "version: v1alpha1\nmachine:\n  type: worker\n"
	const include = "#include\nhttp://127.0.0.1:1/LINK\n"
	talos := stub.Target{Client: userdata.Talos}
	cloudbaseInit := stub.Target{Client: userdata.CloudbaseInit}
	for _, test := range []struct {
		target                 stub.Target
		payload, start, reason string
	}{
		{target: cloudbaseInit, payload: "#cloud-config\nhostname: a", reason: "cloudbase-init cannot fetch"},
		{target: cloudbaseInit, payload: multipartStart + scriptPart, reason: "cloudbase-init cannot fetch"},
		{target: cloudbaseInit, payload: "#ps1_sysnative\nGet-Date", start: "#ps1_sysnative\n"},
		{target: stub.Target{Client: userdata.CloudInit}, payload: "#ps1\nGet-Date", reason: "cloud-init cannot fetch"},
		{target: talos, payload: talosConfig, start: include},
		{target: talos, payload: "apiVersion: v1alpha1\nkind: SideroLinkConfig\n", start: include},
		{target: stub.Target{Cloud: "NoCloud"}, payload: talosConfig, start: include},
		{payload: talosConfig, reason: "give talos as the client"},
		{target: stub.Target{Client: userdata.Talos, Cloud: "aws"}, payload: talosConfig, reason: "only on NoCloud"},
		{target: talos, payload: talosConfig + "  token: <<BOOTSTRAP_TOKEN>>", reason: "placeholders"},
		{target: talos, payload: "#cloud-config\n", reason: "talos cannot fetch"},
	} {
		text, err := stub.MakeFor(test.target, []byte(test.payload), source)
		if test.reason != "" {
			require.ErrorIs(t, err, errdefs.NoStub, test.payload)
			require.ErrorContains(t, err, test.reason, test.payload)
			continue
		}
		require.NoError(t, err, test.payload)
		assert.True(t, strings.HasPrefix(string(text), test.start), string(text))
	}
	_, err := stub.MakeFor(talos, []byte(talosConfig), sourceWithCA)
	require.ErrorContains(t, err, "private CA")
}
