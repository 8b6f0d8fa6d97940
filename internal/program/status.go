package program

import (
	"errors"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

const questionAnnotation = "bootstore-question"

// MarkQuestion says that with this boolean flag, the exit status answers a question, as that of diff and grep does:
// it is 1 only for a NoError, and 2 for any other error. The flag must exist.
func MarkQuestion(flags *pflag.FlagSet, name string) {
	if err := flags.SetAnnotation(name, questionAnnotation, []string{"true"}); err != nil {
		panic(err)
	}
}

// NoError is the answer "no" of a command that has worked.
type NoError struct {
	// Reason is printed unless it is empty.
	Reason string
}

func (e NoError) Error() string { return e.Reason }

// exitStatus returns the status for a command that was run with args, and has failed.
func exitStatus(cmd *cobra.Command, args []string, err error) int {
	if errors.As(err, new(NoError)) {
		return 1
	}
	status := 1
	// An earlier mistake may have kept the flag from being read, from the arguments or the environment.
	_ = FromEnvironment(cmd.Flags())
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		_, isQuestion := flag.Annotations[questionAnnotation]
		if isQuestion && (flag.Value.String() == "true" || slices.Contains(args, "--"+flag.Name)) {
			status = 2
		}
	})
	return status
}
