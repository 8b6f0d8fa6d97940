//go:build integration

package manual_test

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/bootstore/bootstore/test/rig"
)

// The other recipes run in clients/terraform/test and test/guest.
func TestTheRecipeForACIJobChecksAndAppliesAFolder(t *testing.T) {
	t.Parallel()
	rig.SystemTool(t, "git")
	blocks := rig.CodeBlocks(t, "recipes.md", "CI job", "sh")
	require.Len(t, blocks, 3)
	createToken, onPullRequest, onMain := blocks[0], blocks[1], blocks[2]

	s := rig.StartServer(t)
	repository := t.TempDir()
	run := func(script string, env ...string) rig.Result {
		shell := s.Shell(repository, script)
		shell.Env = append(shell.Env, "GIT_CONFIG_GLOBAL="+os.DevNull)
		shell.Env = append(shell.Env, env...)
		return shell.Run(t)
	}
	succeed := func(script string, env ...string) string {
		result := run(script, env...)
		require.Zero(t, result.Code, result.Stderr)
		return strings.TrimSpace(result.Stdout)
	}
	commit := func(files map[string]string) (id string) {
		succeed("git init -q; rm -rf pools; mkdir pools")
		for name, content := range files {
			require.NoError(t, os.WriteFile(filepath.Join(repository, "pools", name), []byte(content), 0o600))
		}
		return succeed("git add -A; git -c user.name=ci -c user.email=ci@example.com commit -qm pools; git rev-parse --short HEAD")
	}
	pool := func(name string) rig.Reply { return s.REST(http.MethodGet, "/v1/clusters/demo/pools/"+name, "") }
	asJob := "BOOTSTORE_TOKEN=" + succeed(createToken)
	withoutServer := []string{"BOOTSTORE_TOKEN=", "BOOTSTORE_SERVER=" + rig.Address(t)}

	first := commit(map[string]string{
		"cpu.sh":    "#!/bin/sh\necho one\n",
		"gpu.yaml":  "#cloud-config\n{}\n",
		"README.md": "# Pools\n",
	})
	succeed(onPullRequest, withoutServer...)
	succeed(onMain, asJob)
	assert.Equal(t, "commit "+first, pool("gpu").JSON(t)["note"])
	assert.Equal(t, "ci", pool("cpu").JSON(t)["author"])

	commit(map[string]string{"cpu.sh": "#!/bin/sh\necho two\n", "gpu.yaml": "#cloud-config\nruncmd: [\n"})
	refusal := run(onPullRequest, withoutServer...)
	assert.Equal(t, 1, refusal.Code)
	assert.Contains(t, refusal.Stdout, "gpu.yaml: refused")
	assert.Equal(t, 1, run(onMain, asJob).Code)
	assert.Equal(t, "commit "+first, pool("cpu").JSON(t)["note"])

	last := commit(map[string]string{"cpu.sh": "#!/bin/sh\necho two\n"})
	succeed(onMain, asJob)
	assert.Equal(t, "commit "+last, pool("cpu").JSON(t)["note"])
	assert.Equal(t, http.StatusNotFound, pool("gpu").Code)
}
