package cli

import (
	"bufio"
	"errors"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"
)

func isTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// addYesFlag adds --yes to cmd. The returned function shows a warning, and
// fails unless that flag is set or a person agrees.
func addYesFlag(cmd *cobra.Command) func(warning string) error {
	yes := cmd.Flags().BoolP("yes", "y", false, "do not ask")
	return func(warning string) error {
		cmd.PrintErrln(warning)
		if *yes {
			return nil
		}
		if !isTerminal(cmd.InOrStdin()) {
			return errors.New("nothing was changed: add --yes to go ahead")
		}
		return ask(cmd)
	}
}

// addTerminalYesFlag is addYesFlag for what a script may do without --yes.
func addTerminalYesFlag(cmd *cobra.Command) func(warning string) error {
	cmd.Flags().BoolP("yes", "y", false, "do not ask on a terminal")
	return func(warning string) error { return askOnTerminal(cmd, warning) }
}

// askOnTerminal asks only if a person can see the question and answer it, and has not given --yes.
func askOnTerminal(cmd *cobra.Command, warning string) error {
	yes, err := cmd.Flags().GetBool("yes")
	if err != nil || yes || !isTerminal(cmd.InOrStdin()) || !isTerminal(cmd.ErrOrStderr()) {
		return err
	}
	cmd.PrintErrln(warning)
	return ask(cmd)
}

func ask(cmd *cobra.Command) error {
	cmd.PrintErr("Go ahead? [y/N] ")
	// The read runs apart, so that an interrupt ends the wait.
	answers := make(chan string, 1)
	go func() {
		answer, _ := bufio.NewReader(cmd.InOrStdin()).ReadString('\n')
		answers <- strings.ToLower(strings.TrimSpace(answer))
	}()
	select {
	case answer := <-answers:
		if answer == "y" || answer == "yes" {
			return nil
		}
	case <-cmd.Context().Done():
	}
	return errors.New("nothing was changed")
}
