package cli

import (
	"github.com/spf13/cobra"

	bootstorev1 "github.com/bootstore/bootstore/gen/bootstore/v1"
	"github.com/bootstore/bootstore/internal/program"
	"github.com/bootstore/bootstore/internal/stub"
	"github.com/bootstore/bootstore/internal/userdata"
)

func (l Local) stub() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "stub POOL",
		Short: "Write the small userData that fetches a pool's content; it is a credential",
		Args:  argsBetween(1, 1),
	}
	cloud := cmd.Flags().String("cloud", "",
		"fail unless the stub fits this cloud: aws, alicloud, azure, equinix, gcp, hetzner, nocloud or openstack")
	client := cmd.Flags().String("client", "",
		"who reads the stub, where the content does not show that: cloud-init, cloudbase-init or talos")
	program.SetChoices(cmd.Flags(), "cloud", stub.Clouds()...)
	program.SetChoices(cmd.Flags(), "client", string(userdata.CloudInit), string(userdata.CloudbaseInit), string(userdata.Talos))
	values := cmd.Flags().StringArray("set", nil, "fill in <<KEY>> on the machine, given as `KEY=VALUE`; may be repeated")
	linkRequest := addLinkFlags(cmd)
	return l.command(cmd, onePool, func(s *session) error {
		link := linkRequest(s)
		reply, err := s.GetStub(s.ctx, &bootstorev1.GetStubRequest{
			Cluster:    s.cluster,
			Pool:       s.poolName(),
			Revision:   link.GetRevision(),
			ExpireTime: link.GetExpireTime(),
			Cloud:      *cloud,
			Client:     *client,
			Follow:     link.GetFollow(),
			Machine:    link.GetMachine(),
			Once:       link.GetOnce(),
			Set:        *values,
		})
		if err != nil {
			return err
		}
		return s.printRaw(reply, reply.GetStub())
	})
}
