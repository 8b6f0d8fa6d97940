//go:build integration

package guest_test

import (
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/bootstore/bootstore/test/rig"
)

func TestTheRecipeForPXEBootsFromIPXEToCloudInit(t *testing.T) {
	onEachRelease(t, func(t *testing.T, r release) {
		s := startServer(t)
		// With kernel arguments of any kind, the machine has no seed disk.
		m := newMachine(t, r, seed{kernelArguments: "from-ipxe"})
		require.NoError(t, os.Symlink(r.file(t, "kernel"), m.path("vmlinuz")))
		require.NoError(t, os.Symlink(m.path("initramfs"), m.path("initrd.img")))
		images := httptest.NewServer(http.FileServer(http.Dir(m.dir)))
		t.Cleanup(images.Close)

		writesLog := func(text string) string {
			return "#cloud-config\nwrite_files: [{path: /srv/log, content: " + text + "}]\n"
		}
		require.NoError(t, os.WriteFile(m.path("metal.yaml"), []byte(writesLog("first")), 0o600))
		recipe := s.Shell(m.dir, rig.CodeBlocks(t, "recipes.md", "PXE on bare metal", "sh")[0])
		recipe.Env = append(recipe.Env, "IMAGES="+seenFromGuest(images.URL), "KERNEL_ARGUMENTS="+baseKernelArguments)
		recipe.Output(t)
		s.CLI("put", "-c", "demo", "metal", rig.WriteFile(t, "metal.yaml", writesLog("second"))).Output(t)

		devices := m.args[slices.Index(m.args, "-device"):]
		m.args = append([]string{"-kernel", r.file(t, "ipxe.lkrn"), "-initrd", m.path("boot.ipxe")}, devices...)
		booted := m.boot()
		assert.Empty(t, booted.Errors)
		assert.Equal(t, "second", booted.Files["log"])
	})
}
