package program

import (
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
