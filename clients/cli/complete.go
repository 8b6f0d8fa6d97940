package cli

import (
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/bootstore/bootstore/clients/client"
)

const completionTimeout = 2 * time.Second

// addCompletion makes the shell complete cluster and pool names from the server.
// It ignores the server's errors, since all that a shell can do then is to offer nothing.
func (c *commonFlags) addCompletion(cmd *cobra.Command, scope scope) {
	clusters := c.completeFromServer(func(ctx context.Context, api *client.Client) []string {
		all, _ := api.Clusters(ctx)
		return namesOf(all)
	})
	// This fails only for a flag that the command does not have.
	_ = cmd.RegisterFlagCompletionFunc("cluster", clusters)
	fileCompletion := cobra.ShellCompDirectiveNoFileComp
	if strings.Contains(cmd.Use, "FILE") {
		fileCompletion = cobra.ShellCompDirectiveDefault
	}
	pools := c.completeFromServer(func(ctx context.Context, api *client.Client) []string {
		all, _ := api.Pools(ctx, c.cluster)
		return namesOf(all)
	})
	cmd.ValidArgsFunction = func(cmd *cobra.Command, args []string, prefix string) ([]string, cobra.ShellCompDirective) {
		if scope == onePool && len(args) == 0 {
			return pools(cmd, args, prefix)
		}
		return nil, fileCompletion
	}
}

func (c *commonFlags) completeFromServer(list func(context.Context, *client.Client) []string) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
		// Completion skips the hook that reads flags from the environment.
		if hook := cmd.Root().PersistentPreRunE; hook != nil {
			if err := hook(cmd, args); err != nil {
				return nil, cobra.ShellCompDirectiveError
			}
		}
		c.config.RetryFor = 0
		api, err := c.connect()
		if err != nil {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		defer api.Close()
		ctx, cancel := context.WithTimeout(cmd.Context(), completionTimeout)
		defer cancel()
		return list(ctx, api), cobra.ShellCompDirectiveNoFileComp
	}
}
