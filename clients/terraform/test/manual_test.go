//go:build integration

package terraform_test

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/bootstore/bootstore/test/rig"
)

// installation returns the manual's commands for an archive and for a checkout.
func installation(t *testing.T) (fromArchive, fromCheckout string) {
	blocks := rig.CodeBlocks(t, "terraform.md", "Install", "sh")
	require.Len(t, blocks, 2)
	return blocks[0], blocks[1]
}

func TestTheManualsInstallationAndExamplesRun(t *testing.T) {
	t.Parallel()
	s := rig.StartServer(t)
	w := emptyWorkspace(t, s)
	require.NoError(t, os.Symlink(filepath.Dir(rig.BinaryWithoutRace(t, providerProgram)), filepath.Join(w.dir, "bin")))
	stateHome := t.TempDir()
	require.NoError(t, os.Symlink(s.Dir, filepath.Join(stateHome, "bootstore")))
	// Go keeps its counters in the home folder, unless it has another place for them.
	configHome, err := os.UserConfigDir()
	require.NoError(t, err)
	w.env = append(w.env, "BOOTSTORE_TOKEN=", "XDG_STATE_HOME="+stateHome)

	_, fromCheckout := installation(t)
	w.shell("export XDG_CONFIG_HOME='" + configHome + "'\n" + fromCheckout)
	w.write("main.tf", rig.CodeBlocks(t, "terraform.md", "Example", "hcl")[0])
	w.write("machines.tf", rig.CodeBlocks(t, "terraform.md", "bootstore_stub", "hcl")[0])
	output := w.shell(rig.CodeBlocks(t, "terraform.md", "Example", "sh")[0])
	assert.Contains(t, output, "4 added")
	assert.True(t, strings.HasSuffix(output, "\nhello\n"), output)
}

func TestTheProviderInstallsFromAnArchive(t *testing.T) {
	t.Parallel()
	w := emptyWorkspace(t, rig.StartServer(t))
	// This is a checkout with the real scripts/dist. Its `make build` only links to the provider that is built already.
	w.write("checkout/scripts/dist", rig.ReadFile(t, rig.Path("scripts", "dist")))
	w.write("checkout/Makefile", "build:\n\tmkdir -p $(OUT) && ln -s '"+rig.BinaryWithoutRace(t, providerProgram)+"' $(OUT)\n")
	w.write("checkout/LICENSE", "")
	w.write("checkout/README.md", "")
	w.env = append(w.env, "PLATFORMS="+runtime.GOOS+"/"+runtime.GOARCH)
	w.write("versions.tf", requiredProvider)

	fromArchive, _ := installation(t)
	for _, build := range []struct{ version, providerVersion string }{{"v1.2.3-4-gabcdef0", "v0.0.1"}, {"v1.2.3", "v1.2.3"}} {
		w.shell("cd checkout; bash scripts/dist " + build.version + "; cd dist; tar -xzf *.tar.gz; cd */\n" + fromArchive)
		assert.Contains(t, w.tofu("init", "-upgrade"), "Installed bootstore.internal/bootstore/bootstore "+build.providerVersion)
	}
}
