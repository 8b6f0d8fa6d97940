// Package program is what the two programs share: flags from the environment,
// signals, logging, the version and the exit status.
package program

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"runtime/debug"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"google.golang.org/grpc/status"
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

// errorText returns err's text without gRPC's "rpc error: code = …".
func errorText(err error) string {
	var rpc interface {
		error
		GRPCStatus() *status.Status
	}
	if errors.As(err, &rpc) {
		return strings.Replace(err.Error(), rpc.Error(), rpc.GRPCStatus().Message(), 1)
	}
	return err.Error()
}

// FromEnvironment gives each flag that is not on the command line the value of BOOTSTORE_<FLAG>.
func FromEnvironment(flags *pflag.FlagSet) error {
	var errs []error
	flags.VisitAll(func(flag *pflag.Flag) {
		if flag.Changed || flag.Name == "version" || flag.Name == "help" {
			return
		}
		variable := "BOOTSTORE_" + strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_"))
		value := os.Getenv(variable)
		if value == "" {
			return
		}
		if err := flags.Set(flag.Name, value); err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", variable, err))
		}
	})
	return errors.Join(errs...)
}

// Logging holds the logging flags.
type Logging struct{ level, format string }

// AddFlags adds --log-level and --log-format.
func (l *Logging) AddFlags(flags *pflag.FlagSet) {
	flags.StringVar(&l.level, "log-level", "info", "debug, info, warn or error")
	flags.StringVar(&l.format, "log-format", "json", "json or text")
	SetChoices(flags, "log-level", "debug", "info", "warn", "error")
	SetChoices(flags, "log-format", "json", "text")
}

// Logger returns a logger to standard error.
func (l *Logging) Logger() (*slog.Logger, error) {
	var level slog.Level
	if err := level.UnmarshalText([]byte(l.level)); err != nil {
		return nil, fmt.Errorf("--log-level: %w", err)
	}
	options := &slog.HandlerOptions{Level: level}
	switch l.format {
	case "json":
		return slog.New(slog.NewJSONHandler(os.Stderr, options)), nil
	case "text":
		return slog.New(slog.NewTextHandler(os.Stderr, options)), nil
	default:
		return nil, fmt.Errorf("--log-format is %q, not json or text", l.format)
	}
}
