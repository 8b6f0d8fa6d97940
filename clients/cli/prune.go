package cli

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	bootstorev1 "github.com/bootstore/bootstore/gen/bootstore/v1"
)

// recentFetchAge is how long after its last fetch a revision counts as in use.
const recentFetchAge = 30 * 24 * time.Hour

func (l Local) prune() *cobra.Command {
	cmd := &cobra.Command{Use: "prune POOL", Short: "Drop a pool's oldest revisions", Args: argsBetween(1, 1)}
	keep := cmd.Flags().Uint32("keep", 10, "how many of the newest revisions to keep")
	dryRun := cmd.Flags().Bool("dry-run", false, "show what would be dropped, and drop nothing")
	confirm := addYesFlag(cmd)
	return l.command(cmd, onePool, func(s *session) error {
		request := &bootstorev1.PrunePoolRequest{
			Cluster:      s.cluster,
			Pool:         s.poolName(),
			Keep:         *keep,
			ValidateOnly: true,
		}
		preview, err := s.PrunePool(s.ctx, request)
		if err != nil {
			return err
		}
		dropped := preview.GetPruned()
		if len(dropped) == 0 {
			s.note("Pool %q has no more than %d revisions: nothing to drop.", s.poolName(), *keep)
		}
		s.noteFetchedRevisions(dropped)
		if len(dropped) == 0 || *dryRun {
			return s.print(preview, revisionTable(dropped)...)
		}

		warning := fmt.Sprintf("This drops %s of pool %q. "+
			"Unless another revision holds the same content, the links and stubs pinned to it stop working at %s.\n%s",
			describeDropped(dropped), s.poolName(),
			formatCell(preview.GetGraceEndTime()), launchTemplateWarning)
		if err := confirm(warning); err != nil {
			return err
		}
		// If the pool has changed since the preview, other revisions would be dropped than were confirmed.
		request.ExpectedRevision = new(preview.GetRevision())
		request.ValidateOnly = false
		reply, err := s.PrunePool(s.ctx, request)
		if err != nil {
			return err
		}
		return s.print(reply, revisionTable(reply.GetPruned())...)
	})
}

// describeDropped names revisions that are sorted newest first. A withdrawn candidate may be newer than those that stay.
func describeDropped(dropped []*bootstorev1.Revision) string {
	var parts []string
	others := slices.DeleteFunc(slices.Clone(dropped), (*bootstorev1.Revision).GetCandidate)
	if len(others) == 1 {
		parts = append(parts, fmt.Sprintf("revision %d", others[0].GetRevision()))
	}
	if len(others) > 1 {
		parts = append(parts, fmt.Sprintf("revisions %d to %d", others[len(others)-1].GetRevision(), others[0].GetRevision()))
	}
	for _, revision := range dropped {
		if revision.GetCandidate() {
			parts = append(parts, fmt.Sprintf("the withdrawn candidate %d", revision.GetRevision()))
		}
	}
	return strings.Join(parts, " and ")
}

// noteFetchedRevisions names the revisions that machines have fetched lately.
func (s *session) noteFetchedRevisions(revisions []*bootstorev1.Revision) {
	for _, revision := range revisions {
		last := revision.GetLastFetchTime()
		if last != nil && time.Since(last.AsTime()) < recentFetchAge {
			s.note("Machines may still fetch revision %d: it has %d fetches, the last at %s.",
				revision.GetRevision(), revision.GetFetchCount(), formatCell(last))
		}
	}
}
