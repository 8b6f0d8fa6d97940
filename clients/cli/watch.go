package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/bootstore/bootstore/clients/client"
	bootstorev1 "github.com/bootstore/bootstore/gen/bootstore/v1"
)

func (l Local) watch() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "watch",
		Short: "Print the changes of a cluster, or without -c of all",
		Args:  argsBetween(0, 0),
		Long: "Print the changes of a cluster, or without -c of all. " +
			"With -o json, each line has the cursor to resume from.",
	}
	cursor := cmd.Flags().String("cursor", "", "resume after this cursor")
	return l.command(cmd, optionalCluster, func(s *session) error {
		// Follow would wait in silence for a server that is not there.
		if _, err := s.ListClusters(s.ctx, &bootstorev1.ListClustersRequest{PageSize: 1}); err != nil {
			return err
		}
		s.noteIfNoCluster()
		hasCursor := *cursor != ""
		for update, err := range s.Follow(s.ctx, s.cluster, *cursor) {
			if s.ctx.Err() != nil {
				return nil // An interrupt is the normal way to end a watch.
			}
			if err != nil {
				return err
			}
			if update.Resync && hasCursor {
				return errors.New("the cursor is too old, so changes were missed: watch without one, then list again")
			}
			hasCursor = true
			if err := s.printUpdate(update); err != nil {
				return err
			}
		}
		return nil
	})
}

func (s *session) printUpdate(update client.Update) error {
	if s.json {
		return s.printJSON(&bootstorev1.WatchResponse{Events: update.Events, Cursor: update.Cursor}, false)
	}
	if update.Connected {
		s.note("Watching.")
	}
	var lines []byte
	for _, e := range update.Events {
		lines = fmt.Appendf(lines, "%-15s %s", enumWord(e.GetType()), e.GetCluster())
		if e.GetPool() != "" {
			lines = fmt.Appendf(lines, "/%s", e.GetPool())
		}
		if e.GetRevision() != 0 {
			lines = fmt.Appendf(lines, "  revision %d  %s", e.GetRevision(), shortDigest(e.GetDigest()))
		}
		lines = append(lines, '\n')
	}
	return s.write(lines)
}
