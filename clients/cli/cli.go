// Package cli holds the commands that talk to a server.
package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/bootstore/bootstore/clients/client"
	"github.com/bootstore/bootstore/internal/program"
)

// Local says where a server on this machine keeps its admin token by default.
type Local struct{ DataDir, TokenName string }

// session is one run of a command, with its connection to the server.
type session struct {
	*client.Client
	ctx     context.Context
	cmd     *cobra.Command
	args    []string
	cluster string
	json    bool
}

// poolName returns the first argument, which is the pool in a command of the scope onePool.
func (s *session) poolName() string { return s.args[0] }

// scope says what a command works on, and so whether it needs --cluster.
type scope int

const (
	// oneCluster needs --cluster.
	oneCluster scope = iota
	// optionalCluster works on all clusters unless --cluster names one.
	optionalCluster
	// noCluster has no --cluster.
	noCluster
	// onePool needs --cluster, and takes a pool as its first argument.
	onePool
)

// commonFlags holds the flags that every client command has.
type commonFlags struct {
	local           Local
	config          client.Config
	cluster, output string
}

// command adds the common flags to cmd, and makes it connect to the server and call run.
func (l Local) command(cmd *cobra.Command, scope scope, run func(*session) error) *cobra.Command {
	c := &commonFlags{local: l}
	flags := cmd.Flags()
	if scope != noCluster {
		flags.StringVarP(&c.cluster, "cluster", "c", "", "the cluster")
	}
	flags.StringVarP(&c.output, "output", "o", "table", "table or json")
	program.SetChoices(flags, "output", "table", "json")
	flags.StringVar(&c.config.Address, "server", "", "HOST:PORT of the gRPC API (default "+client.DefaultAddress+")")
	flags.StringVar(&c.config.CAFile, "server-ca", "",
		"PEM certificates to trust for the server; turns TLS on for loopback too")
	flags.BoolVar(&c.config.InsecurePlaintext, "insecure-plaintext", false, "use no TLS, even off loopback")
	flags.StringVar(&c.config.TokenFile, "token-file", "",
		"file with the token (default $BOOTSTORE_TOKEN, or on loopback admin.token in the data folder)")
	flags.StringVar(&c.local.DataDir, "data-dir", l.DataDir, "data folder of a local server")
	flags.DurationVar(&c.config.RetryFor, "retry-for", 3*time.Second,
		"how long to retry while the server is unavailable")
	c.addCompletion(cmd, scope)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if c.output != "table" && c.output != "json" {
			return fmt.Errorf("--output is %q, not table or json", c.output)
		}
		if c.cluster == "" && (scope == oneCluster || scope == onePool) {
			return errors.New("name the cluster with -c CLUSTER, or set BOOTSTORE_CLUSTER")
		}
		api, err := c.connect()
		if err != nil {
			return err
		}
		defer api.Close()
		s := &session{
			Client:  api,
			ctx:     cmd.Context(),
			cmd:     cmd,
			args:    args,
			cluster: c.cluster,
			json:    c.output == "json",
		}
		return serverFlags.Explain(c.config, s.withSuggestion(run(s)))
	}
	return cmd
}

// argsBetween accepts from least to most arguments, and otherwise shows the command's usage line.
func argsBetween(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) < least || len(args) > most {
			return fmt.Errorf("usage: %s\nFor example:\n%s", cmd.UseLine(), cmd.Example)
		}
		return nil
	}
}

// group returns a command that only holds others.
func group(name, short string, commands ...*cobra.Command) *cobra.Command {
	var commandNames []string
	for _, cmd := range commands {
		commandNames = append(commandNames, cmd.Name())
	}
	parent := &cobra.Command{
		Use:   name,
		Short: short,
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return nil
			}
			return fmt.Errorf("unknown command %q for %q: it has %s", args[0], cmd.CommandPath(), strings.Join(commandNames, ", "))
		},
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	parent.AddCommand(commands...)
	return parent
}
