//go:build integration

package boot_test

import (
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/bootstore/bootstore/internal/userdata"
	"github.com/bootstore/bootstore/test/rig"
)

func TestTheCheckAgreesWithCloudInit(t *testing.T) {
	t.Parallel()
	var texts []string
	for _, body := range []string{
		// cloud-init loads these.
		"", "a: 1\na: 2", "a: <<BOOTSTRAP_TOKEN>>", "---\na: 1\n...\n",
		"%YAML 1.2\n---\na: 1", "%YAML 1.1\n---\na: 1", `{"a":"\ud83d\ude00 \/"}`,
		"a: !!binary aGk=", "a: &x {b: 1}\nc: {<<: *x}", "a: [http://h:1/p, b:c]", "a: {b:c, d}",
		"a: |\n \tb", "a: 0o17\nb: 1:30", "a: b # \t", "a: \"b\nc\"", "a: [b,\nc]",
		// It does not load these.
		"a: b: c", "a: 1\n---\nb: 2", "- a", "text", "a: *none", "a:\n\t- b", "a: \x00", "a: [b", "a: 1\n b: 2",
	} {
		texts = append(texts, "#cloud-config\n"+body)
	}
	examples, err := filepath.Glob(rig.Tool(t, "cloud-init") + "/usr/share/doc/cloud-init/examples/*.txt*")
	require.NoError(t, err)
	require.Greater(t, len(examples), 30)
	s := rig.StartServer(t)
	for _, path := range append(examples, filepath.Dir(examples[0])+"/seed/user-data") {
		file, err := os.ReadFile(path)
		require.NoError(t, err)
		text, err := userdata.Unpacked(file)
		require.NoError(t, err)
		if strings.HasPrefix(string(text), "#cloud-config") {
			texts = append(texts, string(text))
		} else {
			pool := s.REST(http.MethodPut, "/v1/clusters/demo/pools/a/userdata", string(file)).JSON(t)
			assert.Empty(t, pool["changes"], path)
		}
	}
	input, err := json.Marshal(texts)
	require.NoError(t, err)
	var loads []bool
	machine{}.cloudInit(t, &loads, string(input), "loads")
	for i, text := range texts {
		reply := s.REST(http.MethodPut, "/v1/clusters/demo/pools/a/userdata", text)
		assert.Equal(t, loads[i], reply.Code == http.StatusOK, "%.100q: %s", text, reply.Body)
	}
}
