package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	bootstorev1 "github.com/bootstore/bootstore/gen/bootstore/v1"
)

func (l Local) usage() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "usage",
		Short: "Show what a cluster holds, and what that costs",
		Args:  argsBetween(0, 0),
	}
	return l.command(cmd, oneCluster, func(s *session) error {
		usage, err := s.GetUsage(s.ctx, &bootstorev1.GetUsageRequest{Cluster: s.cluster})
		if err != nil {
			return err
		}
		saving := float64(usage.GetLogicalBytes()) / float64(usage.GetStoredBytes())
		header := row{"POOLS", "REVISIONS", "BLOBS", "LOGICAL", "STORED", "SAVED"}
		return s.print(usage, header, row{
			usage.GetPools(), usage.GetRevisions(), usage.GetBlobs(),
			formatSize(usage.GetLogicalBytes()), formatSize(usage.GetStoredBytes()), fmt.Sprintf("%.1fx", saving),
		})
	})
}
