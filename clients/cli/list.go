package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	bootstorev1 "github.com/bootstore/bootstore/gen/bootstore/v1"
)

func (l Local) list() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "list",
		Short: "List a cluster's pools, or without -c the clusters",
		Args:  argsBetween(0, 0),
	}
	return l.command(cmd, optionalCluster, func(s *session) error {
		if s.cluster == "" {
			return s.printClusters()
		}
		pools, err := s.Pools(s.ctx, s.cluster)
		if err != nil {
			return err
		}
		return s.print(&bootstorev1.ListPoolsResponse{Pools: pools}, poolTable(pools)...)
	})
}

func poolTable(pools []*bootstorev1.Pool) []row {
	header := row{
		"POOL", "REVISION", "DIGEST", "SIZE", "FORMAT", "UPDATED", "FETCHES", "LAST FETCHED",
		"SUCCEEDED", "FAILED", "CANDIDATE",
	}
	return table(header, pools, func(p *bootstorev1.Pool) row {
		candidate := ""
		if hasRunningRollout(p) {
			candidate = fmt.Sprint(p.GetRollout().GetRevision())
		}
		return row{
			p.GetName(), p.GetRevision(), shortDigest(p.GetDigest()), formatSize(p.GetSize()), p.GetFormat(),
			p.GetUpdateTime(), p.GetFetchCount(), p.GetLastFetchTime(),
			p.GetBoots().GetSucceeded(), p.GetBoots().GetFailed(), candidate,
		}
	})
}
