package program

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/bootstore/bootstore/internal/duration"
)

const choicesAnnotation = "bootstore-choices"

// SetChoices names the values that a shell offers for a flag, which must exist.
func SetChoices(flags *pflag.FlagSet, name string, choices ...string) {
	if err := flags.SetAnnotation(name, choicesAnnotation, choices); err != nil {
		panic(err)
	}
}

// prepareFlags gives the flags of a command, and of those below it, days and weeks and their completion.
func prepareFlags(cmd *cobra.Command) {
	prepare := func(flag *pflag.Flag) {
		choices, hasChoices := flag.Annotations[choicesAnnotation]
		isDuration := flag.Value.Type() == "duration"
		if isDuration {
			allowDaysAndWeeks(flag)
		}
		if hasChoices || isDuration {
			// This fails only for a flag that has its completion already.
			_ = cmd.RegisterFlagCompletionFunc(flag.Name, cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp))
		}
	}
	cmd.Flags().VisitAll(prepare)
	cmd.PersistentFlags().VisitAll(prepare)
	for _, child := range cmd.Commands() {
		prepareFlags(child)
	}
}

func allowDaysAndWeeks(flag *pflag.Flag) {
	flag.Value = durationValue{flag.Value}
	initial, err := time.ParseDuration(flag.DefValue)
	if err != nil {
		return
	}
	flag.DefValue = duration.Format(initial)
	if initial == 0 {
		flag.DefValue = "0" // The help shows any other text as a default.
	}
}

// durationValue wraps the value of one of pflag's duration flags.
type durationValue struct{ pflag.Value }

func (v durationValue) Set(text string) error {
	parsed, err := duration.Parse(text)
	if err != nil {
		return err
	}
	return v.Value.Set(parsed.String())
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
