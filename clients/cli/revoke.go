package cli

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/types/known/durationpb"

	bootstorev1 "github.com/bootstore/bootstore/gen/bootstore/v1"
	"github.com/bootstore/bootstore/internal/duration"
)

func (l Local) revoke() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "revoke POOL",
		Short: "End a pool's boot links and stubs for good, or those of one revision",
		Args:  argsBetween(1, 1),
	}
	overlap := cmd.Flags().Duration("overlap", 0, "how long the old links still work, for boots in flight")
	revision := cmd.Flags().Uint32P("revision", "r", 0, "end only the links that are pinned to this revision's content")
	confirm := addTerminalYesFlag(cmd)
	return l.command(cmd, onePool, func(s *session) error {
		if *revision == 0 && cmd.Flags().Changed("revision") {
			return errors.New("revisions are numbered from 1: to end all links, leave --revision out")
		}
		if err := confirm(s.revocationWarning(*revision, *overlap)); err != nil {
			return err
		}
		pool, err := s.RevokeLinks(s.ctx, &bootstorev1.RevokeLinksRequest{
			Cluster:  s.cluster,
			Pool:     s.poolName(),
			Overlap:  durationpb.New(*overlap),
			Revision: *revision,
		})
		if err != nil {
			return err
		}
		when := "have ended"
		if *overlap > 0 {
			when = "end in " + duration.Format(*overlap)
		}
		summary := "The links and stubs of pool " + pool.GetName() + " " + when + ". New ones differ."
		if *revision != 0 {
			summary = fmt.Sprintf("The links and stubs of pool %s that are pinned to the content of revision %d %s. "+
				"New ones differ, and following ones go on working.", pool.GetName(), *revision, when)
		}
		if pool.GetRevision() == 0 {
			summary = fmt.Sprintf("Cluster %s has no pool %s: check the names. If it had one, its links and stubs %s.",
				pool.GetCluster(), pool.GetName(), when)
		}
		s.noteIfHeld(pool, "If its machine classes hold a stub, new machines cannot boot until that changes.")
		return s.print(pool, row{summary})
	})
}

func (s *session) revocationWarning(revision uint32, overlap time.Duration) string {
	which := "all links and stubs"
	if revision != 0 {
		which = fmt.Sprintf("the links and stubs that are pinned to revision %d", revision)
	}
	when := "now"
	if overlap > 0 {
		when = "in " + duration.Format(overlap)
	}
	return fmt.Sprintf("This ends %s of pool %q in cluster %q %s. It cannot be undone.\n%s",
		which, s.poolName(), s.cluster, when, launchTemplateWarning)
}
