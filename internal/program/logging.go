package program

import (
	"fmt"
	"log/slog"
	"os"

	"github.com/spf13/pflag"
)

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
