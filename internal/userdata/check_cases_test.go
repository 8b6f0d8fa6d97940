package userdata_test

import (
	"encoding/base64"
	"strings"
)

// checkCase is a payload with its verdict. The real clients judge the same cases in check_clients_test.go.
// Values that no message may show are spelled "hunter2".
type checkCase struct {
	payload string
	// refusal or warning is a piece of the one message that the payload must get. With neither, it must get none.
	refusal, warning string
	// forAnotherReader says that cloud-init objects to the payload, which is not meant for it.
	forAnotherReader bool
}

const (
	mimeStart    = "MIME-Version: 1.0\nContent-Type: multipart/mixed; boundary=b\n\n"
	archiveStart = "#cloud-config-archive\n"
	configStart  = "#cloud-config\n"
	jinjaStart   = "## template: jinja\n"
	bashStart    = "#!/bin/bash\n"
	goodScript   = "#!/bin/sh\necho hunter2\n"
	brokenConfig = configStart + "hostname: a\nfqdn: b: hunter2\n"
)

func messageOf(parts ...string) string {
	return mimeStart + "--b\n" + strings.Join(parts, "\n--b\n") + "\n--b--\n"
}

func partOf(mediaType, content string) string { return "Content-Type: " + mediaType + "\n\n" + content }

func base64PartOf(mediaType, content string) string {
	return "Content-Transfer-Encoding: base64\n" + partOf(mediaType, base64.StdEncoding.EncodeToString([]byte(content)))
}

var cloudInitCases = map[string]checkCase{
	// Headers
	"a space in the header":    {payload: "# cloud-config\nruncmd: [a]", refusal: "exactly `#cloud-config`"},
	"a typo in the header":     {payload: "#cloud-cofnig\nfoo: 1", refusal: "exactly `#cloud-config`"},
	"an underscore":            {payload: "#cloud_config\r\nfoo: 1", refusal: "exactly `#cloud-config`"},
	"a header without #":       {payload: "cloud-config\nfoo: 1", refusal: "exactly `#cloud-config`"},
	"a mistyped jinja header":  {payload: "# template: jinja\n" + configStart, refusal: "`## template: jinja`"},
	"a mistyped shebang":       {payload: "# !/bin/bash\necho hunter2", refusal: "exactly `#!`"},
	"a swapped shebang":        {payload: "!#/usr/bin/env bash\n", refusal: "exactly `#!`"},
	"a comment above a script": {payload: "# Copyright\n" + goodScript, refusal: "a comment stands above"},
	"no header":                {payload: "# note\n---\npackages: [a]\npassword: hunter2", refusal: "`#cloud-config` the first"},
	"a script with no shebang": {
		payload: "set -e\napt-get update\n",
		warning: "line 1: this looks like a shell script",
	},
	"Butane":                   {payload: "# note\nversion: 1.1.0\nvariant: \"flatcar\"\n", refusal: "compile it with Butane"},
	"Butane without a variant": {payload: "passwd: {}\nstorage: {}\n", refusal: "compile it with Butane"},
	"Talos":                    {payload: "version: v1alpha1\nmachine: {}\ncluster: {}\n", forAnotherReader: true},
	"a kubeconfig":             {payload: "kind: Config\nusers: []\n", forAnotherReader: true},
	"Bottlerocket":             {payload: "# settings\n[settings.kubernetes]\na = 1\n", forAnotherReader: true},
	"text that mentions a key": {payload: "Dear all,\nusers: many\n", forAnotherReader: true},

	// cloud-config
	"common modules": {payload: configStart + `x-base: &base {owner: root, permissions: 0644}
package_update: yes
packages: [a, [b, "1.0"]]
runcmd: [a, [sleep, 1], null, "b: <<BOOTSTRAP_TOKEN>>", ! c]
bootcmd:
write_files:
- {<<: *base, path: /a, content: !!binary aGk=, encoding: B64}
- {path: /b, permissions: "0600", content: <<MACHINE_NAME>>}
users: [default, {name: a, ssh-authorized-keys: [k], sudo: false}]`},
	"a misspelt key": {
		payload: configStart + "\nwrite_file: []",
		warning: "line 3: cloud-init does not know the key `write_file`, and would ignore it: the nearest known key is `write_files`",
	},
	"a key in capitals":     {payload: configStart + "RUNCMD: []", warning: "nearest known key is `runcmd`"},
	"a value that is a key": {payload: configStart + "echo hunter2: a", warning: "does not know this key"},
	"a misspelt key of a user": {
		payload: configStart + "users: [{name: a, password: hunter2}]",
		warning: "key is `passwd`",
	},
	"a colon in a command": {
		payload: configStart + "bootcmd:\n- a\n- echo hunter2: b",
		warning: "line 4: an item of `bootcmd` is a mapping",
	},
	"a colon in an argument": {payload: configStart + "runcmd:\n- [echo, hunter2: b]", warning: "is a mapping"},
	"a boolean as a command": {payload: configStart + "runcmd: [yes]", warning: "is a boolean"},
	"text for a list": {
		payload: configStart + "runcmd: hunter2",
		warning: "`runcmd` is text, but cloud-init needs a list",
	},
	"a number for text":  {payload: configStart + "password: 1234", warning: "`password` is a number"},
	"text for a boolean": {payload: configStart + "package_update: hunter2", warning: "must be true or false"},
	"a file without a path": {
		payload: configStart + "write_files: [{content: hunter2}]",
		warning: "has no `path`",
	},
	"a decimal mode": {payload: configStart + "write_files: [{path: /a, permissions: 644}]", warning: "decimal"},
	"an unknown encoding": {
		payload: configStart + "write_files: [{path: /a, encoding: hunter2}]",
		warning: "`encoding`",
	},
	"a type behind an alias": {payload: configStart + "a: &a {b: c}\nruncmd: [*a, *a]", warning: "is a mapping"},
	"a foreign tag": {
		payload: configStart + "password: !hunter2 a",
		refusal: "line 2: broken YAML: cloud-init knows no such tag",
	},
	"jinja without its header": {
		payload: configStart + "hostname: {{ hunter2 }}",
		refusal: "`## template: jinja`",
	},
	"a lone equals sign":  {payload: configStart + "runcmd: [[test, a, =, b]]", refusal: "must be in quotes"},
	"an unclosed list":    {payload: configStart + "\nruncmd: [hunter2\n", refusal: "line 3: broken YAML"},
	"coreos-cloudinit":    {payload: configStart + "coreos: {}\nssh-authorized-keys: []"},
	"a JSON patch":        {payload: "#cloud-config-jsonp\n[{\"op\": \"add\", \"path\": \"/a\", \"value\": 1}]"},
	"a broken JSON patch": {payload: "#cloud-config-jsonp\n[\nhunter2]", refusal: "line 3: broken JSON patch"},

	"tabs where they may be":        {payload: configStart + "#\ta\nfqdn: \"a\tb\\\t\"\nruncmd:\n- |\n  \ta\n- 'b\n\tc'"},
	"a tab after a colon":           {payload: configStart + "#\t\nfqdn: a\nhostname:\thunter2\n", refusal: "line 4: broken YAML"},
	"a tab in a command":            {payload: configStart + "runcmd:\n- a\n- b\thunter2\n", refusal: "line 4: broken YAML"},
	"a tab after quotes":            {payload: configStart + "hostname: a\nfqdn: 'a'\t\n", refusal: "line 3: broken YAML"},
	"a repeated anchor":             {payload: configStart + "runcmd: &hunter2 []\nbootcmd: &hunter2 []", refusal: "line 3: broken"},
	"a merge of text":               {payload: configStart + "apt: {<<: hunter2}", refusal: "`<<` needs a mapping"},
	"an impossible date":            {payload: configStart + "user: {expiredate: 2027-02-30}", refusal: "no such date"},
	"a possible date":               {payload: configStart + "user: {expiredate: 2028-02-29}"},
	"an escaped apostrophe":         {payload: configStart + `runcmd: ["echo \'hunter2\'"]`, refusal: "line 2: broken YAML"},
	"a backslash and an apostrophe": {payload: configStart + "runcmd:\n- a \\'\n- 'b\\'\n- \"c\\\\'\""},
	"a fault further down":          {payload: configStart + "runcmd:\n  - a\n - b\n", refusal: "or further down"},
	"swapped headers":               {payload: configStart + jinjaStart + "fqdn: '{{ a }}'", warning: "would not render"},
	"swapped headers in bash":       {payload: bashStart + jinjaStart + "echo {{ a }}", warning: "would not render"},
	"a gap in a script template":    {payload: jinjaStart + "\n" + goodScript, refusal: "line 2: `#!` must come right after"},

	// Near misses, and what only looks like one
	"an invisible character":  {payload: "\u200b" + configStart + "fqdn: a", refusal: "exactly `#cloud-config`"},
	"a comment with no space": {payload: "#Copyright\n" + goodScript, refusal: "a comment stands above"},
	"one section of Butane":   {payload: "passwd:\n  users:\n  - name: core\n", refusal: "compile it with Butane"},
	"a comment in TOML":       {payload: "# cloud-init\n# is not used\n[settings.a]\n", forAnotherReader: true},
	"Nix":                     {payload: `{ pkgs }: { a = "ignition"; }`, forAnotherReader: true},

	// MIME
	"a comment above MIME": {payload: "# note\n" + messageOf("\n"+goodScript), refusal: "a comment stands above"},
	"indented MIME": {
		payload: "  MIME-Version: 1.0\n  Content-Type: multipart/mixed; boundary=b\n\n  --b\n\n  #!/bin/sh\n  --b--\n",
		refusal: "is indented",
	},
	"a mistyped multipart": {
		payload: strings.Replace(messageOf("\n"+goodScript), "multipart", "multi-part", 1),
		refusal: "use `multipart/mixed`",
	},
	"a mistyped second boundary": {
		payload: messageOf("\n" + goodScript + "-b\n" + partOf("text/plain", goodScript)),
		warning: "line 5 (line 8 of the file): this boundary is mistyped",
	},
	"a template of another type": {
		payload: messageOf(partOf("text/cloud-config", jinjaStart+configStart+"fqdn: '{{ a }}'")),
		warning: "type must be `text/jinja2`",
	},
	"a part that is named for Windows": {
		payload:          messageOf("Content-Disposition: attachment; filename=\"a.ps1\"\n" + partOf("text/x-shellscript", "a")),
		forAnotherReader: true,
	},
	"good parts": {payload: messageOf(partOf("text/cloud-config", "hostname: a"), "\n"+goodScript,
		partOf("text/x-shellscript", configStart+"fqdn: a"), partOf("text/x-shellscript-per-boot", ""),
		base64PartOf("text/x-shellscript", goodScript+"# ü"), base64PartOf("application/x-gzip", gzipped(goodScript)))},
	"MIME with CRLF": {payload: strings.ReplaceAll(messageOf("\n"+goodScript), "\n", "\r\n")},
	"a boundary of slashes": {
		payload: "Content-Type: multipart/mixed; boundary=//\nMIME-Version: 1.0\n--//\n" + goodScript + "--//",
	},
	"a late MIME-Version": {payload: "Content-Type: multipart/mixed; boundary=b\n\n--b\nMIME-Version: 1.0\n\n" + goodScript},
	"a message of one part": {
		payload: "MIME-Version: 1.0\n" + partOf("text/cloud-config", brokenConfig),
		refusal: "line 3 (line 6 of",
	},
	"another boundary": {
		payload: mimeStart + "--hunter2\n\n" + goodScript + "--hunter2--",
		refusal: "would find no part",
	},
	"no boundary": {
		payload: "MIME-Version: 1.0\nContent-Type: multipart/mixed\n\n--b\n\n" + goodScript,
		refusal: "has no boundary",
	},
	"no MIME-Version": {
		payload: strings.TrimPrefix(messageOf("\n"+goodScript), "MIME-Version: 1.0\n"),
		refusal: "`MIME-Version: 1.0`",
	},
	"a blank line above MIME": {payload: "\n" + messageOf("\n"+goodScript), refusal: "white space stands above"},
	"a part after the end": {
		payload: messageOf("\n"+goodScript) + "--b\n" + partOf("text/plain", goodScript),
		refusal: "after the closing",
	},
	"a part before the start": {
		payload: mimeStart + "--c\n" + partOf("text/plain", goodScript) + "--b\n\n" + goodScript,
		refusal: "before the first boundary",
	},
	"a broken second part": {
		payload: messageOf("\n"+goodScript, partOf("text/cloud-config", brokenConfig)),
		refusal: "part 2, line 3 (line 14 of the file): broken YAML",
	},
	"a broken nested part": {
		payload: messageOf(partOf("multipart/mixed; boundary=in", "--in\n\n"+brokenConfig+"--in--")),
		refusal: "part 1.1, line 3 (line 11 of the file): broken YAML",
	},
	"a broken part in base64": {
		payload: messageOf(base64PartOf("text/plain", brokenConfig)),
		refusal: "part 1, line 3: broken",
	},
	"a broken part in gzip": {
		payload: messageOf(base64PartOf("application/gzip", gzipped(brokenConfig))),
		refusal: "inside gzip, part 1, line 3: broken",
	},
	"a part in quoted-printable": {
		payload: messageOf("Content-Transfer-Encoding: quoted-printable\n\n#cloud-config\na: b=\n: c"),
		refusal: "part 1, line 2: broken",
	},
	"a mistyped type": {
		payload: messageOf(partOf("text/x-shell-script", goodScript)),
		refusal: "use `text/x-shellscript`",
	},
	"a general type": {
		payload: messageOf(partOf("text/yaml", configStart+"a: b")),
		refusal: "use `text/cloud-config`",
	},
	"a part with no shebang": {
		payload: messageOf(partOf("text/x-shellscript", "\n"+goodScript)),
		refusal: "very first bytes",
	},
	"a part with no header": {
		payload: messageOf("\nruncmd: [a]"),
		refusal: "part 1: this is a cloud-config without",
	},
	"a part of plain text": {payload: messageOf("\nhunter2"), warning: "part 1: cloud-init ignores this part"},
	"a part that is not ASCII": {
		payload: messageOf("\n" + goodScript + "# ü"),
		warning: "line 3 (line 8 of the file): cloud-init corrupts",
	},
	"a part for nodeadm": {
		payload:          messageOf(partOf("application/node.eks.aws", "kind: ü: :")),
		forAnotherReader: true,
	},
	"a part for Windows": {
		payload:          messageOf(partOf("text/x-shellscript", "<powershell>a</powershell>")),
		forAnotherReader: true,
	},
	"a part for a handler": {
		payload:          messageOf("\n#part-handler\n", partOf("text/yaml", configStart+"a: b")),
		forAnotherReader: true,
	},

	// gzip
	"gzip with zeros after it": {payload: gzipped(configStart) + gzipped("fqdn: a") + "\x00\x00"},
	"gzip of CRLF":             {payload: gzipped("#!/bin/sh\r\nif a; then\r\nb\r\nfi\r\n")},
	"gzip that is cut short":   {payload: gzipped(goodScript)[:20], refusal: "damaged or cut short"},
	"gzip twice":               {payload: gzipped(gzipped(goodScript)), refusal: "only once"},
	"gzip of a mark":           {payload: gzipped("\ufeff" + configStart), refusal: "byte order mark"},
	"gzip of broken MIME": {
		payload: gzipped(messageOf("\n" + brokenConfig)),
		refusal: "inside gzip, part 1, line 3: broken",
	},
	"gzip of a placeholder": {
		payload: gzipped(bashStart + "echo <<MACHINE_NAME>>\n"),
		warning: "nothing replaces",
	},

	// Archives
	"an archive": {
		payload: archiveStart + "- 'fqdn: a'\n- {type: text/cloud-boothook, content: a}\n- |\n  #!/bin/sh\n  a <<MACHINE_NAME>>\n",
	},
	"a broken entry": {
		payload: archiveStart + "- 'fqdn: a'\n- content: |\n    a: 1\n    b: c: hunter2\n",
		refusal: "part 2, line 2 (line 5 of the file): broken YAML",
	},
	"a broken script in an archive": {
		payload: archiveStart + "- \"#!/bin/sh\\nif a\"",
		warning: "part 1, line 2: broken shell",
	},
	"an entry that is a mapping": {payload: archiveStart + "- content: {fqdn: hunter2}", refusal: "must be text"},
	"an entry with a short type": {
		payload: archiveStart + "- {type: hunter2, content: a}",
		refusal: "must be a media type",
	},
	"an entry without content": {payload: archiveStart + "- runcmd: [hunter2]", refusal: "has no `content`"},
	"an archive in an archive": {
		payload: archiveStart + "- \"#cloud-config-archive\\n- a\"",
		refusal: "inside an archive",
	},

	// jinja
	"a template": {payload: jinjaStart + `{% set names = {"a": {"b": "}}"}} %}
{# a comment #}
#cloud-config
{% if v1.region == "a" %}
hostname: {{ v1.region }}
{% else %}
  - [
{% endif %}
packages: {{ ["a"] }}
runcmd:
{% for name in names %}
- echo {{ name }} {% raw %}${#a} {{.b}}{% endraw %}

{% endfor %}`},
	"a template that writes lines": {payload: jinjaStart + configStart + "runcmd:\n{{ '- a' }}\n- b\n"},
	"a template of two headers":    {payload: jinjaStart + "{% if v1.region %}\n#!/bin/sh\n{% else %}\n#cloud-config\n{% endif %}"},
	"an open expression": {
		payload: jinjaStart + configStart + "fqdn: {{ hunter2\n",
		refusal: "line 3: broken jinja",
	},
	"an open block": {
		payload: jinjaStart + configStart + "{% for hunter2 in a %}\n",
		refusal: "line 3: broken jinja: `for` has no `endfor`",
	},
	"a wrong end": {
		payload: jinjaStart + configStart + "{% if a %}\n{% endfor %}",
		refusal: "line 4: broken jinja",
	},
	"an unknown statement":   {payload: jinjaStart + configStart + "{% hunter2 %}", refusal: "line 3: broken jinja"},
	"bash's length in jinja": {payload: jinjaStart + bashStart + "echo ${#hunter2[@]}\n", refusal: "{% raw %}"},
	"a Go template in jinja": {
		payload: jinjaStart + bashStart + "docker ps --format '{{.hunter2}}'\n",
		refusal: "{% raw %}",
	},
	"a template of no format": {
		payload: jinjaStart + "fqdn: {{ v1.region }}\n",
		refusal: "line 2: cloud-init ignores a template",
	},
	"another engine":       {payload: "## template: jinja2\n" + configStart, refusal: "the very first line"},
	"broken YAML, no tags": {payload: jinjaStart + brokenConfig, refusal: "line 4: broken YAML"},
	"broken YAML, with tags": {
		payload: jinjaStart + brokenConfig + "a: {{ v1.region }}",
		warning: "line 4: broken YAML",
	},
	"a misspelt key in jinja": {
		payload: jinjaStart + configStart + "hostnme: {{ v1.region }}",
		warning: "line 3: cloud-init does not know",
	},
	"a broken script in jinja": {
		payload: jinjaStart + bashStart + "if {{ v1.region }}; then\n",
		warning: "line 3: broken shell",
	},
}

var shellCases = map[string]checkCase{
	"placeholders":               {payload: bashStart + "a=<<BOOTSTRAP_TOKEN>>\necho <<MACHINE_NAME>> >b\n"},
	"keys that are no numbers":   {payload: bashStart + "declare -A m\nm[a b]=1\n"},
	"a key with a dot":           {payload: bashStart + "declare -A m=([c.d/e]=2)\n"},
	"a key that is a path":       {payload: bashStart + "echo ${m[/a/b]}\n"},
	"nested subshells":           {payload: bashStart + "a=$((cd /; ls) | wc -l)\n"},
	"a tail after a block":       {payload: bashStart + "{ a; exit; }\nit's\n"},
	"a tail after two exits":     {payload: bashStart + "a && exit 0 || exit 1\nit's\n"},
	"a tail after two branches":  {payload: bashStart + "if a; then exit 0; else exit 1; fi\nit's\n"},
	"an error after one branch":  {payload: bashStart + "if a; then exit; fi\nb || exit\nfi\n", warning: "line 4: broken shell"},
	"bash under sh":              {payload: "#!/bin/sh\na=(1 2)\nfunction b { [[ c ]]; }\n"},
	"Latin-1":                    {payload: bashStart + "echo gr\xfc\xdfe\n"},
	"a text tail":                {payload: bashStart + "tail -n+4 $0\nexit 0\nit's (data\n"},
	"a binary tail":              {payload: bashStart + "main() { exit; }\nmain\n)\x1f\x8b\x00\n(\n"},
	"another interpreter":        {payload: "#!/usr/bin/env python3\nprint('a')\n"},
	"a handover with exec":       {payload: bashStart + "exec true\nputs [a (\n"},
	"an embedded file":           {payload: bashStart + "cat <<E\n" + strings.Repeat("aGk+", 100) + "\nE\n"},
	"a here-document at the end": {payload: bashStart + "cat <<-'E' <<F\n\ta\n\tE\n$b\nF"},
	"an open if": {
		payload: bashStart + "a\nif hunter2; then\n b\n",
		warning: "line 3: broken shell syntax: `if` statement must end with `fi`",
	},
	"an open quote":                 {payload: "#!/usr/bin/env -S bash -e\necho 'hunter2\n", warning: "line 2: broken shell"},
	"an open here-document":         {payload: bashStart + "cat <<hunter2\na\n", warning: "unclosed here-document"},
	"a word that the parser quotes": {payload: bashStart + "[[ a hunter2 b ]]\n", warning: "line 2: broken shell"},
	"an error after a file": {
		payload: bashStart + "cat <<E\n" + strings.Repeat("aGk+", 100) + "\nE\nfi\n",
		warning: "line 5: broken shell",
	},
	"an error after exec >": {payload: bashStart + "exec >/dev/null\ndone\n", warning: "line 3: broken shell"},
	"a boothook":            {payload: "#cloud-boothook\n#!/bin/sh\ncase a in\n", warning: "line 3: broken shell"},
}

func ignitionWith(rest string) string {
	return `{"ignition": {"version": "3.3.0"},` + "\n" + rest + "}"
}

func ignitionWithSource(source string) string {
	return ignitionWith(`"storage": {"files": [{"path": "/a", "contents": {"source": "` + source + `"}}]}`)
}

func ignitionWithUnit(contents string) string {
	return ignitionWith(`"systemd": {"units": [{"name": "hunter2.service", "enabled": true, "contents": "` + contents + `"}]}`)
}

func ignitionWithAuthorities(first, second string) string {
	return `{"ignition": {"version": "3.3.0", "security": {"tls": {"certificateAuthorities": [` +
		`{"source": "data:;base64,` + first + `"}, {"source": "data:;base64,` + second + `"}]}}}}`
}

var ignitionCases = map[string]checkCase{
	"base64":                 {payload: ignitionWithSource(`data:text/plain;charset=utf-8;base64,aGk\/aGk=`)},
	"a plain placeholder":    {payload: ignitionWithSource("data:,<<BOOTSTRAP_TOKEN>>")},
	"an encoded placeholder": {payload: ignitionWithSource("data:,%3C%3CMACHINE_NAME%3E%3E")},
	"a quoted parameter":     {payload: ignitionWithSource(`data:text/plain;a=\"b,c\",d`)},
	"a relative path": {
		payload: ignitionWith(`"storage": {"files": [{"path": "hunter2"}]}`),
		refusal: "line 2: Ignition would stop the boot: storage.files.0.path: path not absolute",
	},
	"text for a number": {
		payload: ignitionWith(`"storage": {"files": [{"mode": "hunter2"}]}`),
		refusal: "cannot unmarshal string",
	},
	"a fraction": {
		payload: ignitionWith(`"storage": {"files": [{"mode": 4.2}]}`),
		refusal: "unmarshal number into",
	},
	"a duplicate": {
		payload: ignitionWith(`"passwd": {"users": [{"name": "a"}, {"name": "a"}]}`),
		refusal: "duplicate",
	},
	"a duplicate source": {payload: ignitionWithAuthorities("aGk=", "aGk="), refusal: "duplicate"},
	"bad base64": {
		payload: ignitionWithSource("data:;base64,hunter2"),
		refusal: "line 2: Ignition would stop the boot: the data URL",
	},
	"wrapped base64":      {payload: ignitionWithSource(`data:;base64,aGk/\naGk=`), refusal: "the data URL"},
	"a hidden data URL":   {payload: ignitionWithSource(`\u0064ata:,%hunter2`), refusal: "the data URL"},
	"no comma":            {payload: ignitionWithSource("data:hunter2"), refusal: "the data URL"},
	"a space in a URL":    {payload: ignitionWithSource("data:,hunter2 a"), refusal: "invalid data character"},
	"a mistyped encoding": {payload: ignitionWithSource("data:;hunter2,a"), refusal: "expected base64"},
	"a broken unit":       {payload: ignitionWithUnit(`[hunter2] hunter2\n`), refusal: "invalid unit content"},
	"a unit with no [Install]": {
		payload: ignitionWithUnit(`[Unit]\n`),
		warning: "unit is enabled, but has no install section",
	},
	"an unknown key": {
		payload: ignitionWith(`"sytemd": "hunter2"`),
		warning: "line 2: Ignition does not know the key `sytemd`",
	},
	"a file in a unit's place": {
		payload: ignitionWith(`"systemd": {"units": [{"name": "a.service", "contents": "#"}]},` +
			`"storage": {"files": [{"path": "/etc/systemd/system/a.service"}]}`),
		warning: "conflicts",
	},
	"a short version":    {payload: `{"ignition": {"version": "3.3"}}`, refusal: "no valid ignition.version"},
	"an unknown version": {payload: `{"ignition": {"version": "3.2.1"}}`, refusal: "unsupported config version"},
	"a newer version": {
		payload: `{"ignition": {"version": "3.9.0"}, "a": 1}`, warning: "newer than",
		forAnotherReader: true,
	},
	"spec 2": {payload: `{"ignition": {"version": "2.3.0"}, "networkd": {}}`, forAnotherReader: true},
}
