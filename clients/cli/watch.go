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
		Use: "watch", Short: "Print the changes of a cluster, or without -c of all", Args: arguments(0, 0),
		Long: "Print the changes of a cluster, or without -c of all. With -o json, each line has the cursor to resume from.",
	}
	cursor := cmd.Flags().String("cursor", "", "resume after this cursor")
	return l.command(cmd, optionalCluster, func(s *session) error {
		// Follow would wait in silence for a server that is not there.
		if _, err := s.ListClusters(s.ctx, &bootstorev1.ListClustersRequest{PageSize: 1}); err != nil {
			return err
		}
		started := *cursor != ""
		for update, err := range s.Follow(s.ctx, s.cluster, *cursor) {
			if s.ctx.Err() != nil {
				break
			}
			if err == nil && update.Resync && started {
				err = errors.New("the cursor is too old, so changes were missed: watch without one, then list again")
			}
			if started = true; err == nil {
				err = s.printUpdate(update)
			}
			if err != nil {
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
		if lines = fmt.Appendf(lines, "%-15s %s", word(e.GetType()), e.GetCluster()); e.GetPool() != "" {
			lines = fmt.Appendf(lines, "/%s", e.GetPool())
		}
		if e.GetRevision() != 0 {
			lines = fmt.Appendf(lines, "  revision %d  %s", e.GetRevision(), shortDigest(e.GetDigest()))
		}
		lines = append(lines, '\n')
	}
	return s.write(lines)
}
