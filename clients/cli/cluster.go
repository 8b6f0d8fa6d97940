package cli

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	bootstorev1 "github.com/bootstore/bootstore/gen/bootstore/v1"
	"github.com/bootstore/bootstore/internal/autoscaler"
	"github.com/bootstore/bootstore/internal/policy"
	"github.com/bootstore/bootstore/internal/program"
)

func (l Local) cluster() *cobra.Command {
	return group("cluster", "List, show, set up or delete clusters",
		l.listClusters(), l.showCluster(), l.setCluster(), l.deleteCluster())
}

func clusterTable(clusters ...*bootstorev1.Cluster) []row {
	header := row{"CLUSTER", "POOLS", "REGION", "TOLERATIONS", "AUTOSCALER DEFAULTS", "CREATED", "BOOT REPORTS", "BOOT OUTPUT"}
	return table(header, clusters, func(c *bootstorev1.Cluster) row {
		var tolerations []string
		for _, t := range c.GetTolerations() {
			tolerations = append(tolerations, policy.Toleration{Key: t.GetKey(), Value: t.GetValue()}.String())
		}
		defaults, _ := autoscaler.Texts(c.GetAutoscalerDefaults()) // The server has checked them.
		return row{
			c.GetName(), c.GetPoolCount(), c.GetRegion(),
			strings.Join(tolerations, ","), strings.Join(sortedPairs(defaults), ","), c.GetCreateTime(),
			formatSwitch(!c.GetDisableBootReports()), formatSwitch(c.GetBootOutput()),
		}
	})
}

func (s *session) getCluster() (*bootstorev1.Cluster, error) {
	return s.GetCluster(s.ctx, &bootstorev1.GetClusterRequest{Cluster: s.cluster})
}

func (l Local) listClusters() *cobra.Command {
	cmd := &cobra.Command{Use: "list", Short: "List the clusters", Args: argsBetween(0, 0)}
	return l.command(cmd, noCluster, (*session).printClusters)
}

func (s *session) printClusters() error {
	clusters, err := s.Clusters(s.ctx)
	if err != nil {
		return err
	}
	return s.print(&bootstorev1.ListClustersResponse{Clusters: clusters}, clusterTable(clusters...)...)
}

func (l Local) showCluster() *cobra.Command {
	cmd := &cobra.Command{Use: "show", Short: "Describe a cluster", Args: argsBetween(0, 0)}
	return l.command(cmd, oneCluster, func(s *session) error {
		cluster, err := s.getCluster()
		if err != nil {
			return err
		}
		return s.print(cluster, clusterTable(cluster)...)
	})
}

func (l Local) setCluster() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "set",
		Short: "Create a cluster, or change the settings that you name",
		Args:  argsBetween(0, 0),
	}
	region := cmd.Flags().String("region", "", "the region; once set, it cannot change")
	tolerations := cmd.Flags().StringSlice("tolerations", nil, "all tolerations, each KEY or KEY=VALUE")
	cmd.Flags().String("boot-reports", "", "whether stubs report how their boot ended: on or off")
	cmd.Flags().String("boot-output", "", bootOutputHelp+"; a pool's own setting comes first")
	program.SetChoices(cmd.Flags(), "boot-reports", "on", "off")
	program.SetChoices(cmd.Flags(), "boot-output", "on", "off")
	addAutoscalerFlags(cmd)
	confirm := addTerminalYesFlag(cmd)
	return l.command(cmd, oneCluster, func(s *session) error {
		settings, err := s.getCluster()
		isNew := status.Code(err) == codes.NotFound
		if isNew {
			settings = &bootstorev1.Cluster{}
		} else if err != nil {
			return err
		}
		if *region != "" && settings.GetRegion() == "" {
			if err := confirm(fmt.Sprintf("This puts cluster %q in region %q for good.", s.cluster, *region)); err != nil {
				return err
			}
		}
		settings.Region = *region // An empty region leaves the stored one as it is.
		if cmd.Flags().Changed("tolerations") {
			settings.Tolerations = nil
			for _, text := range *tolerations {
				key, value, _ := strings.Cut(text, "=")
				settings.Tolerations = append(settings.Tolerations, &bootstorev1.Toleration{Key: key, Value: value})
			}
		}
		wantsReports, err := switchFlag(cmd, "boot-reports", !settings.GetDisableBootReports())
		if err != nil {
			return err
		}
		settings.DisableBootReports = !wantsReports
		settings.BootOutput, err = switchFlag(cmd, "boot-output", settings.GetBootOutput())
		if err != nil {
			return err
		}
		settings.AutoscalerDefaults = cmp.Or(settings.GetAutoscalerDefaults(), &bootstorev1.AutoscalerOptions{})
		if _, err := applyAutoscalerFlags(cmd, settings.GetAutoscalerDefaults()); err != nil {
			return err
		}
		cluster, err := s.PutCluster(s.ctx, &bootstorev1.PutClusterRequest{Cluster: s.cluster, Settings: settings})
		if err != nil {
			return err
		}
		if isNew {
			s.noteNewCluster("Created")
		}
		return s.print(cluster, clusterTable(cluster)...)
	})
}

func (l Local) deleteCluster() *cobra.Command {
	cmd := &cobra.Command{Use: "delete", Short: "Delete a cluster and its pools", Args: argsBetween(0, 0)}
	confirm := addYesFlag(cmd)
	return l.command(cmd, oneCluster, func(s *session) error {
		cluster, err := s.getCluster()
		if err != nil {
			return err
		}
		hasPools := cluster.GetPoolCount() > 0
		if hasPools {
			warning := fmt.Sprintf("This deletes cluster %q and its %d pools. Their following links stop working now, "+
				"and their pinned links and stubs after the grace period.\n%s",
				s.cluster, cluster.GetPoolCount(), launchTemplateWarning)
			err = confirm(warning)
		} else {
			err = askOnTerminal(cmd, fmt.Sprintf("This deletes cluster %q, which has no pools, and revokes its tokens.", s.cluster))
		}
		if err != nil {
			return err
		}
		reply, err := s.DeleteCluster(s.ctx, &bootstorev1.DeleteClusterRequest{Cluster: s.cluster, Force: hasPools})
		if err != nil {
			return err
		}
		return s.print(reply, row{"Deleted cluster " + s.cluster + "."})
	})
}
