//go:build integration

// Package terraform_test runs the provider in real OpenTofu, against a real server.
package terraform_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/bootstore/bootstore/test/rig"
)

const (
	providerProgram  = "terraform-provider-bootstore"
	requiredProvider = `terraform {
  required_providers {
    bootstore = { source = "bootstore.internal/bootstore/bootstore" }
  }
}
`
)

// workspace is a folder with a configuration, and a user who runs OpenTofu in it.
type workspace struct {
	t         *testing.T
	dir, home string
	env       []string
}

// emptyWorkspace has no provider yet, and no CLI configuration. Its proxy is a closed port, so it can reach no registry.
func emptyWorkspace(t *testing.T, s *rig.Server) *workspace {
	w := &workspace{t: t, dir: t.TempDir(), home: t.TempDir()}
	folders := []string{filepath.Dir(rig.Tool(t, "tofu")), filepath.Dir(s.Path), os.Getenv("PATH")}
	w.env = s.CLI().Env
	w.env = append(w.env,
		"HOME="+w.home,
		"PATH="+strings.Join(folders, string(os.PathListSeparator)),
		"HTTPS_PROXY=http://"+rig.Address(t),
		"XDG_CONFIG_HOME=",
		"XDG_DATA_HOME=",
		"TF_CLI_CONFIG_FILE=",
		"TF_CLI_ARGS=-no-color",
		"TF_INPUT=0",
		"TF_PLUGIN_CACHE_DIR=",
		// By default each of the many starts of the provider makes two certificates, for its socket to OpenTofu.
		"TF_DISABLE_PLUGIN_TLS=1",
	)
	return w
}

// newWorkspace has the provider installed, and this configuration.
func newWorkspace(t *testing.T, s *rig.Server, configuration string) *workspace {
	w := emptyWorkspace(t, s)
	mirror := filepath.Join(w.home, ".terraform.d", "plugins")
	folder := filepath.Join(mirror, "bootstore.internal/bootstore/bootstore/0.0.1", runtime.GOOS+"_"+runtime.GOARCH)
	require.NoError(t, os.MkdirAll(folder, 0o700))
	require.NoError(t, os.Symlink(rig.BinaryWithoutRace(t, providerProgram), filepath.Join(folder, providerProgram)))
	w.write("versions.tf", requiredProvider)
	w.tofu("init")
	w.write("main.tf", configuration)
	return w
}

func (w *workspace) write(name, content string) {
	path := filepath.Join(w.dir, name)
	require.NoError(w.t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(w.t, os.WriteFile(path, []byte(content), 0o600))
}

func (w *workspace) read(name string) string { return rig.ReadFile(w.t, filepath.Join(w.dir, name)) }

// edit replaces a text in the configuration.
func (w *workspace) edit(old, replacement string) {
	w.t.Helper()
	configuration := w.read("main.tf")
	require.Contains(w.t, configuration, old)
	w.write("main.tf", strings.ReplaceAll(configuration, old, replacement))
}

// shell runs a script in the folder, and returns its standard output.
func (w *workspace) shell(script string) string {
	w.t.Helper()
	return rig.Command{Args: []string{"sh", "-e", rig.WriteFile(w.t, "script", script)}, Env: w.env, Dir: w.dir}.Output(w.t)
}

var whiteSpace = regexp.MustCompile(`\s+`)

// run returns all that OpenTofu prints as one line, since it wraps its messages.
func (w *workspace) run(exitStatus int, args ...string) string {
	w.t.Helper()
	result := rig.Command{Args: append([]string{rig.Tool(w.t, "tofu")}, args...), Env: w.env, Dir: w.dir}.Run(w.t)
	require.Equal(w.t, exitStatus, result.Code, "tofu %v\n%s%s", args, result.Stdout, result.Stderr)
	return whiteSpace.ReplaceAllString(result.Stdout+result.Stderr, " ")
}

func (w *workspace) tofu(args ...string) string {
	w.t.Helper()
	return w.run(0, args...)
}

func (w *workspace) fail(args ...string) string {
	w.t.Helper()
	return w.run(1, args...)
}

func (w *workspace) apply(args ...string) string {
	w.t.Helper()
	return w.tofu(append([]string{"apply", "-auto-approve"}, args...)...)
}

func (w *workspace) requireEmptyPlan() {
	w.t.Helper()
	assert.NotContains(w.t, w.tofu("plan", "-detailed-exitcode"), "Warning")
}

// output returns a text output from the state.
func (w *workspace) output(name string) string {
	var state struct {
		Outputs map[string]struct{ Value string }
	}
	require.NoError(w.t, json.Unmarshal([]byte(w.read("terraform.tfstate")), &state))
	require.Contains(w.t, state.Outputs, name)
	return state.Outputs[name].Value
}

// secretOutput is the configuration of a sensitive output.
func secretOutput(name, expression string) string {
	return fmt.Sprintf("\noutput %q {\n  value = %s\n  sensitive = true\n}\n", name, expression)
}

// script is a payload that prints a line.
func script(line string) string { return "#!/bin/sh\necho " + line + "\n" }

// boot runs a shell stub as a machine would, and returns what the payload printed.
func boot(t *testing.T, stub string) string {
	t.Helper()
	return strings.TrimSpace(machine(t, stub).Output(t))
}

func machine(t *testing.T, stub string) rig.Command {
	return rig.Command{Args: []string{"sh", rig.WriteFile(t, "user-data", stub)}, Env: []string{"HOME=" + t.TempDir()}}
}

// curl calls a REST route with the admin token.
func curl(t *testing.T, s *rig.Server, method, route, body string) string {
	t.Helper()
	args := []string{rig.SystemTool(t, "curl"), "-fsS", "-H", "Authorization: Bearer " + s.Token(), "-X", method}
	if body != "" {
		args = append(args, "--data-binary", "@-")
	}
	return rig.Command{Args: append(args, s.HTTPURL+route), Stdin: []byte(body)}.Output(t)
}
