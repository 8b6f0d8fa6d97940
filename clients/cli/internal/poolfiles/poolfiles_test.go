package poolfiles_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/bootstore/bootstore/clients/cli/internal/poolfiles"
	"github.com/bootstore/bootstore/internal/limits"
)

const script = "#!/bin/sh\necho hello\n"

func folderWith(t *testing.T, files map[string]string) string {
	dir := t.TempDir()
	for name, content := range files {
		path := filepath.Join(dir, name)
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
		require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	}
	return dir
}

// taken returns the names of the files that Select takes.
func taken(t *testing.T, paths ...string) (names []string) {
	selection, err := poolfiles.Select(paths...)
	require.NoError(t, err)
	for _, file := range selection.Files {
		names = append(names, filepath.Base(file.Path))
	}
	return names
}

func gzipped(t *testing.T, content string) string {
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	_, err := writer.Write([]byte(content))
	require.NoError(t, err)
	require.NoError(t, writer.Close())
	return packed.String()
}

func utf16(t *testing.T, text string) string {
	encoded, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	require.NoError(t, err)
	return encoded
}

func TestWhatIsPlainlyNotUserDataIsSkippedUnlessItIsNamed(t *testing.T) {
	var archive bytes.Buffer
	require.NoError(t, tar.NewWriter(&archive).WriteHeader(&tar.Header{Name: "a"}))
	others := map[string]string{
		"LICENSE":            "MIT License\n",
		"OWNERS":             "approvers:\n- a\n",
		"readme.md":          "# cloud-config\n\nOur pools.\n",
		"usage.md":           "```sh\n" + script + "```\n",
		"ideas.txt":          "Rotate the keys, then the CA.\n",
		"main.tf":            "# cloud-init\nresource \"a\" \"b\" {}\n",
		"terraform.tfstate":  `{"version": 4}`,
		"Makefile":           "#!/usr/bin/make -f\nall:\n",
		"go.mod":             "module a\n",
		"main.c":             "#include <stdio.h>\n",
		"__init__.py":        "",
		"package.json":       `{"name": "a"}`,
		"docker-compose.yml": "services:\n  a: {}\n",
		"secret.yaml":        "---\napiVersion: v1\nkind: Secret\nstringData:\n  a: |\n    #cloud-config\n",
		"windows.yaml":       "\ufeffapiVersion: apps/v1\r\nkind: Deployment\r\n",
		"logo":               "\x89PNG\r\n\x1a\n\x00",
		"logo.svg":           "<svg/>",
		"release.tgz":        gzipped(t, archive.String()),
		"dump.sql.gz":        gzipped(t, "select 1;\n"),
		"ca.key":             "secret",
		"cpu.sh~":            script,
		"#cpu.sh#":           script,
		".cpu.sh":            script,
		"disk.bin":           "",
	}
	dir := folderWith(t, others)
	require.NoError(t, os.WriteFile(filepath.Join(dir, "cpu.sh"), []byte(script), 0o600))
	require.NoError(t, os.Truncate(filepath.Join(dir, "disk.bin"), 1<<33))
	require.NoError(t, os.Symlink("nowhere", filepath.Join(dir, "gone.md")))
	require.NoError(t, os.Symlink(".", filepath.Join(dir, "loop")))
	selection, err := poolfiles.Select(dir)
	require.NoError(t, err)
	assert.Equal(t, []poolfiles.File{{Path: filepath.Join(dir, "cpu.sh")}}, selection.Files)
	assert.Len(t, selection.Skipped, len(others)+2)
	for name := range others {
		assert.Equal(t, []string{name}, taken(t, filepath.Join(dir, name)))
	}
}

func TestWhatMayBeMeantAsUserDataIsTaken(t *testing.T) {
	files := map[string]string{
		"mistyped.yaml":     "# cloud-config\nruncmd: [a]\n",
		"values.yaml":       "#cloud_config\nruncmd: [a]\n",
		"headless.txt":      "runcmd:\n- a\n",
		"butane.yaml":       "variant: fcos\nversion: 1.5.0\n",
		"empty.yaml":        "",
		"setup.py":          "# !/usr/bin/python3\n",
		"init.py":           "#!/usr/bin/python3\n",
		"bare.txt":          "echo hello\n",
		"heredoc.sh":        "cat <<E\napiVersion: v1\nkind: Pod\nE\n",
		"notes.md":          "#cloud-config\n",
		"wide.md":           utf16(t, "#cloud-config\n"),
		"Worker":            script,
		"Talos":             "version: v1alpha1\nmachine:\n  type: worker\n",
		"siderolink.yaml":   "apiVersion: v1alpha1\nkind: SideroLinkConfig\n",
		"nodeadm.yaml":      "---\napiVersion: node.eks.aws/v1alpha1\nkind: NodeConfig\n",
		"bottlerocket.toml": "[settings.kubernetes]\n",
		"windows.txt":       "Rem cmd\r\n",
		"custom.json":       `{"registry": "a"}`,
		"opaque.bin":        "\x00\x01\xff",
		"packed.gz":         gzipped(t, script),
		"damaged.gz":        gzipped(t, script)[:15],
		"large.sh":          script,
	}
	dir := folderWith(t, files)
	require.NoError(t, os.Truncate(filepath.Join(dir, "large.sh"), limits.Payload+1))
	require.NoError(t, os.Symlink("init.py", filepath.Join(dir, "linked.sh")))
	require.NoError(t, os.Symlink("nowhere", filepath.Join(dir, "dangling.sh")))
	selection, err := poolfiles.Select(dir)
	require.NoError(t, err)
	assert.Empty(t, selection.Skipped)
	assert.Len(t, selection.Files, len(files)+2)
	require.ErrorContains(t, selection.CheckNames(), `pool name "Worker" is not a DNS label`)
}

func TestTheIgnoreFileIsReadAsPeopleSaveIt(t *testing.T) {
	const windows = "deploy.sh\r\n# drafts\r\n\r\ndraft-[!k]*  \r\n!main.tf\r\n"
	for name, rules := range map[string]string{
		"plain":  "deploy.sh\ndraft-*\n!draft-kept.sh\n!/main.tf",
		"CRLF":   windows,
		"CR":     "deploy.sh\rdraft-a.sh\r!main.tf\r",
		"BOM":    "\ufeff" + windows,
		"UTF-16": utf16(t, windows),
	} {
		dir := folderWith(t, map[string]string{
			poolfiles.IgnoreFile: rules, "deploy.sh": script, "draft-a.sh": script, "draft-kept.sh": script, "main.tf": "a",
		})
		assert.Equal(t, []string{"draft-kept.sh", "main.tf"}, taken(t, dir), name)
		assert.Equal(t, []string{"deploy.sh"}, taken(t, filepath.Join(dir, "deploy.sh")), name)
	}
	_, err := poolfiles.Select(folderWith(t, map[string]string{poolfiles.IgnoreFile: "\n[[:nope:]]\n", "a.sh": script}))
	require.ErrorContains(t, err, ".bootstoreignore:2")
}

func TestIgnoreFilesCountUpToTheRootOfTheRepository(t *testing.T) {
	dir := folderWith(t, map[string]string{
		".bootstoreignore":            "*\n",
		"repo/.git/HEAD":              "",
		"repo/.bootstoreignore":       "pools/a.sh\nb.sh\nc.sh\n/d.sh\n",
		"repo/pools/.bootstoreignore": "!c.sh\n",
		"repo/pools/a.sh":             script,
		"repo/pools/b.sh":             script,
		"repo/pools/c.sh":             script,
		"repo/pools/d.sh":             script,
		"plain/e.sh":                  script,
	})
	assert.Equal(t, []string{"c.sh", "d.sh"}, taken(t, filepath.Join(dir, "repo", "pools")))
	assert.Equal(t, []string{"e.sh"}, taken(t, filepath.Join(dir, "plain")))
}
