package userdata_test

import (
	"compress/gzip"
	"encoding/base64"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/bootstore/bootstore/internal/errdefs"
	"github.com/bootstore/bootstore/internal/userdata"
)

const mimeMessage = "Content-Type: multipart/mixed; boundary=b\r\nMIME-Version: 1.0\r\n\r\n--b\r\n\r\n#!/bin/sh\r\n--b--\r\n"

var cleanFiles = map[userdata.Format]string{
	userdata.Shell:       "#!/bin/sh\necho grüße\n",
	userdata.CloudConfig: "#cloud-config\nname: grüße\n",
	userdata.Archive:     "#cloud-config-archive\n- |\n  #!/bin/sh\n",
	userdata.Jinja:       "## template: jinja\n#cloud-config\n{% if a %}: :{% endif %}\n",
	userdata.Ignition:    "{\n\"storage\": {},\n\"ignition\": {\"version\": \"3.3.0\"}\n}\n",
	userdata.IPXE:        "#!ipxe\nexit\n",
}

func utf16(order unicode.Endianness, text string) string {
	encoded, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text)
	return encoded
}

func gzipped(text string) string {
	var packed strings.Builder
	writer := gzip.NewWriter(&packed)
	_, _ = writer.Write([]byte(text)) // A strings.Builder does not fail.
	_ = writer.Close()
	return packed.String()
}

func TestCleanUndoesWhatEditorsDo(t *testing.T) {
	for format, text := range cleanFiles {
		crlf := strings.ReplaceAll(text, "\n", "\r\n")
		for _, saved := range []string{
			text,
			crlf,
			"\ufeff" + text,
			"\ufeff\ufeff" + crlf,
			utf16(unicode.LittleEndian, crlf),
			utf16(unicode.BigEndian, text),
			strings.ReplaceAll(text, "\n", "\r"),
			strings.ReplaceAll(text, "\n", "\r\r\n"),
			strings.Replace(text, "\n", "\r\n", 1),
		} {
			cleaned, err := userdata.Clean([]byte(saved))
			require.NoError(t, err, "%q", saved)
			assert.Equal(t, text, string(cleaned.Data))
			assert.Equal(t, format, cleaned.Format)
			assert.Equal(t, saved != text, len(cleaned.Changes) > 0, "%q", saved)
		}
	}
}

func TestSomeFilesAreStoredAsTheyAre(t *testing.T) {
	for text, format := range map[string]userdata.Format{
		mimeMessage:                                             userdata.MIME,
		gzipped("#!/bin/sh\r\n"):                                userdata.Gzip,
		"\n  #CLOUD-CONFIG\n":                                   userdata.CloudConfig,
		"#!/bin/sh\n\r\n\xff\x00":                               userdata.Shell,
		"#!/bin/sh\nMIME-Version: 1.0\n":                        userdata.Shell,
		"---\r\nversion: v1alpha1\r\nmachine: {}\r\n":           userdata.Unknown,
		utf16(unicode.LittleEndian, "<powershell>\r\n"):         userdata.Unknown,
		`{"settings":{"ignition":1}}`:                           userdata.Unknown,
		base64.StdEncoding.EncodeToString([]byte("some bytes")): userdata.Unknown,
	} {
		cleaned, err := userdata.Clean([]byte(text))
		require.NoError(t, err, "%q", text)
		assert.Equal(t, userdata.Cleaned{Data: []byte(text), Format: format}, cleaned)
	}
}

func TestWhatNoMachineCouldRunIsRefused(t *testing.T) {
	encodedScript := base64.StdEncoding.EncodeToString([]byte(cleanFiles[userdata.Shell]))
	for text, cause := range map[string]string{
		"\ufeff \r\n":                                        "empty",
		encodedScript + "\n":                                 "shell wrapped in base64",
		"---\r\n#cloud-config\r\n":                           "`---` stands above",
		"#cloud-config\na: 1\nb: c: hunter2\n":               "line 3",
		"#cloud-config\npassword: *hunter2\n":                "unknown anchor",
		"#cloud-config\na: 1\nb: gr\xfc\n":                   "line 3: this is not UTF-8",
		"#cloud-config-archive\nhunter2: 1\n":                "a list of parts",
		"{\"ignition\":{\"version\":\"3.3.0\"},\n\n}":        "line 3",
		"# Copyright\n\n#cloud-config\n":                     "a comment stands above",
		"// note\n" + cleanFiles[userdata.Ignition]:          "a comment stands above",
		"```sh\n#!/bin/sh\n```":                              "Markdown fence",
		`{"ignition":{}}`:                                    "ignition.version",
		"\ufeff" + mimeMessage:                               "byte order mark",
		utf16(unicode.LittleEndian, "#!/bin/sh\necho") + "x": "line 2",
	} {
		_, err := userdata.Clean([]byte(text))
		require.ErrorIs(t, err, errdefs.Invalid, "%q", text)
		require.ErrorContains(t, err, cause)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}

func TestDetectTakesTheLongestPrefix(t *testing.T) {
	for text, format := range map[string]userdata.Format{
		"#!/bin/sh":             userdata.Shell,
		"#!ipxe":                userdata.IPXE,
		"#!gpxe":                userdata.IPXE,
		"#cloud-config":         userdata.CloudConfig,
		"#cloud-config-archive": userdata.Archive,
		"#cloud-config-jsonp":   userdata.JSONPatch,
		"#cloud-boothook":       userdata.Boothook,
		"#include-once":         userdata.Include,
		"#part-handler":         userdata.PartHandler,
		"#cloud":                userdata.Unknown,
	} {
		assert.Equal(t, format, userdata.Detect([]byte(text)), text)
	}
}

func FuzzClean(f *testing.F) {
	for _, text := range cleanFiles {
		f.Add([]byte(text))
	}
	for _, cases := range allCases {
		for _, c := range cases {
			f.Add([]byte(c.payload))
		}
	}
	f.Add([]byte(mimeMessage))
	f.Add([]byte(utf16(unicode.BigEndian, "#!\r\n")))
	f.Fuzz(func(t *testing.T, file []byte) {
		_, _ = userdata.Parts(file)
		cleaned, err := userdata.Clean(file)
		if err != nil {
			require.Contains(t, []errdefs.Kind{errdefs.Invalid, errdefs.TooLarge}, errdefs.KindOf(err))
			return
		}
		require.Equal(t, userdata.Detect(cleaned.Data), cleaned.Format)
		require.Equal(t, string(file) != string(cleaned.Data), len(cleaned.Changes) > 0)
		again, err := userdata.Clean(cleaned.Data)
		require.NoError(t, err)
		require.Empty(t, again.Changes, "a clean file stays as it is")
	})
}
