package cli

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/bootstore/bootstore/clients/client"
)

const completionTimeout = 2 * time.Second

// complete makes the shell complete cluster and pool names from the server.
func (c *connection) complete(cmd *cobra.Command, scope scope) {
	// These fail only for a flag that the command does not have.
	_ = cmd.RegisterFlagCompletionFunc("output", cobra.FixedCompletions([]string{"table", "json"}, cobra.ShellCompDirectiveNoFileComp))
	_ = cmd.RegisterFlagCompletionFunc("cluster", c.completion(func(ctx context.Context, api *client.Client) []string {
		return names(api.Clusters(ctx))
	}))
	if scope != onePool {
		return
	}
	pools := c.completion(func(ctx context.Context, api *client.Client) []string { return names(api.Pools(ctx, c.cluster)) })
	cmd.ValidArgsFunction = func(cmd *cobra.Command, args []string, prefix string) ([]string, cobra.ShellCompDirective) {
		if len(args) > 0 {
			return nil, cobra.ShellCompDirectiveDefault
		}
		return pools(cmd, args, prefix)
	}
}

func (c *connection) completion(list func(context.Context, *client.Client) []string) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
		// Completion skips the hook that reads flags from the environment.
		if hook := cmd.Root().PersistentPreRunE; hook != nil && hook(cmd, args) != nil {
			return nil, cobra.ShellCompDirectiveError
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

// names ignores the error: a shell can only show no completions.
func names[T interface{ GetName() string }](items []T, _ error) []string {
	found := make([]string, len(items))
	for i, item := range items {
		found[i] = item.GetName()
	}
	return found
}
