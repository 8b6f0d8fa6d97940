//go:build integration

package boot_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/bootstore/bootstore/test/rig"
)

// system is a shell with one fetcher and only the programs that a stub may count on.
type system struct{ shell, fetcher string }

// command runs a stub on the system. Its folder is also that for temporary files.
func (s system) command(t *testing.T, stub string) rig.Command {
	bin := t.TempDir()
	temp := t.TempDir()
	for _, name := range []string{s.shell, s.fetcher, "timeout", "mktemp", "rm", "cat", "sha256sum", "grep", "sed", "chmod"} {
		program := rig.Tool(t, "busybox")
		if s != busyBox {
			program = rig.SystemTool(t, name)
		}
		require.NoError(t, os.Symlink(program, filepath.Join(bin, name)))
	}
	// With this sleep, the stub retries at once.
	const withoutPauses = `sleep() { :; }; . "$0"`
	return rig.Command{
		Args: []string{filepath.Join(bin, s.shell), "-c", withoutPauses, rig.WriteFile(t, "stub", stub)},
		Env:  []string{"PATH=" + bin, "TMPDIR=" + temp},
		Dir:  temp,
	}
}

var (
	dashWithCurl = system{shell: "dash", fetcher: "curl"}
	bashWithWget = system{shell: "bash", fetcher: "wget"}
	busyBox      = system{shell: "ash", fetcher: "wget"}

	systems = []system{dashWithCurl, bashWithWget, busyBox}
)

func TestAShellStubNamesAMissingProgram(t *testing.T) {
	t.Parallel()
	stub := stubOf(t, rig.StartServer(t), plainScript)
	// BusyBox is left out, because Debian's runs its own programs without a file for them.
	for _, s := range []system{dashWithCurl, bashWithWget} {
		for _, program := range []string{s.fetcher, "sha256sum", "grep", "mktemp"} {
			command := s.command(t, stub)
			require.NoError(t, os.Remove(filepath.Join(filepath.Dir(command.Args[0]), program)))
			result := command.Run(t)
			assert.NotZero(t, result.Code)
			assert.Contains(t, result.Stderr, program)
		}
	}
}

func TestAProvisionedMachineNeedsNoServer(t *testing.T) {
	t.Parallel()
	s := rig.StartServer(t)
	markerFile := filepath.Join(t.TempDir(), "applied")
	stub := stubOf(t, s, "#!/bin/bash\nif [ -f \""+markerFile+"\" ]; then\n"+
		"  echo \"Already applied, exiting...\"\n  exit 0\nfi\necho ran\nexit 42\n")
	for _, system := range systems {
		command := system.command(t, stub)
		assert.Equal(t, rig.Result{Stdout: "ran\n", Code: 42}, command.Run(t))
		left, err := os.ReadDir(command.Dir)
		require.NoError(t, err)
		assert.Empty(t, left, "the payload is removed")
	}
	s.Kill()
	require.NoError(t, os.WriteFile(markerFile, nil, 0o600))
	for _, system := range systems {
		assert.Equal(t, rig.Result{}, system.command(t, stub).Run(t))
	}
}

func TestCloudInitRunsAShellStubAgainUntilItHadThePayload(t *testing.T) {
	t.Parallel()
	s := rig.StartServer(t)
	s.Put("demo", "a", []byte(plainScript))
	stub := s.CLI("stub", "-c", "demo", "a").Output(t)
	dir := t.TempDir()
	machine{}.consume(t, dir, stub)
	command := dashWithCurl.command(t, stub)
	command.Args[len(command.Args)-1] = filepath.Join(dir, "instance/scripts/part-001")
	mark := filepath.Join(dir, "instance/sem/config_scripts_user")
	require.NoError(t, os.WriteFile(mark, nil, 0o600))

	assert.Equal(t, 3, command.Run(t).Code)
	assert.FileExists(t, mark, "the payload ran, although it failed")
	s.CLI("revoke", "-c", "demo", "a").Output(t)
	assert.Equal(t, 1, command.Run(t).Code)
	assert.NoFileExists(t, mark)
}

func TestAShellCanRunTheStubOfAMessageWithOneScript(t *testing.T) {
	t.Parallel()
	stub := stubOf(t, rig.StartServer(t), multipart("Content-Type: text/x-vsmp\nmem_topology=2", scriptHeader+plainScript))
	assert.Equal(t, plainScript, system{shell: "bash", fetcher: "curl"}.command(t, stub).Run(t).Stdout)
}

func TestUsersTextStaysText(t *testing.T) {
	t.Parallel()
	s := rig.StartServer(t)
	for _, text := range []string{`'; echo code; '`, `$(echo code)`, "`echo code`", `"%s%n\`, "a\necho code"} {
		if !strings.Contains(text, "\n") {
			output := dashWithCurl.command(t, stubOf(t, s, "#!/bin/echo "+text+"\n")).Output(t)
			assert.True(t, strings.HasPrefix(output, text+" /"), output)
		}
		for _, args := range [][]string{
			{"stub", "-c", text, "a"},
			{"stub", "-c", "demo", text},
			{"stub", "-c", "demo", "a", "--cloud", text},
			{"serve", "--boot-url", "http://h/" + text},
		} {
			result := s.CLI(args...).Run(t)
			assert.Regexp(t, "DNS label|is none of|is not of the form", result.Stderr)
			assert.Empty(t, result.Stdout)
		}
	}
}
