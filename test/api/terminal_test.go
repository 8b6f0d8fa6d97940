package api_test

import (
	"context"
	"io"
	"os/exec"
	"strings"
	"testing"

	"github.com/creack/pty"
	"github.com/stretchr/testify/require"

	"github.com/bootstore/bootstore/test/rig"
)

// runOnTerminal runs a command on a pseudo-terminal. If the command asks, it types what answer returns.
// The result's Stdout is all that the terminal has shown.
func runOnTerminal(t *testing.T, command rig.Command, answer func() string) rig.Result {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), rig.Patience)
	defer cancel()
	cmd := exec.CommandContext(ctx, command.Args[0], command.Args[1:]...)
	cmd.Env = append([]string{"GORACE=atexit_sleep_ms=0"}, command.Env...)
	terminal, err := pty.Start(cmd)
	require.NoError(t, err)
	defer terminal.Close()
	var shown strings.Builder
	for {
		// On Linux, the end of the command shows as an error.
		if _, err := io.CopyN(&shown, terminal, 1); err != nil {
			break
		}
		if strings.HasSuffix(shown.String(), "[y/N] ") {
			_, err := io.WriteString(terminal, answer()+"\n")
			require.NoError(t, err)
		}
	}
	_ = cmd.Wait() // ProcessState has the outcome.
	require.NoError(t, ctx.Err(), shown.String())
	return rig.Result{Stdout: shown.String(), Code: cmd.ProcessState.ExitCode()}
}

func typing(text string) func() string { return func() string { return text } }
