package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	bootstorev1 "github.com/bootstore/bootstore/gen/bootstore/v1"
)

const launchTemplates = "bootstore cannot see launch templates: a machine that starts from one with such a link or stub will not boot."

func (l Local) prune() *cobra.Command {
	cmd := &cobra.Command{Use: "prune POOL", Short: "Drop a pool's oldest revisions", Args: arguments(1, 1)}
	keep := cmd.Flags().Uint32("keep", 10, "how many of the newest revisions to keep")
	dryRun := cmd.Flags().Bool("dry-run", false, "show what would be dropped, and drop nothing")
	confirm := confirmation(cmd)
	return l.command(cmd, onePool, func(s *session) error {
		request := &bootstorev1.PrunePoolRequest{Cluster: s.cluster, Pool: s.args[0], Keep: *keep, ValidateOnly: true}
		reply, err := s.PrunePool(s.ctx, request)
		if err != nil {
			return err
		}
		if pruned := reply.GetPruned(); len(pruned) == 0 {
			s.note("Pool %q has no more than %d revisions: nothing to drop.", s.args[0], *keep)
		} else if !*dryRun {
			if err := confirm(fmt.Sprintf("This drops revisions %d to %d of pool %q. Unless another revision holds the same content, "+
				"the links and stubs pinned to them stop working at %s.\n%s",
				pruned[len(pruned)-1].GetRevision(), pruned[0].GetRevision(), s.args[0], cell(reply.GetGraceEndTime()), launchTemplates)); err != nil {
				return err
			}
			request.ValidateOnly, request.ExpectedRevision = false, new(reply.GetRevision())
			if reply, err = s.PrunePool(s.ctx, request); err != nil {
				return err
			}
		}
		return s.print(reply, revisionTable(reply.GetPruned())...)
	})
}

func (l Local) delete() *cobra.Command {
	cmd := &cobra.Command{Use: "delete POOL", Short: "Delete a pool and its revisions", Args: arguments(1, 1)}
	confirm := confirmation(cmd)
	return l.command(cmd, onePool, func(s *session) error {
		pool, err := s.pool()
		if err != nil {
			return err
		}
		if err := confirm(fmt.Sprintf("This deletes pool %q with its history. Its following links stop working now, "+
			"and its pinned links and stubs after the grace period.\n%s", pool.GetName(), launchTemplates)); err != nil {
			return err
		}
		reply, err := s.DeletePool(s.ctx, &bootstorev1.DeletePoolRequest{Cluster: s.cluster, Pool: pool.GetName(), ExpectedRevision: new(pool.GetRevision())})
		if err != nil {
			return err
		}
		return s.print(reply, row{"Deleted pool " + pool.GetName() + "."})
	})
}

func (l Local) collect() *cobra.Command {
	cmd := &cobra.Command{Use: "collect", Short: "Remove content past its grace period now", Args: arguments(0, 0)}
	skipGrace := cmd.Flags().Bool("skip-grace", false, "remove all content that no revision holds, even within its grace period")
	confirm := confirmation(cmd)
	return l.command(cmd, oneCluster, func(s *session) error {
		if *skipGrace {
			if err := confirm("The links and stubs of pruned revisions and deleted pools stop working now.\n" + launchTemplates); err != nil {
				return err
			}
		}
		reply, err := s.Collect(s.ctx, &bootstorev1.CollectRequest{Cluster: s.cluster, SkipGrace: *skipGrace})
		if err != nil {
			return err
		}
		return s.print(reply, row{"Removed blobs", reply.GetRemovedBlobs()})
	})
}
