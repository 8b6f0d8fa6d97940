package cli

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	bootstorev1 "github.com/bootstore/bootstore/gen/bootstore/v1"
)

func (l Local) restore() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "restore FILE",
		Short: "Bring back a backup, or with -c one cluster of it",
		Args:  argsBetween(1, 1),
		Long: "Bring back a backup, or with -c one cluster of it. " +
			"FILE may be - for standard input.\n\n" +
			"The whole file is checked before anything is written. " +
			"Pools that the backup lacks stay, and so does every revocation.",
	}
	overwrite := cmd.Flags().Bool("overwrite", false,
		"replace the pools, cluster settings and tokens that differ from the backup's")
	keyFile := cmd.Flags().String("backup-key-file", "", "key file that the backup was made with, if not the server's")
	dryRun := cmd.Flags().Bool("dry-run", false, "check the backup and show what would be restored")
	confirm := addTerminalYesFlag(cmd)
	return l.command(cmd, optionalCluster, func(s *session) error {
		request := &bootstorev1.RestoreRequest{Cluster: s.cluster, Overwrite: *overwrite, ValidateOnly: *dryRun}
		if *keyFile != "" {
			text, err := os.ReadFile(*keyFile)
			if err != nil {
				return fmt.Errorf("--backup-key-file: %w", err)
			}
			request.KeyFile = strings.ToValidUTF8(string(text), "?")
		}
		if *overwrite && !*dryRun {
			warning := fmt.Sprintf("This replaces the pools, settings and tokens of %s that differ from the backup's. "+
				"To count them first, add --dry-run.", cmp.Or(s.cluster, "all clusters"))
			if err := confirm(warning); err != nil {
				return err
			}
		}
		reply, err := s.sendBackup(s.args[0], request)
		if status.Code(err) == codes.AlreadyExists {
			return fmt.Errorf("nothing was changed (see --overwrite): %w", err)
		}
		if err != nil {
			return err
		}
		if *dryRun {
			s.note("Dry run: nothing was stored.")
		}
		return s.print(reply,
			row{"CLUSTERS", "POOLS", "TOKENS", "OVERWRITTEN"},
			row{reply.GetClusters(), reply.GetPools(), reply.GetTokens(), reply.GetOverwritten()},
		)
	})
}

func (s *session) sendBackup(path string, request *bootstorev1.RestoreRequest) (*bootstorev1.RestoreResponse, error) {
	file := s.cmd.InOrStdin()
	if path != "-" {
		opened, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		defer opened.Close()
		file = opened
	}
	sent := &byteCounter{label: "Sent", progress: s.startProgress()}
	defer sent.progress.clear()
	return s.RestoreFrom(s.ctx, request, io.TeeReader(file, sent))
}
