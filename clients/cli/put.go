package cli

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	bootstorev1 "github.com/bootstore/bootstore/gen/bootstore/v1"
	"github.com/bootstore/bootstore/internal/limits"
)

const exactHelp = "store the bytes as they are, neither cleaned nor checked"

func (l Local) put() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "put POOL [FILE]",
		Short:   "Set a pool's userData from a file or standard input",
		Args:    argsBetween(1, 2),
		Example: "  bootstore put -c demo cpu init.sh",
	}
	exact := cmd.Flags().Bool("exact", false, exactHelp)
	expectedRevision := addIfRevisionFlag(cmd)
	return l.command(cmd, onePool, func(s *session) error {
		path := "-"
		if len(s.args) == 2 {
			path = s.args[1]
		} else if isTerminal(cmd.InOrStdin()) {
			return errors.New("name a file, or pipe the content in")
		}
		data, err := readPayload(cmd, path)
		if err != nil {
			return err
		}
		pool, err := s.PutUserData(s.ctx, &bootstorev1.PutUserDataRequest{
			Cluster:          s.cluster,
			Pool:             s.poolName(),
			UserData:         data,
			Exact:            *exact,
			ExpectedRevision: expectedRevision(),
		})
		if err != nil {
			return err
		}
		s.noteWarnings(pool)
		return s.print(pool, writtenTable(pool)...)
	})
}

// readPayload reads a file, or standard input for "-".
func readPayload(cmd *cobra.Command, path string) ([]byte, error) {
	var data bytes.Buffer
	input := cmd.InOrStdin()
	name := "standard input"
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		if info, err := file.Stat(); err == nil {
			data.Grow(int(min(info.Size(), limits.Payload)) + bytes.MinRead)
		}
		input = file
		name = path
	}
	_, err := data.ReadFrom(io.LimitReader(input, limits.Payload+1))
	if data.Len() > limits.Payload {
		return nil, fmt.Errorf("%s is past the limit of %d MiB a payload", name, limits.Payload>>20)
	}
	return data.Bytes(), err
}

// noteWarnings shows the warnings in the reply to a write.
func (s *session) noteWarnings(pools ...*bootstorev1.Pool) {
	for _, pool := range pools {
		for _, warning := range pool.GetWarnings() {
			s.note("Warning: pool %q: %s", pool.GetName(), formatCell(warning))
		}
	}
}

// writtenTable shows what a write did to each pool.
func writtenTable(pools ...*bootstorev1.Pool) []row {
	header := row{"POOL", "REVISION", "DIGEST", "SIZE", "FORMAT", "RESULT"}
	return table(header, pools, func(p *bootstorev1.Pool) row {
		result := "new revision"
		if p.GetUnchanged() {
			result = "unchanged"
		}
		result = strings.Join(append([]string{result}, p.GetChanges()...), "; ")
		return row{p.GetName(), p.GetRevision(), shortDigest(p.GetDigest()), formatSize(p.GetSize()), p.GetFormat(), result}
	})
}
