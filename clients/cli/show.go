package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	bootstorev1 "github.com/bootstore/bootstore/gen/bootstore/v1"
)

func (l Local) show() *cobra.Command {
	cmd := &cobra.Command{Use: "show POOL", Short: "Describe a pool", Args: argsBetween(1, 1)}
	return l.command(cmd, onePool, func(s *session) error {
		pool, err := s.getPool()
		if err != nil {
			return err
		}
		return s.print(pool, describePool(pool)...)
	})
}

func (s *session) getPool() (*bootstorev1.Pool, error) {
	return s.GetPool(s.ctx, &bootstorev1.GetPoolRequest{Cluster: s.cluster, Pool: s.poolName()})
}

func describePool(p *bootstorev1.Pool) []row {
	rows := []row{
		{"Pool", p.GetName()},
		{"Cluster", p.GetCluster()},
		{"Revision", p.GetRevision()},
		{"Digest", p.GetDigest()},
		{"Size", formatSize(p.GetSize())},
		{"Format", p.GetFormat()},
		{"Updated", p.GetUpdateTime()},
		{"Author", p.GetAuthor()},
		{"Note", p.GetNote()},
		{"Fetches", p.GetFetchCount()},
		{"Last fetched", p.GetLastFetchTime()},
		{"Boots", fmt.Sprintf("%d succeeded, %d failed", p.GetBoots().GetSucceeded(), p.GetBoots().GetFailed())},
	}
	if p.BootOutput != nil {
		rows = append(rows, row{"Boot output", formatSwitch(p.GetBootOutput())})
	}
	rows = append(rows, describeRollout(p.GetRollout())...)
	if source := p.GetSource(); source != nil {
		state := "the same content"
		if source.GetDigest() != p.GetDigest() {
			state = fmt.Sprintf("other content, that of revision %d", source.GetRevision())
		}
		rows = append(rows, row{"Source", "Worker " + source.GetWorker() + ", with " + state})
		rows = append(rows, row{"Delivered", p.GetDelivery().GetRevision()})
	}
	if reason := p.GetDelivery().GetWaitReason(); reason != "" {
		rows = append(rows, row{"Waiting", reason})
	}
	if reason := p.GetDelivery().GetHoldReason(); reason != "" {
		rows = append(rows, row{"On hold", reason})
	}
	for _, annotation := range sortedPairs(p.GetMachineDeploymentAnnotations()) {
		rows = append(rows, row{"Annotation", annotation})
	}
	return rows
}
