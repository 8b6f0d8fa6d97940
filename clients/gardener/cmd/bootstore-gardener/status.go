package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/bootstore/bootstore/clients/gardener/internal/registry"
	"github.com/bootstore/bootstore/clients/gardener/internal/status"
	"github.com/bootstore/bootstore/clients/gardener/internal/store"
)

func statusCommand(o *options) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show each Worker's mode, what is delivered, and what waits and why",
		Long: "Show each Worker's mode, what is delivered, and what waits and why. " +
			"It writes nothing, so a read token for all clusters is enough.",
		Args: cobra.NoArgs,
	}
	read := func(cmd *cobra.Command) (status.Seed, error) {
		if err := errors.Join(o.completeForSeed(), o.connectToStore()); err != nil {
			return status.Seed{}, err
		}
		defer o.config.Store.Close()
		return status.Read(cmd.Context(), o.config.Kube, store.Client{API: o.config.Store})
	}
	printResult(cmd, read, status.PrintTable)
	return cmd
}

func pauseCommand(o *options) *cobra.Command {
	return &cobra.Command{
		Use:   "pause",
		Short: "Stop changes that touch every Worker, such as a new boot URL",
		Long: "Stop changes that touch every Worker, such as a new boot URL, until resume. " +
			"Writes, rollbacks and revocations are still delivered, and a Shoot's own reconcile still gets current stubs.",
		Args: cobra.NoArgs,
		RunE: setPaused(o, true, "Changes to all Workers are paused."),
	}
}

func resumeCommand(o *options) *cobra.Command {
	return &cobra.Command{
		Use:   "resume",
		Short: "Go on with changes that touch every Worker",
		Args:  cobra.NoArgs,
		RunE:  setPaused(o, false, "Changes to all Workers go on."),
	}
}

func setPaused(o *options, paused bool, done string) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, _ []string) error {
		if err := o.completeForSeed(); err != nil {
			return err
		}
		if err := registry.SetPaused(cmd.Context(), o.config.Kube, paused); err != nil {
			return err
		}
		fmt.Fprintln(cmd.OutOrStdout(), done)
		return nil
	}
}
