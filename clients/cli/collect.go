package cli

import (
	"github.com/spf13/cobra"

	bootstorev1 "github.com/bootstore/bootstore/gen/bootstore/v1"
)

func (l Local) collect() *cobra.Command {
	cmd := &cobra.Command{Use: "collect", Short: "Remove content past its grace period now", Args: argsBetween(0, 0)}
	skipGrace := cmd.Flags().Bool("skip-grace", false,
		"remove all content that no revision holds, even within its grace period")
	confirm := addYesFlag(cmd)
	return l.command(cmd, oneCluster, func(s *session) error {
		if *skipGrace {
			warning := "The links and stubs of pruned revisions and deleted pools stop working now.\n" + launchTemplateWarning
			if err := confirm(warning); err != nil {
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
