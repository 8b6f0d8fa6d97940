package cli

import (
	"github.com/spf13/cobra"

	bootstorev1 "github.com/bootstore/bootstore/gen/bootstore/v1"
)

func (l Local) rollback() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "rollback POOL REVISION",
		Short: "Bring back a revision's content, as a new revision",
		Args:  argsBetween(2, 2),
	}
	force := cmd.Flags().Bool("force", false,
		"go back even past a change that Gardener made, to content that may hold an old CA "+
			"or name a node-agent Secret that is gone, and even to content that following stubs could not boot")
	note := cmd.Flags().StringP("note", "m", "", noteHelp)
	expectedRevision := addIfRevisionFlag(cmd)
	return l.command(cmd, onePool, func(s *session) error {
		revision, err := parseRevision(s.args[1])
		if err != nil {
			return err
		}
		pool, err := s.RollbackPool(s.ctx, &bootstorev1.RollbackPoolRequest{
			Cluster:          s.cluster,
			Pool:             s.poolName(),
			Revision:         revision,
			Force:            *force,
			Note:             *note,
			ExpectedRevision: expectedRevision(),
		})
		if err != nil {
			return err
		}
		if source := pool.GetSource(); revision < source.GetRevision() && pool.GetDigest() != source.GetDigest() {
			s.note("Revision %d is older than what Gardener wrote last. If Gardener has since replaced its CA, "+
				"or deleted the node-agent Secret that it names, new machines will not join the cluster.", revision)
		}
		s.noteWrite(*note, pool)
		s.notePinnedStubs(pool)
		s.noteIfHeld(pool, "New machines go on getting the revision that they have.")
		return s.print(pool, writtenTable(pool)...)
	})
}

// noteIfHeld says so if nothing may be delivered to a pool's Shoot, and what that means.
func (s *session) noteIfHeld(pool *bootstorev1.Pool, consequence string) {
	if reason := pool.GetDelivery().GetHoldReason(); reason != "" {
		s.note("Nothing can be delivered to this Shoot for now: %q. %s", reason, consequence)
	}
}
