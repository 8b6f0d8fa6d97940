package cli

import (
	"bufio"
	"errors"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"
)

func isTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// confirmation adds --yes to cmd. The returned function shows a warning, and
// fails unless that flag is set or a person agrees.
func confirmation(cmd *cobra.Command) func(warning string) error {
	yes := cmd.Flags().BoolP("yes", "y", false, "do not ask")
	return func(warning string) error {
		if cmd.PrintErrln(warning); *yes {
			return nil
		}
		if !isTerminal(cmd.InOrStdin()) {
			return errors.New("nothing was changed: add --yes to go ahead")
		}
		cmd.PrintErr("Go ahead? [y/N] ")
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
}

// progress shows on a terminal how far long work is, until done is called.
func (s *session) progress() (show func(format string, args ...any), done func()) {
	if !isTerminal(s.cmd.ErrOrStderr()) {
		return func(string, ...any) {}, func() {}
	}
	const clearLine = "\r\x1b[K"
	var last time.Time
	var lastFormat string
	return func(format string, args ...any) {
		if format != lastFormat || time.Since(last) > 100*time.Millisecond {
			last, lastFormat = time.Now(), format
			s.cmd.PrintErrf(clearLine+format, args...)
		}
	}, func() { s.cmd.PrintErr(clearLine) }
}

// byteMeter shows how many bytes were written to it.
type byteMeter struct {
	total int
	show  func(total int)
}

func (m *byteMeter) Write(data []byte) (int, error) {
	m.total += len(data)
	m.show(m.total)
	return len(data), nil
}

func (s *session) meter(verb string) (_ *byteMeter, done func()) {
	show, done := s.progress()
	return &byteMeter{show: func(total int) { show(verb+": %s", size(total)) }}, done
}
