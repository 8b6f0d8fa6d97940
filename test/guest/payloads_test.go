//go:build integration

package guest_test

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"strings"
)

// Each step of these payloads adds a line to /srv/log, so that file shows what ran, how often and in which order.

const script = `#!/bin/sh
echo 'script <<BOOTSTRAP_TOKEN>> on <<MACHINE_NAME>>' >>/srv/log
echo "umask $(umask), user $(id -u), folder $PWD, $# arguments, grüße" >/srv/surroundings
`

const cloudConfig = `#cloud-config
hostname: from-payload
bootcmd:
- echo bootcmd >>/srv/log
write_files:
- {path: /srv/secret, permissions: '0600', content: 'grüße, <<BOOTSTRAP_TOKEN>>'}
- {path: /srv/deferred, defer: true, content: '{{ not a template }}'}
runcmd:
- echo 'runcmd <<BOOTSTRAP_TOKEN>> on <<MACHINE_NAME>>' >>/srv/log
`

const jinja = `## template: jinja
#cloud-config
hostname: from-payload
bootcmd:
- echo bootcmd >>/srv/log
runcmd:
{% for word in ['first', 'second'] %}
- echo '{{ word }} runcmd <<BOOTSTRAP_TOKEN>> on {{ v1.instance_id }}' >>/srv/log
{% endfor %}
`

// appendedConfig adds to the runcmd of an earlier part.
const appendedConfig = `#cloud-config
merge_how: list(append)+dict(no_replace,recurse_list)+str()
runcmd:
- echo appended runcmd >>/srv/log
`

const boothook = `#cloud-boothook
#!/bin/sh
echo "boothook on $INSTANCE_ID" >>/srv/log
`

var archive = "#cloud-config-archive\n" +
	archivePart("text/cloud-config", cloudConfig) +
	archivePart("text/cloud-config", appendedConfig) +
	archivePart("text/cloud-boothook", boothook) +
	archivePart("text/x-shellscript", script)

// The script is encoded, so nothing replaces its placeholders.
var mimeMessage = "Content-Type: multipart/mixed; boundary=\"cut\"\nMIME-Version: 1.0\n\n" +
	mimePart("text/jinja2", jinja) +
	mimePart("text/cloud-config", appendedConfig) +
	mimePart("text/cloud-boothook", boothook) +
	mimePart("text/x-shellscript\nContent-Transfer-Encoding: base64", base64.StdEncoding.EncodeToString([]byte(script))) +
	mimePart("text/x-shellscript", "#!/bin/sh\necho 'last script on <<MACHINE_NAME>>' >>/srv/log\n") +
	mimePart("text/x-shellscript-per-boot", "#!/bin/sh\necho per-boot script >>/srv/log\n") +
	"--cut--\n"

// vendorData has a script of its own, and sets keys that the payloads set too. There the payload must win.
var vendorData = "#cloud-config-archive\n" +
	archivePart("text/cloud-config", "hostname: from-vendor\nruncmd: [echo vendor runcmd >>/srv/log]\n") +
	archivePart("text/x-shellscript", "#!/bin/sh\necho vendor script >>/srv/log\n")

func archivePart(contentType, content string) string {
	indented := strings.ReplaceAll(strings.TrimSuffix(content, "\n"), "\n", "\n    ")
	return "- type: " + contentType + "\n  content: |\n    " + indented + "\n"
}

func mimePart(contentType, content string) string {
	return "--cut\nContent-Type: " + contentType + "\n\n" + content + "\n"
}

func compress(text string) string {
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	_, _ = writer.Write([]byte(text)) // a buffer takes every write
	_ = writer.Close()
	return packed.String()
}

// withValues fills in the placeholders, as Gardener's machine-controller-manager does.
var withValues = strings.NewReplacer("<<BOOTSTRAP_TOKEN>>", "abcdef.0123", "<<MACHINE_NAME>>", "node-1").Replace
