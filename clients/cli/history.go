package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	bootstorev1 "github.com/bootstore/bootstore/gen/bootstore/v1"
)

func (l Local) history() *cobra.Command {
	cmd := &cobra.Command{Use: "history POOL", Short: "List a pool's revisions", Args: argsBetween(1, 1)}
	return l.command(cmd, onePool, func(s *session) error {
		revisions, err := s.Revisions(s.ctx, s.cluster, s.poolName())
		if err != nil {
			return err
		}
		return s.print(&bootstorev1.ListRevisionsResponse{Revisions: revisions}, revisionTable(revisions)...)
	})
}

func revisionTable(revisions []*bootstorev1.Revision) []row {
	header := row{
		"REVISION", "DIGEST", "SIZE", "FORMAT", "CREATED", "AUTHOR", "NOTE",
		"SUCCEEDED", "FAILED", "FETCHES", "LAST FETCHED",
	}
	return table(header, revisions, func(r *bootstorev1.Revision) row {
		var notes []string
		if r.GetCandidate() {
			notes = append(notes, "candidate")
		}
		if r.GetRollbackOf() != 0 {
			notes = append(notes, fmt.Sprintf("rollback to %d", r.GetRollbackOf()))
		}
		if r.GetNote() != "" {
			notes = append(notes, r.GetNote())
		}
		return row{
			r.GetRevision(), shortDigest(r.GetDigest()), formatSize(r.GetSize()), r.GetFormat(),
			r.GetCreateTime(), r.GetAuthor(), strings.Join(notes, ": "),
			r.GetBoots().GetSucceeded(), r.GetBoots().GetFailed(), r.GetFetchCount(), r.GetLastFetchTime(),
		}
	})
}
