package api_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	bootstorev1 "github.com/bootstore/bootstore/gen/bootstore/v1"
	"github.com/bootstore/bootstore/test/fleet"
	"github.com/bootstore/bootstore/test/rig"
)

// repository is a folder, and the server that it is applied to.
type repository struct {
	t      *testing.T
	server *rig.Server
	dir    string
}

func newRepository(t *testing.T, files map[string]string) repository {
	r := repository{t: t, server: rig.StartServer(t), dir: t.TempDir()}
	for name, content := range files {
		r.write(name, content)
	}
	return r
}

func (r repository) write(name, content string) {
	path := filepath.Join(r.dir, name)
	require.NoError(r.t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(r.t, os.WriteFile(path, []byte(content), 0o600))
}

func (r repository) apply(flags ...string) rig.Command {
	return r.server.CLI(append([]string{"apply", "-c", "demo", r.dir}, flags...)...)
}

// revisions returns the current revision of each pool.
func (r repository) revisions() map[string]uint32 {
	pools, err := r.server.API.Pools(r.t.Context(), "demo")
	require.NoError(r.t, err)
	revisions := map[string]uint32{}
	for _, pool := range pools {
		revisions[pool.GetName()] = pool.GetRevision()
	}
	return revisions
}

func (r repository) adopt(pool string) {
	_, err := r.server.API.ApplyPools(r.t.Context(), &bootstorev1.ApplyPoolsRequest{
		Cluster:  "demo",
		Pools:    rig.Writes([]fleet.Pool{{Name: pool, Data: []byte(script)}}),
		Adoption: &bootstorev1.Adoption{Worker: "worker"},
	})
	require.NoError(r.t, err)
}

func TestApplyNoticesAFileThatGitHasNotCheckedOut(t *testing.T) {
	t.Parallel()
	r := newRepository(t, map[string]string{"cpu.sh": script})
	r.apply().Output(t)

	r.write("cpu.sh", "version https://git-lfs.github.com/spec/v1\noid sha256:4d7a21\nsize 12345\n")
	refused := r.apply().Run(t)
	assert.Equal(t, 1, refused.Code)
	assert.Contains(t, refused.Stderr, "this is a Git LFS pointer")
	assert.Equal(t, map[string]uint32{"cpu": 1}, r.revisions())

	r.write("cpu.sh", "../common/base.sh") // Git leaves this of a symbolic link where it cannot make one.
	assert.Contains(t, r.apply().Run(t).Stderr, `cpu.sh" is in no known format`)
	assert.NotContains(t, r.apply().Run(t).Stderr, "no known format", "the pool does not change again")
}

func TestApplyTakesARepository(t *testing.T) {
	t.Parallel()
	r := newRepository(t, map[string]string{
		"LICENSE":          "MIT License\n",
		"readme.md":        "# Pools\n",
		"main.tf":          "terraform {}\n",
		".bootstoreignore": "\ufeffdeploy.sh\r\n",
		"deploy.sh":        script,
		"cpu.sh":           "#!/bin/sh\r\necho one\r\n",
		"custom.json":      "{}\n",
	})
	r.server.Put("demo", "readme", []byte("# Pools\n"))
	first := r.apply("-m", "Begin").Run(t)
	require.Zero(t, first.Code, first.Stderr)
	assert.Regexp(t, `(?s)LICENSE": documentation.*deploy.sh": ignored by line 1.*main.tf": .*readme.md": `, first.Stderr)
	assert.Contains(t, first.Stderr, `pool "readme" stays as it is`)
	assert.Contains(t, first.Stderr, `custom.json" is in no known format`)
	stored := map[string]uint32{"cpu": 1, "custom": 1, "readme": 1}
	assert.Equal(t, stored, r.revisions())
	assert.Regexp(t, `\nNote +Begin\n`, r.server.CLI("show", "-c", "demo", "cpu").Output(t))
	assert.NotContains(t, r.apply("--diff", "--exit-code").Output(t), "@@")

	r.write("cpu.sh", "#!/bin/sh\r\necho two\r\n")
	r.write("gpu.sh", "#!/bin/sh\n")
	preview := r.apply("--diff", "--exit-code").Run(t)
	assert.Equal(t, 1, preview.Code)
	assert.Contains(t, preview.Stdout, "--- cpu@1\n+++ "+r.dir+"/cpu.sh\n@@ -1,2 +1,2 @@\n #!/bin/sh\n-echo one\n+echo two\n")
	assert.Contains(t, preview.Stdout, "--- /dev/null\n+++ "+r.dir+"/gpu.sh\n")

	r.write("broken.yaml", "# cloud-config\nruncmd: [a]\n")
	assert.Contains(t, r.apply().Run(t).Stderr, `broken.yaml: pool "broken": the first line is mistyped`)
	assert.Equal(t, 2, r.apply("--diff", "--exit-code").Run(t).Code)
	checked := r.server.CLI("check", r.dir).Run(t)
	assert.Equal(t, 1, checked.Code)
	assert.Contains(t, checked.Stderr, "1 of 4 files did not pass")
	assert.Equal(t, stored, r.revisions())
}

func TestPruneDeletesOnlyThePoolsThatWereAgreedTo(t *testing.T) {
	t.Parallel()
	r := newRepository(t, map[string]string{
		"cpu.sh": script, "ignored.sh": script, ".bootstoreignore": "ignored.*", "old/moved.sh": script, "readme.md": "Hello",
	})
	for _, pool := range []string{"cpu", "gone", "edited", "adopted", "ignored", "moved", "readme"} {
		r.server.Put("demo", pool, []byte(script))
	}
	r.adopt("owned")
	before := r.revisions()

	var preview struct{ Deleted []string }
	require.NoError(t, json.Unmarshal([]byte(r.apply("--prune", "--diff", "--yes", "-o", "json").Output(t)), &preview))
	assert.Equal(t, []string{"adopted", "edited", "gone"}, preview.Deleted)
	assert.Contains(t, r.apply("--prune").Run(t).Stderr, "add --yes")
	assert.Equal(t, 1, runOnTerminal(t, r.apply("--prune"), typing("")).Code)
	empty := filepath.Dir(rig.WriteFile(t, "LICENSE", "MIT"))
	assert.Contains(t, r.server.CLI("apply", "-c", "demo", empty, "--prune", "--yes").Run(t).Stderr, "has no files")
	wrong := filepath.Dir(rig.WriteFile(t, "deploy.sh", script))
	assert.Contains(t, r.server.CLI("apply", "-c", "demo", wrong, "--prune", "--yes").Run(t).Stderr, "may be the wrong one")
	assert.Equal(t, before, r.revisions())

	raced := runOnTerminal(t, r.apply("--prune"), func() string {
		r.server.Put("demo", "edited", []byte(script+"echo more\n"))
		r.adopt("adopted")
		return "y"
	})
	assert.Equal(t, 1, raced.Code)
	assert.Contains(t, raced.Stdout, `pool "edited" has changed meanwhile`)
	want := map[string]uint32{"cpu": 1, "edited": 2, "adopted": 1, "ignored": 1, "moved": 1, "readme": 1, "owned": 1}
	assert.Equal(t, want, r.revisions())

	assert.Regexp(t, `\nedited .* deleted\n`, r.apply("--prune", "--yes").Output(t))
	delete(want, "edited")
	assert.Equal(t, want, r.revisions())
}
