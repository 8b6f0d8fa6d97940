package cli

import (
	"errors"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/types/known/fieldmaskpb"

	bootstorev1 "github.com/bootstore/bootstore/gen/bootstore/v1"
	"github.com/bootstore/bootstore/internal/program"
)

const bootOutputHelp = "keep the end of a failed boot's output, which may hold secrets: on or off"

func (l Local) set() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "set POOL",
		Short: "Change the settings of a pool that you name",
		Args:  argsBetween(1, 1),
	}
	bootOutput := cmd.Flags().String("boot-output", "", bootOutputHelp+`; "" leaves it to the cluster`)
	program.SetChoices(cmd.Flags(), "boot-output", "on", "off")
	addAutoscalerFlags(cmd)
	return l.command(cmd, onePool, func(s *session) error {
		settings := &bootstorev1.Pool{Autoscaler: &bootstorev1.AutoscalerOptions{}}
		fields, err := applyAutoscalerFlags(cmd, settings.GetAutoscaler())
		if err != nil {
			return err
		}
		mask := &fieldmaskpb.FieldMask{}
		for _, field := range fields {
			mask.Paths = append(mask.Paths, "autoscaler."+field)
		}
		if cmd.Flags().Changed("boot-output") {
			mask.Paths = append(mask.Paths, "boot_output")
		}
		if *bootOutput != "" {
			isOn, err := switchFlag(cmd, "boot-output", false)
			if err != nil {
				return err
			}
			settings.BootOutput = &isOn
		}
		if len(mask.GetPaths()) == 0 {
			return errors.New("name an option to change: see `bootstore set --help`")
		}
		pool, err := s.UpdatePool(s.ctx, &bootstorev1.UpdatePoolRequest{
			Cluster:    s.cluster,
			Pool:       s.poolName(),
			Settings:   settings,
			UpdateMask: mask,
		})
		if err != nil {
			return err
		}
		return s.print(pool, describePool(pool)...)
	})
}
