package cli

import (
	"errors"
	"time"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/types/known/timestamppb"

	bootstorev1 "github.com/bootstore/bootstore/gen/bootstore/v1"
)

// addLinkFlags adds the flags that choose a link. The returned function makes a request from them.
func addLinkFlags(cmd *cobra.Command) func(*session) *bootstorev1.GetBootLinkRequest {
	revision := cmd.Flags().Uint32P("revision", "r", 0, "pin to this revision (default the current one)")
	lifetime := cmd.Flags().Duration("expires-in", 0, "end the link after this time (default never)")
	follow := cmd.Flags().Bool("follow", false, "serve whatever revision is current at each fetch")
	machine := cmd.Flags().String("machine", "", "make it for the one machine of this name")
	once := cmd.Flags().Bool("once", false,
		"with --machine: end the link once the machine has the payload, or 10 minutes after its first fetch")
	return func(s *session) *bootstorev1.GetBootLinkRequest {
		request := &bootstorev1.GetBootLinkRequest{
			Cluster:  s.cluster,
			Pool:     s.poolName(),
			Revision: *revision,
			Follow:   *follow,
			Machine:  *machine,
			Once:     *once,
		}
		if *lifetime != 0 {
			request.ExpireTime = timestamppb.New(time.Now().Add(*lifetime).Round(time.Second))
		}
		return request
	}
}

func (l Local) link() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "link POOL",
		Short: "Print a boot link, which is a credential",
		Args:  argsBetween(1, 1),
	}
	linkRequest := addLinkFlags(cmd)
	noCloud := cmd.Flags().Bool("nocloud", false, "print the link as a kernel argument for cloud-init's NoCloud")
	return l.command(cmd, onePool, func(s *session) error {
		link, err := s.GetBootLink(s.ctx, linkRequest(s))
		if err != nil {
			return err
		}
		if !*noCloud {
			return s.print(link, row{link.GetUrl()})
		}
		if link.GetNocloudArgument() == "" {
			return errors.New("--nocloud needs a newer server")
		}
		return s.print(link, row{link.GetNocloudArgument()})
	})
}
