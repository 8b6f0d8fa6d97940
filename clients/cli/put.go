package cli

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/types/known/durationpb"

	bootstorev1 "github.com/bootstore/bootstore/gen/bootstore/v1"
	"github.com/bootstore/bootstore/internal/names"
	"github.com/bootstore/bootstore/internal/program"
)

func (l Local) put() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "put POOL [FILE]",
		Short: "Set a pool's userData from a file or standard input",
		Args:  argsBetween(1, 2),
	}
	exact := cmd.Flags().Bool("exact", false, exactHelp)
	force := cmd.Flags().Bool("force", false, forceHelp)
	canary := cmd.Flags().Uint32("canary", 0, "try the content first on this many machines with a following stub")
	canaryTimeout := cmd.Flags().Duration("canary-timeout", 0, "how long each of them may stay silent (default 30m)")
	wait := cmd.Flags().Bool("wait", false, "with --canary: "+waitHelp)
	program.MarkQuestion(cmd.Flags(), "wait")
	note := cmd.Flags().StringP("note", "m", "", noteHelp)
	expectedRevision := addIfRevisionFlag(cmd)
	return l.command(cmd, onePool, func(s *session) error {
		// A script's "--canary 0" must not send the content to every machine.
		if *canary == 0 && slices.ContainsFunc([]string{"canary", "canary-timeout", "wait"}, cmd.Flags().Changed) {
			return errors.New("a rollout needs --canary N, with at least 1 machine")
		}
		if err := names.Check("pool", s.poolName()); err != nil {
			return fmt.Errorf("%w. The pool comes before the file: %s", err, cmd.UseLine())
		}
		path := "-"
		if len(s.args) == 2 {
			path = s.args[1]
		} else if isTerminal(cmd.InOrStdin()) {
			return errors.New("name a file, or pipe the content in")
		}
		data, err := readPayload(cmd, path)
		if err != nil {
			return err
		}
		request := &bootstorev1.PutUserDataRequest{
			Cluster:          s.cluster,
			Pool:             s.poolName(),
			UserData:         data,
			Exact:            *exact,
			Force:            *force,
			Canary:           *canary,
			Note:             *note,
			ExpectedRevision: expectedRevision(),
		}
		if cmd.Flags().Changed("canary-timeout") {
			request.CanaryTimeout = durationpb.New(*canaryTimeout)
		}
		pool, err := s.PutUserData(s.ctx, request)
		if err != nil {
			return err
		}
		s.noteWarnings(pool)
		s.noteWrite(*note, pool)
		if *canary != 0 {
			s.noteChanges(pool)
		}
		s.notePinnedStubs(pool)
		// Content that is current already begins no rollout.
		if *canary == 0 || !hasRunningRollout(pool) {
			return s.print(pool, writtenTable(pool)...)
		}
		if *wait {
			return s.waitForRollout(pool.GetRollout().GetRevision())
		}
		return s.printRollout(pool)
	})
}
