package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	bootstorev1 "github.com/bootstore/bootstore/gen/bootstore/v1"
	"github.com/bootstore/bootstore/internal/names"
)

func (l Local) get() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "get POOL|DIGEST",
		Short: "Write a pool's userData, or a blob, to standard output",
		Args:  argsBetween(1, 1),
		Long: "Write a pool's userData, or a blob, to standard output.\n\n" +
			"The digest of a revision may be cut short, as `history` shows it, as long as no other starts alike.",
	}
	revision := cmd.Flags().Uint32P("revision", "r", 0, "the revision (default the current one)")
	return l.command(cmd, onePool, func(s *session) error {
		name := s.args[0]
		mayBeDigest := digestStart.MatchString(name)
		if strings.Contains(name, ":") || (mayBeDigest && names.Check("pool", name) != nil) {
			if cmd.Flags().Changed("revision") {
				return errors.New("--revision is for a pool, not for a digest")
			}
			return s.printBlob(name)
		}
		content, err := s.getUserData(name, *revision)
		// Bare hex digits are a digest only if no pool has that name.
		if status.Code(err) == codes.NotFound && mayBeDigest && *revision == 0 {
			if blobErr := s.printBlob(name); status.Code(blobErr) != codes.NotFound {
				return blobErr
			}
		}
		if err != nil {
			return err
		}
		return s.printRaw(content, content.GetUserData())
	})
}

// printBlob takes a whole digest, or the start of one.
func (s *session) printBlob(digest string) error {
	digest, err := s.resolveDigest(digest)
	if err != nil {
		return err
	}
	blob, err := s.GetBlob(s.ctx, &bootstorev1.GetBlobRequest{Cluster: s.cluster, Digest: digest})
	if err != nil {
		return err
	}
	return s.printRaw(blob, blob.GetData())
}

func (s *session) getUserData(pool string, revision uint32) (*bootstorev1.UserData, error) {
	return s.GetUserData(s.ctx, &bootstorev1.GetUserDataRequest{Cluster: s.cluster, Pool: pool, Revision: revision})
}

func (s *session) getPool() (*bootstorev1.Pool, error) {
	return s.GetPool(s.ctx, &bootstorev1.GetPoolRequest{Cluster: s.cluster, Pool: s.poolName()})
}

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
