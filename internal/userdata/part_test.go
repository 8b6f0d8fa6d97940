package userdata_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/bootstore/bootstore/internal/userdata"
)

// Stubs in launch templates hold the numbers and digests of these parts. Never change what a case expects.
func TestPartsNeverChange(t *testing.T) {
	for _, test := range []struct {
		name, payload string
		parts         []string
	}{
		{
			name: "an archive",
			payload: "#cloud-config-archive\n- \"#!/1\\r\\na\\r\\n\"\n- 'a: b'\n- &x '#!/anchor'\n- *x\n" +
				"- {type: text/cloud-boothook, content: '#!/hook'}\n- {type: text/x-shellscript-per-boot, content: '#!/2'}\n" +
				"- {<<: {a: b}, content: '#!/merged'}\n",
			parts: []string{"#!/1\na\n", "#!/2"},
		},
		{
			name: "MIME",
			payload: "MIME-Version: 1.0\nContent-Type: multipart/mixed;\n boundary=b\n\n#!/preamble\n" +
				"--b \n#!/1\r\na\r\n\r\n" +
				"--b\nContent-Type: text/x-shellscript\n\n#!/ü\n" +
				"--b\nContent-Type: a/b\n\n#!/other\n" +
				"--b\nContent-Type: multipart/mixed; boundary=c\n\n--c\nContent-Transfer-Encoding: BASE64\n\nIyEv\nMg==\n" +
				"--b\nContent-Type: Text/X-Shellscript-Per-Once\nContent-Transfer-Encoding: quoted-printable\n\n#!/=33\n--bb\n" +
				"--b--\n--b\n#!/epilogue\n",
			parts: []string{"#!/1\na\n", "#!/2", "#!/3\n--bb"},
		},
		{
			name: "Ignition",
			payload: `{ "ignition": {"version": "3.3.0"}, "Storage" : {"files": [ {"path": "/a"} ,` + "\n" +
				`{"path": "/t", "contents": {"source": "data:,%3C%3CBOOTSTRAP_TOKEN%3E%3E"}}]},` +
				`"systemd": {"units": [{"name": "a", "contents": "<<MACHINE_NAME>>", "dropins": [` +
				`{"name": "b", "contents": "\u003c"}, {"contents": "<<MACHINE_NAME>>", "name": "c"}]}]}}` + "\n",
			parts: []string{`{"ignition": {"version": "3.3.0"},"Storage" : {"files": [{"path": "/a"}]},` +
				`"systemd": {"units": [{"name": "a","dropins": [{"name": "b", "contents": "\u003c"},{"name": "c"}]}]}}`},
		},
	} {
		t.Run(test.name, func(t *testing.T) {
			parts, err := userdata.Parts([]byte(test.payload))
			require.NoError(t, err)
			var texts []string
			for _, part := range parts {
				texts = append(texts, string(part))
			}
			assert.Equal(t, test.parts, texts)
		})
	}
}
