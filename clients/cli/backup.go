package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	bootstorev1 "github.com/bootstore/bootstore/gen/bootstore/v1"
	"github.com/bootstore/bootstore/internal/privatefile"
)

func (l Local) backup() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "backup FILE",
		Short: "Write an encrypted backup of a cluster, or without -c of everything",
		Args:  argsBetween(1, 1),
		Long: "Write an encrypted backup of a cluster, or without -c of all clusters and tokens, " +
			"while the server runs.\n\n" +
			"FILE must not exist; - is standard output. " +
			"A restore needs the key file too, which the backup does not hold.",
	}
	return l.command(cmd, optionalCluster, func(s *session) error {
		path := s.args[0]
		if path == "-" && isTerminal(cmd.OutOrStdout()) {
			return errors.New("a backup is binary: name a file, or pipe it on")
		}
		if path == "-" {
			return s.BackupTo(s.ctx, s.cluster, cmd.OutOrStdout())
		}
		return s.backUpToFile(path)
	})
}

func (s *session) backUpToFile(path string) error {
	if _, err := os.Lstat(path); !errors.Is(err, fs.ErrNotExist) {
		return errors.Join(fmt.Errorf("%s exists: choose another name", path), err)
	}
	// A backup of a damaged store is complete except for the damage, so the file is kept, and the command still fails.
	var damageErr error
	written := &byteCounter{label: "Written", progress: s.startProgress()}
	err := privatefile.CreateFrom(path, func(file io.Writer) error {
		err := s.BackupTo(s.ctx, s.cluster, io.MultiWriter(file, written))
		if status.Code(err) == codes.DataLoss {
			damageErr = err
			return nil
		}
		return err
	})
	written.progress.clear()
	if err != nil {
		return errors.Join(err, damageErr)
	}
	s.note("Wrote %s to %s, %s. Keep the key file too: a restore needs it.",
		cmp.Or(s.cluster, "all clusters and tokens"), path, formatSize(written.total))
	return damageErr
}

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
