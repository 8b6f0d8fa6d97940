package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	bootstorev1 "github.com/bootstore/bootstore/gen/bootstore/v1"
)

const launchTemplateWarning = "bootstore cannot see launch templates: " +
	"a machine that starts from one with such a link or stub will not boot."

func (l Local) delete() *cobra.Command {
	cmd := &cobra.Command{Use: "delete POOL", Short: "Delete a pool and its revisions", Args: argsBetween(1, 1)}
	confirm := addYesFlag(cmd)
	return l.command(cmd, onePool, func(s *session) error {
		pool, err := s.getPool()
		if err != nil {
			return err
		}
		warning := fmt.Sprintf("This deletes pool %q with its history. Its following links stop working now, "+
			"and its pinned links and stubs after the grace period.\n%s", pool.GetName(), launchTemplateWarning)
		if err := confirm(warning); err != nil {
			return err
		}
		reply, err := s.DeletePool(s.ctx, &bootstorev1.DeletePoolRequest{
			Cluster:          s.cluster,
			Pool:             pool.GetName(),
			ExpectedRevision: new(pool.GetRevision()),
		})
		if err != nil {
			return err
		}
		return s.print(reply, row{"Deleted pool " + pool.GetName() + "."})
	})
}
