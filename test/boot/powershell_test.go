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

// powerShell runs userData as an agent on Windows does: it writes the script to a file, and gives that to PowerShell.
// dataDir stands for the account's LocalApplicationData.
func powerShell(t *testing.T, dataDir, userData string) rig.Command {
	if _, fromTag, hasTags := strings.Cut(userData, "<powershell>"); hasTags {
		userData, _, _ = strings.Cut(fromTag, "</powershell>")
	}
	// On Linux, sleep is the program. With this one, the stub retries at once.
	bin := t.TempDir()
	require.NoError(t, os.Symlink(rig.SystemTool(t, "true"), filepath.Join(bin, "sleep")))
	return rig.Command{
		Args: []string{rig.Tool(t, "pwsh"), "-NonInteractive", "-File", rig.WriteFile(t, "user-data.ps1", userData)},
		Env: []string{
			"PATH=" + bin, "HOME=" + t.TempDir(), "XDG_DATA_HOME=" + dataDir,
			// The process that sends reports may outlive the test, and writes here when it ends.
			"XDG_CACHE_HOME=" + filepath.Join(os.TempDir(), "bootstore-test-powershell-cache"),
			"POWERSHELL_TELEMETRY_OPTOUT=1", "POWERSHELL_UPDATECHECK=Off",
		},
	}
}

func TestAPowerShellStubRunsLikeItsPayload(t *testing.T) {
	t.Parallel()
	s := rig.StartServer(t)
	// The script prints itself, shows whether it sees anything of the stub, and goes on after an error.
	const script = "\r\nparam($a='hunter2')\r\nGet-Content $PSCommandPath # <<BOOTSTRAP_TOKEN>> <<MACHINE_NAME>>\r\n" +
		"\"$k $ErrorActionPreference\"\r\n1/0\r\nexit 7\r\n"
	for name, payload := range map[string]string{
		"a header": "#ps1_sysnative" + script + "# ü",
		"tags":     "<runAsLocalSystem>true</runAsLocalSystem><powershell>" + script + "</powershell>",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			inline := powerShell(t, t.TempDir(), fillPlaceholders(payload)).Run(t)
			require.Equal(t, 7, inline.Code, inline.Stderr)
			stub := stubOf(t, s, payload)
			assert.NotContains(t, stub, "hunter2")
			dataDir := t.TempDir()
			result := powerShell(t, dataDir, fillPlaceholders(stub)).Run(t)
			assert.Equal(t, inline.Stdout, result.Stdout, result.Stderr)
			assert.Equal(t, inline.Code, result.Code)
			left, err := filepath.Glob(dataDir + "/bootstore*")
			require.NoError(t, err)
			assert.Empty(t, left, "the payload is removed")
		})
	}
}

func TestAPersistentScriptNeedsNoServerOnLaterBoots(t *testing.T) {
	t.Parallel()
	s := rig.StartServer(t)
	stub := stubOf(t, s, gzipped("<powershell>'ran'</powershell><persist>true</persist>"))
	assert.Contains(t, stub, "</powershell><persist>true</persist>")
	boot := powerShell(t, t.TempDir(), stub)
	assert.Equal(t, "ran\n", boot.Output(t))
	s.Kill()
	assert.Equal(t, "ran\n", boot.Output(t))
}
