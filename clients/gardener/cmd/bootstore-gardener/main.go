// Bootstore-gardener keeps the Workers of a Gardener seed pointing at their pools in bootstore.
package main

import (
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/bootstore/bootstore/clients/gardener/internal/plan"
	"github.com/bootstore/bootstore/clients/gardener/internal/reconciler"
	"github.com/bootstore/bootstore/clients/gardener/internal/uninstall"
	"github.com/bootstore/bootstore/clients/gardener/internal/webhook"
	"github.com/bootstore/bootstore/internal/program"
)

func main() { program.Run(rootCommand()) }

func rootCommand() *cobra.Command {
	o := &options{}
	root := &cobra.Command{
		Use:   "bootstore-gardener",
		Short: "Keep Gardener Workers pointing at their userData in bootstore",
		Long: "Keep Gardener Workers pointing at their userData in bootstore.\n\n" +
			"Every flag is also an environment variable: --token-file is BOOTSTORE_TOKEN_FILE.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := errors.Join(o.completeForShoots(cmd.Context()), o.connectToStore()); err != nil {
				return err
			}
			defer o.config.Store.Close()
			return reconciler.Run(cmd.Context(), o.config)
		},
	}
	o.addFlags(root)
	root.AddCommand(planCommand(o), statusCommand(o), pauseCommand(o), resumeCommand(o))
	root.AddCommand(uninstallCommand(o), shootWebhookCommand(o), prepareSeedCommand(o))
	return root
}

func planCommand(o *options) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "plan",
		Short: "Show each Worker's size, and what delivering would change and save",
		Long: "Show each Worker's size against etcd's limit, and what delivering would change and save. " +
			"It writes nothing, and needs no bootstore.",
		Args: cobra.NoArgs,
	}
	read := func(cmd *cobra.Command) ([]plan.Worker, error) {
		if err := o.completeForShoots(cmd.Context()); err != nil {
			return nil, err
		}
		planner := plan.Planner{
			Kube:              o.config.Kube,
			Extensions:        o.config.Extensions,
			NamespaceSelector: o.config.NamespaceSelector,
			Settings:          o.config.Settings,
		}
		return planner.Plan(cmd.Context())
	}
	printResult(cmd, read, plan.PrintTable)
	return cmd
}

func uninstallCommand(o *options) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "uninstall",
		Short: "Give every Worker back what Gardener wrote",
		Long: "Remove the opt-in label from all namespaces, give every Worker back what Gardener wrote, " +
			"and remove bootstore's Secrets and finalizers. The store keeps the pools. " +
			"A Worker that needs its provider for that is restored only if its Shoot is settled. " +
			"A Shoot with an Extension of type bootstore is left as it is.\n\n" +
			"If the reconciler runs with another --namespace-selector, stop it first.",
		Args: cobra.NoArgs,
	}
	providerTimeout := cmd.Flags().Duration("wait", time.Minute,
		"how long to wait for each running provider before its old Secrets go")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if err := o.completeForShoots(cmd.Context()); err != nil {
			return err
		}
		return uninstall.Run(cmd.Context(), o.config.Kube, o.config.Extensions, *providerTimeout, cmd.OutOrStdout())
	}
	return cmd
}

func shootWebhookCommand(o *options) *cobra.Command {
	return &cobra.Command{
		Use:   "shoot-webhook",
		Short: "Serve only the Shoot webhook, as in a garden cluster",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if o.policyFile == "" {
				return errors.New("set --policy and --webhook-cert-dir")
			}
			if err := o.complete(); err != nil {
				return err
			}
			server, err := webhook.NewServer(o.config.Webhook)
			if err != nil {
				return err
			}
			return server.Start(cmd.Context())
		},
	}
}
