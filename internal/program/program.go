// Package program is what the two programs share: flags from the environment,
// signals, logging, the version and the exit status.
package program

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/spf13/cobra"
)

// version is set by `make build`.
var version string

// Run runs a program's root command, and exits.
func Run(root *cobra.Command) {
	Prepare(root)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// After the first signal, the default handling is back, so that a second one ends the program at once.
	context.AfterFunc(ctx, stop)
	cmd, err := root.ExecuteContextC(ctx)
	if err == nil {
		return
	}
	if text := errorText(err); text != "" {
		fmt.Fprintf(os.Stderr, "%s: %s\n", root.Name(), text)
	}
	os.Exit(exitStatus(cmd, os.Args[1:], err))
}

// Prepare gives a root command, which must have all its commands and flags, what the programs share.
func Prepare(root *cobra.Command) {
	root.Version = buildVersion()
	root.SilenceUsage = true
	root.SilenceErrors = true
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error { return FromEnvironment(cmd.Flags()) }
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w: see `%s --help`", err, cmd.CommandPath())
	})
	prepareFlags(root)
}

// buildVersion returns the version from `make build`, or else the one that `go install` recorded.
func buildVersion() string {
	info, ok := debug.ReadBuildInfo()
	if version != "" || !ok {
		return version
	}
	return info.Main.Version
}
