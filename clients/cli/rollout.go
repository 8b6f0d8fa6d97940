package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	bootstorev1 "github.com/bootstore/bootstore/gen/bootstore/v1"
	"github.com/bootstore/bootstore/internal/program"
	"github.com/bootstore/bootstore/internal/visible"
)

const (
	waitHelp      = "wait until the rollout ends, and exit with 0 if it is promoted, 1 if it is withdrawn, and 2 for an error"
	candidateHelp = "fail unless this is the candidate's revision"
)

func (l Local) rollout() *cobra.Command {
	return group("rollout", "Show, promote or abort the rollout that `put --canary` began",
		l.rolloutStatus(), l.promoteRollout(), l.abortRollout())
}

func (l Local) rolloutStatus() *cobra.Command {
	cmd := &cobra.Command{Use: "status POOL", Short: "Show a pool's latest rollout", Args: argsBetween(1, 1)}
	wait := cmd.Flags().Bool("wait", false, waitHelp)
	program.MarkQuestion(cmd.Flags(), "wait")
	return l.command(cmd, onePool, func(s *session) error {
		pool, err := s.getPool()
		if err != nil {
			return err
		}
		if pool.GetRollout() == nil {
			return fmt.Errorf("pool %q has no rollout: begin one with `bootstore put --canary N`", s.poolName())
		}
		if !*wait {
			return s.printRollout(pool)
		}
		return s.waitForRollout(pool.GetRollout().GetRevision())
	})
}

func (l Local) promoteRollout() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "promote POOL",
		Short: "Make the candidate current, without waiting for its machines",
		Args:  argsBetween(1, 1),
	}
	revision := cmd.Flags().Uint32P("revision", "r", 0, candidateHelp)
	return l.command(cmd, onePool, func(s *session) error {
		request := &bootstorev1.PromoteRolloutRequest{Cluster: s.cluster, Pool: s.poolName(), Revision: *revision}
		pool, err := s.PromoteRollout(s.ctx, request)
		if err != nil {
			return err
		}
		return s.printRollout(pool)
	})
}

func (l Local) abortRollout() *cobra.Command {
	cmd := &cobra.Command{Use: "abort POOL", Short: "Withdraw the candidate", Args: argsBetween(1, 1)}
	revision := cmd.Flags().Uint32P("revision", "r", 0, candidateHelp)
	return l.command(cmd, onePool, func(s *session) error {
		request := &bootstorev1.AbortRolloutRequest{Cluster: s.cluster, Pool: s.poolName(), Revision: *revision}
		pool, err := s.AbortRollout(s.ctx, request)
		if err != nil {
			return err
		}
		return s.printRollout(pool)
	})
}

func (s *session) printRollout(pool *bootstorev1.Pool) error {
	rows := []row{{"Pool", pool.GetName()}, {"Revision", pool.GetRevision()}}
	return s.print(pool, append(rows, describeRollout(pool.GetRollout())...)...)
}

// waitForRollout shows a candidate's progress, and then the result. It fails unless the candidate is promoted.
func (s *session) waitForRollout(candidate uint32) error {
	rollout, err := s.WaitForRollout(s.ctx, s.cluster, s.poolName(), candidate, func(running *bootstorev1.Rollout) {
		s.note("Revision %d is on trial: %s.", candidate, describeCanaries(running))
	})
	if s.ctx.Err() != nil {
		return fmt.Errorf("stopped waiting, but the rollout goes on: see `bootstore rollout status -c %s %s`",
			s.cluster, s.poolName())
	}
	if err != nil {
		return err
	}
	// The exit status is the rollout's result, even if the server has just gone away.
	pool, err := s.getPool()
	if err != nil {
		s.note("Warning: cannot show the pool: %s", err)
	} else if err := s.printRollout(pool); err != nil {
		return err
	}
	reason := visible.Line(rollout.GetReason())
	if rollout.GetState() != bootstorev1.RolloutState_ROLLOUT_STATE_PROMOTED {
		return program.NegativeAnswer{Reason: fmt.Sprintf("revision %d was withdrawn: %s", candidate, reason)}
	}
	s.note("Revision %d was promoted: %s.", candidate, reason)
	return nil
}

func hasRunningRollout(pool *bootstorev1.Pool) bool {
	return pool.GetRollout().GetState() == bootstorev1.RolloutState_ROLLOUT_STATE_RUNNING
}

func describeCanaries(r *bootstorev1.Rollout) string {
	return fmt.Sprintf("%d of %d machines started, %d succeeded", r.GetStarted(), r.GetCanary(), r.GetSucceeded())
}

func describeRollout(r *bootstorev1.Rollout) []row {
	if r == nil {
		return nil
	}
	rows := []row{
		{"Rollout", enumWord(r.GetState())},
		{"Candidate", r.GetRevision()},
		{"Canaries", describeCanaries(r)},
		{"Canary timeout", r.GetTimeout().AsDuration()},
	}
	if r.GetReason() != "" {
		rows = append(rows, row{"Reason", visible.Line(r.GetReason())})
	}
	return rows
}
