package cli

import (
	"fmt"
	"strconv"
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

func parseRevision(text string) (uint32, error) {
	number, err := strconv.ParseUint(text, 10, 32)
	if err != nil || number == 0 {
		return 0, fmt.Errorf("%q is not a revision: they are numbered from 1, as `bootstore history` shows", text)
	}
	return uint32(number), nil
}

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
