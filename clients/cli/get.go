package cli

import (
	"errors"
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
