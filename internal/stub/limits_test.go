package stub_test

import (
	"bytes"
	"compress/gzip"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/bootstore/bootstore/internal/errdefs"
	"github.com/bootstore/bootstore/internal/limits"
	"github.com/bootstore/bootstore/internal/stub"
	"github.com/bootstore/bootstore/internal/userdata"
)

const (
	multipartStart = "MIME-Version: 1.0\nContent-Type: multipart/mixed; boundary=b\n\n"
	scriptPart     = "--b\n\n#!/bin/sh\n"
	otherType      = "Content-Type: a/b\n"
	archiveStart   = "#cloud-config-archive\n- \"#!/bin/sh\\n\"\n"
)

var sourceWithCA = stub.Source{URL: "https://boot.example/link", CA: []byte("certificate\n")}

// bomb is a payload that repeats its middle. The refusal is that of the check, or else that of the stub.
type bomb struct{ start, middle, end, refusal string }

var bombs = map[string]bomb{
	"a flat list":              {"#cloud-config\na:\n", "- a\n", "", "more than 200000"},
	"a flow list":              {"#cloud-config\na: [", "a,", "]", "more than 200000"},
	"aliases":                  {"#cloud-config\na: &a b\nb: [", "*a,", "]", "more than 200000"},
	"nesting":                  {"#cloud-config\na: ", "[", "", "more than 200000"},
	"comments":                 {"#cloud-config\n", "#\n\n", "", "more than 200000"},
	"a list after a false |":   {"#cloud-config\na: # |\n", "  - a\n", "", "more than 200000"},
	"a list in false quotes":   {"#cloud-config\na: ['\"',", "a,", "'\"']", "more than 200000"},
	"a list after a rare EOL":  {"#cloud-config-archive\n- |\n  a", "\u0085- a", "\n", "more than 200000"},
	"a long tag prefix":        {"#cloud-config\n%TAG ! ", "a", "\n---\na: [!a 1, !a 2]", "%TAG"},
	"an archive of many parts": {archiveStart, "- a\n", "", "more than 200000"},
	"many MIME parts":          {multipartStart, scriptPart, "", "more than 10000 parts"},
	"a huge inline part":       {multipartStart + scriptPart + "--b\n" + otherType + "\n", "text text\n", "", "more than 1 MiB"},
	"many header fields":       {multipartStart + scriptPart + "--b\n" + otherType, "a:bcde\n", "", "more than 1 MiB"},
	"many MIME parameters":     {"MIME-Version: 1.0\nContent-Type: multipart/mixed", ";a=b", "\n", "parameters"},
	"many Ignition units":      {`{"ignition":{"version":"3.3.0"},"systemd":{"units":[`, "{},", "{}]}}", "values"},
	"a huge Ignition proxy":    {`{"ignition":{"version":"3.3.0","proxy":{"a":"`, "a", `"}}}`, "more than 1 MiB"},
}

func (b bomb) payload(size int) []byte {
	count := (size - len(b.start) - len(b.end)) / len(b.middle)
	return []byte(b.start + strings.Repeat(b.middle, count) + b.end)
}

// process does all that a server does with a payload, and returns the first refusal.
func process(payload []byte) error {
	_, checkErr := userdata.Clean(payload)
	_, stubErr := stub.Make(payload, sourceWithCA)
	_, _ = userdata.Parts(payload) // Only its cost is of interest.
	if checkErr != nil {
		return checkErr
	}
	return stubErr
}

func allocatedBy(work func()) int {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	work()
	runtime.ReadMemStats(&after)
	return int(after.TotalAlloc - before.TotalAlloc)
}

func TestABombIsRefusedBeforeTheMemoryIsSpent(t *testing.T) {
	const size = 1200 << 10
	for name, bomb := range bombs {
		t.Run(name, func(t *testing.T) {
			payload := bomb.payload(size)
			var err error
			allocated := allocatedBy(func() { err = process(payload) })
			require.ErrorContains(t, err, bomb.refusal)
			// These two match a pattern for each field or part, and with -race each match may allocate 32 KB.
			if name != "many header fields" && name != "many MIME parts" {
				assert.Less(t, allocated, 20*size)
			}
		})
	}
}

func BenchmarkBombs(b *testing.B) {
	for name, bomb := range bombs {
		payload := bomb.payload(limits.Payload)
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				require.ErrorContains(b, process(payload), bomb.refusal)
			}
		})
	}
}

func TestTheLimitsHoldInsideGzip(t *testing.T) {
	for _, name := range []string{"many MIME parts", "an archive of many parts"} {
		var packed bytes.Buffer
		writer := gzip.NewWriter(&packed)
		_, err := writer.Write(bombs[name].payload(1 << 20))
		require.NoError(t, err)
		require.NoError(t, writer.Close())

		_, err = userdata.Parts(packed.Bytes())
		require.ErrorIs(t, err, errdefs.TooLarge, name)
	}
}

func TestTheLargestNumberOfScriptsIsServed(t *testing.T) {
	payload := []byte(multipartStart + strings.Repeat(scriptPart, 10_000) + "--b--\n")
	scripts, err := userdata.Parts(payload)
	require.NoError(t, err)
	assert.Len(t, scripts, 10_000)
}

func TestEmbeddedFilesDoNotCountAsNodes(t *testing.T) {
	const line = "- a: [b, c, {d: e}] # f"
	for name, entry := range map[string]string{
		"a block":  "- content: |\n    #!/bin/sh\n" + strings.Repeat("    "+line+"\n\n", 30_000),
		"a string": `- content: "#!/bin/sh\n` + strings.Repeat(line+`\n\n`, 30_000) + "\"\n",
	} {
		payload := []byte("#cloud-config-archive\n" + entry + "- content: other\n")
		_, err := userdata.Clean(payload)
		require.NoError(t, err, name)
		scripts, err := userdata.Parts(payload)
		require.NoError(t, err, name)
		require.Len(t, scripts, 1, name)
		assert.Equal(t, 30_000, bytes.Count(scripts[0], []byte(line)), name)
	}
}
