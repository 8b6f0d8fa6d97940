package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/spf13/cobra"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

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
