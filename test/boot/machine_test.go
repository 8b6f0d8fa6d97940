//go:build integration

package boot_test

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"maps"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/bootstore/bootstore/test/rig"
)

const (
	bootstrapToken = "abcdef.0123456789abcdef"
	machineName    = "shoot-cpu-z1-7d9f-x2k"
)

// fillPlaceholders fills in the placeholders as machine-controller-manager does.
func fillPlaceholders(userData string) string {
	values := map[string]string{"<<BOOTSTRAP_TOKEN>>": bootstrapToken, "<<MACHINE_NAME>>": machineName}
	for placeholder, value := range values {
		if !strings.Contains(userData, placeholder) {
			placeholder = url.QueryEscape(placeholder)
			value = url.QueryEscape(value)
		}
		userData = strings.ReplaceAll(userData, placeholder, value)
	}
	return userData
}

func gzipped(text string) string {
	var packed bytes.Buffer
	zipper := gzip.NewWriter(&packed)
	_, _ = zipper.Write([]byte(text + strings.Repeat("\n", 200))) // enough to be compressed, not stored
	_ = zipper.Close()
	return packed.String()
}

// stubReply stores a payload in a pool of its own, and asks for its stub.
func stubReply(s *rig.Server, payload string) rig.Reply {
	pool := s.Put("demo", fmt.Sprintf("p%x", crc32.ChecksumIEEE([]byte(payload))), []byte(payload))
	return s.REST(http.MethodGet, "/v1/clusters/demo/pools/"+pool.GetName()+"/stub", "")
}

func stubOf(t *testing.T, s *rig.Server, payload string) string {
	t.Helper()
	reply := stubReply(s, payload)
	require.Equal(t, http.StatusOK, reply.Code, reply.Body)
	require.Regexp(t, `^[\t\r\n -~]+$`, reply.Body)
	require.Equal(t, reply.Body, stubReply(s, payload).Body, "a stub is deterministic")
	return reply.Body
}

// machine is the environment of a boot client.
type machine struct{ env []string }

// trusting returns a machine whose image has the CA.
func trusting(ca string) machine {
	return machine{env: []string{"SSL_CERT_FILE=" + ca, "REQUESTS_CA_BUNDLE=" + ca, "CURL_CA_BUNDLE=" + ca}}
}

func (m machine) pythonEnv(t *testing.T) []string {
	const packages = "/usr/lib/python3/dist-packages"
	path := rig.Tool(t, "cloud-init") + packages + ":" + rig.Tool(t, "configobj") + packages
	return append([]string{"PYTHONPATH=" + path}, m.env...)
}

// cloudInit runs testdata/cloud_init.py, and decodes what it prints into result.
func (m machine) cloudInit(t *testing.T, result any, input string, args ...string) {
	t.Helper()
	output := rig.Command{
		Args:  append([]string{rig.Tool(t, "python"), "-B", "testdata/cloud_init.py"}, args...),
		Stdin: []byte(input),
		Env:   m.pythonEnv(t),
	}.Output(t)
	require.NoError(t, json.Unmarshal([]byte(output), result))
}

// bootResult is what cloud-init made of userData.
type bootResult struct {
	// Files holds its scripts, boothooks and merged configs, by path.
	Files    map[string]string
	Warnings []string
	// Error would fail the boot.
	Error string
	// output is what a stub or a boothook printed.
	output string
}

// cloudInitCommand gives userData, and perhaps vendor data, to a cloud-init that keeps its state in dir.
func (m machine) cloudInitCommand(t *testing.T, dir, userData string, vendorData ...string) rig.Command {
	args := []string{rig.Tool(t, "python"), "testdata/cloud_init_boot.py", dir, rig.WriteFile(t, "user-data", userData)}
	return rig.Command{Args: append(args, vendorData...), Env: m.pythonEnv(t)}
}

// consume runs cloudInitCommand.
func (m machine) consume(t *testing.T, dir, userData string, vendorData ...string) (result bootResult) {
	t.Helper()
	run := m.cloudInitCommand(t, dir, userData, vendorData...).Run(t)
	resultStart := strings.LastIndex(strings.TrimSpace(run.Stdout), "\n") + 1
	require.NoError(t, json.Unmarshal([]byte(run.Stdout[resultStart:]), &result), run.Stderr)
	result.output = run.Stdout[:resultStart]
	return result
}

// bootCloudInit returns what a first boot leaves, with what each script did in place of its text.
func (m machine) bootCloudInit(t *testing.T, userData string) bootResult {
	t.Helper()
	dir := t.TempDir()
	result := m.consume(t, dir, fillPlaceholders(userData))
	require.Empty(t, result.Error)
	require.NotEmpty(t, strings.Join(slices.Collect(maps.Values(result.Files)), ""))
	for path := range result.Files {
		if strings.Contains(path, "scripts/") {
			script := rig.Command{Args: []string{filepath.Join(dir, path)}, Dir: t.TempDir(), Env: m.env}
			result.Files[path] = fmt.Sprint(script.Run(t))
		}
	}
	return result
}

// sortEntries sorts the lists of files, units and drop-ins, whose order has no effect.
func sortEntries(value any) {
	switch value := value.(type) {
	case map[string]any:
		for _, member := range value {
			sortEntries(member)
		}
	case []any:
		key := func(entry any) string {
			object, _ := entry.(map[string]any)
			return fmt.Sprint(object["path"], object["name"])
		}
		slices.SortStableFunc(value, func(a, b any) int { return strings.Compare(key(a), key(b)) })
		for _, entry := range value {
			sortEntries(entry)
		}
	}
}

// bootIgnition returns the config that Ignition would act on, without how it was fetched.
func (m machine) bootIgnition(t *testing.T, userData string) (config map[string]any) {
	t.Helper()
	dir := t.TempDir()
	file := func(name string) string { return filepath.Join(dir, name) }
	require.NoError(t, os.WriteFile(file("in"), []byte(userData), 0o600))
	rig.Command{
		Args: []string{
			rig.Tool(t, "ignition"), "-platform", "file", "-stage", "fetch", "-root", dir, "-log-to-stdout",
			"-config-cache", file("out"), "-state-file", file("state"), "-neednet", file("neednet"),
		},
		Env: append([]string{"IGNITION_CONFIG_FILE=" + file("in"), "IGNITION_SYSTEM_CONFIG_DIR=" + file("none")}, m.env...),
	}.Output(t)
	require.NoError(t, json.Unmarshal([]byte(rig.ReadFile(t, file("out"))), &config))
	delete(config["ignition"].(map[string]any), "config")
	delete(config["ignition"].(map[string]any), "security")
	sortEntries(config)
	return config
}
