package program

import (
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"google.golang.org/grpc/status"
)

const questionAnnotation = "bootstore-question"

// MarkQuestion says that with this boolean flag, the exit status answers a question, as that of diff and grep does:
// it is 1 only for a NegativeAnswer, and 2 for any other error. The flag must exist.
func MarkQuestion(flags *pflag.FlagSet, name string) {
	if err := flags.SetAnnotation(name, questionAnnotation, []string{"true"}); err != nil {
		panic(err)
	}
}

// NegativeAnswer is the answer "no" of a command that has worked.
type NegativeAnswer struct {
	// Reason is printed unless it is empty.
	Reason string
}

func (e NegativeAnswer) Error() string { return e.Reason }

// exitStatus returns the status for a command that was run with args, and has failed.
func exitStatus(cmd *cobra.Command, args []string, err error) int {
	if errors.As(err, new(NegativeAnswer)) {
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
