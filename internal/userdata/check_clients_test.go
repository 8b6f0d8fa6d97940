//go:build integration

package userdata_test

import (
	"encoding/json"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/bootstore/bootstore/internal/placeholder"
	"github.com/bootstore/bootstore/internal/userdata"
	"github.com/bootstore/bootstore/test/rig"
)

func onAMachine(payload string) []byte {
	if userdata.Detect([]byte(payload)) == userdata.Gzip {
		return []byte(payload)
	}
	return placeholder.Find([]byte(payload)).FillWithSamples([]byte(payload))
}

// judgement is what testdata/judge.py says of a payload.
type judgement struct {
	Failures, Unread []string
	Schema           string
}

func askCloudInit(t *testing.T, payloads [][]byte) []judgement {
	t.Helper()
	input, err := json.Marshal(payloads)
	require.NoError(t, err)
	const packages = "/usr/lib/python3/dist-packages"
	output := rig.Command{
		Args:  []string{rig.Tool(t, "python"), "-B", "testdata/judge.py"},
		Stdin: input,
		Env:   []string{"PYTHONPATH=" + rig.Tool(t, "cloud-init") + packages + ":" + rig.Tool(t, "configobj") + packages},
	}.Output(t)
	var judgements []judgement
	require.NoError(t, json.Unmarshal([]byte(output), &judgements))
	require.Len(t, judgements, len(payloads))
	return judgements
}

func TestCloudInitAgreesWithTheCases(t *testing.T) {
	names := slices.Sorted(maps.Keys(cloudInitCases))
	var payloads [][]byte
	for _, name := range names {
		payloads = append(payloads, onAMachine(cloudInitCases[name].payload))
	}
	for i, judged := range askCloudInit(t, payloads) {
		c := cloudInitCases[names[i]]
		if c.refusal != "" || c.forAnotherReader {
			assert.NotEmpty(t, judged.Failures, names[i])
		} else if c.warning == "" {
			assert.Empty(t, judged.Failures, names[i])
		}
	}
}

func TestCloudInitsExamplesGetNoFalseFindings(t *testing.T) {
	folder := rig.Tool(t, "cloud-init") + "/usr/share/doc/cloud-init/examples"
	paths, err := filepath.Glob(folder + "/*.txt*")
	require.NoError(t, err)
	require.Greater(t, len(paths), 30)
	paths = append(paths, folder+"/seed/user-data")
	var examples [][]byte
	for _, path := range paths {
		example, err := userdata.Unpacked([]byte(rig.ReadFile(t, path)))
		require.NoError(t, err)
		examples = append(examples, example)
	}
	for i, judged := range askCloudInit(t, examples) {
		cleaned, err := userdata.Clean(examples[i])
		require.NoError(t, err, paths[i])
		if judged.Schema != "" {
			continue
		}
		// The schema of cloud-init 22.4 allows any top-level key, and two examples misspell `package_update`.
		for _, warning := range cleaned.Warnings {
			isNamed := func(key string) bool { return strings.Contains(warning, "know the key `"+key+"`") }
			assert.True(t, slices.ContainsFunc(judged.Unread, isNamed), "%s: %s", paths[i], warning)
		}
	}
}

func TestBashAgreesWithTheCases(t *testing.T) {
	for name, c := range shellCases {
		// Bash is told to read the whole of a script, so it would also object to a tail that is data.
		if c.warning != "" {
			result := rig.Command{Args: []string{rig.SystemTool(t, "bash"), "-n"}, Stdin: onAMachine(c.payload)}.Run(t)
			assert.NotEmpty(t, result.Stderr, name)
		}
	}
}

func TestIgnitionAgreesWithTheCases(t *testing.T) {
	for name, c := range ignitionCases {
		config := rig.WriteFile(t, "config.ign", onAMachine(c.payload))
		dir := filepath.Dir(config)
		result := rig.Command{
			Args: []string{
				rig.Tool(t, "ignition"), "-platform", "file", "-stage", "fetch", "-root", dir, "-log-to-stdout",
				"-config-cache", dir + "/out", "-state-file", dir + "/state", "-neednet", dir + "/neednet",
			},
			Env: []string{"IGNITION_CONFIG_FILE=" + config, "IGNITION_SYSTEM_CONFIG_DIR=" + dir + "/none"},
		}.Run(t)
		assert.Equal(t, c.refusal != "" || c.forAnotherReader, result.Code != 0, "%s: %s", name, result.Stdout)
	}
}
