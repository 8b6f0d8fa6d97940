//go:build integration

package boot_test

import (
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/bootstore/bootstore/test/rig"
)

// The payload is over before a slow machine has started the programs that copy its output.
func TestAQuickPayloadLosesNoOutputToItsReport(t *testing.T) {
	t.Parallel()
	s := rig.StartServer(t)
	s.Put("demo", "a", []byte("#!/bin/sh\necho out\necho err >&2\n"))
	s.REST(http.MethodPatch, "/v1/clusters/demo/pools/a", `{"bootOutput": true}`).JSON(t)
	stub := rig.WriteFile(t, "stub", s.CLI("stub", "-c", "demo", "a").Output(t))

	slowTee := rig.WriteFile(t, "tee", "#!/bin/sh\nsleep 0.3\nPATH=${PATH#*:} exec tee \"$@\"\n")
	require.NoError(t, os.Chmod(slowTee, 0o700))
	path := "PATH=" + filepath.Dir(slowTee) + ":" + os.Getenv("PATH")
	// The pipe to sort ends only when the copying has.
	result := rig.Command{Args: []string{"sh", "-c", `sh "$0" 2>&1 | sort`, stub}, Env: []string{path}}.Run(t)
	require.Equal(t, "err\nout\n", result.Stdout)
}
