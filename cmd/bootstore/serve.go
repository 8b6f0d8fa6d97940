package main

import (
	"runtime/debug"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/bootstore/bootstore/internal/program"
	"github.com/bootstore/bootstore/server"
)

func serveCommand() *cobra.Command {
	config := server.DefaultConfig()
	var logging program.Logging
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run the server",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			logger, err := logging.Logger()
			if err != nil {
				return err
			}
			config.Logger = logger
			lowerMemoryLimit(config.MemoryLimit())
			running, err := server.Start(cmd.Context(), config)
			if err != nil {
				return err
			}
			return running.Wait()
		},
	}
	addStoreFlags(cmd.Flags(), &config)
	addListenerFlags(cmd.Flags(), &config)
	addTLSFlags(cmd.Flags(), &config)
	addAccessFlags(cmd.Flags(), &config)
	logging.AddFlags(cmd.Flags())
	return cmd
}

func addStoreFlags(flags *pflag.FlagSet, config *server.Config) {
	flags.StringVar(&config.DataDir, "data-dir", defaultDataDir(),
		"folder for admin.token, and by default the store and master.key")
	flags.StringVar(&config.Store, "store", "",
		"redis[s]://[USER:PASSWORD@]HOST[:PORT][/DB], with ?master_name=NAME for a Sentinel "+
			"and &addr=HOST:PORT for more hosts (default embedded, in the data folder)")
	flags.StringVar(&config.StoreCA, "store-ca", "", "PEM certificates to trust for Redis")
	flags.StringVar(&config.StoreCert, "store-cert", "", "PEM client certificate for Redis")
	flags.StringVar(&config.StoreKey, "store-key", "", "PEM private key of --store-cert")
	flags.BoolVar(&config.StoreAllowVolatile, "store-allow-volatile", false,
		"accept a Redis that may lose writes when it restarts: demand no append-only file, and do not wait for its disk")
	flags.StringVar(&config.KeyFile, "key-file", "", "key file (default master.key in the data folder)")
	flags.DurationVar(&config.GracePeriod, "grace-period", config.GracePeriod,
		"how long content is served after it loses its last holder")
	flags.DurationVar(&config.CollectInterval, "collect-interval", config.CollectInterval,
		"how often to remove content past its grace period")
	flags.Uint32Var(&config.CacheMiB, "cache-mib", config.CacheMiB, "memory for cached content, in MiB")
	flags.Uint32Var(&config.BudgetMiB, "budget-mib", config.BudgetMiB,
		"memory for the requests and replies in flight, in MiB")
}

func addListenerFlags(flags *pflag.FlagSet, config *server.Config) {
	flags.StringVar(&config.GRPCAddr, "grpc-addr", config.GRPCAddr, "address of the gRPC API")
	flags.StringVar(&config.HTTPAddr, "http-addr", config.HTTPAddr, "address of the REST API, health and metrics")
	flags.StringVar(&config.BootAddr, "boot-addr", config.BootAddr, "address that machines fetch from")
	flags.StringVar(&config.BootURL, "boot-url", "",
		"URL of the boot listener as machines see it (default from --boot-addr)")
	flags.Uint32Var(&config.BootMaxConnections, "boot-max-connections", config.BootMaxConnections,
		"replies in progress above which machines get 503")
	flags.BoolVar(&config.AccessLog, "access-log", false, "log each boot request, without its link")
	flags.DurationVar(&config.ShutdownTimeout, "shutdown-timeout", config.ShutdownTimeout,
		"how long requests may finish after SIGTERM")
}

func addTLSFlags(flags *pflag.FlagSet, config *server.Config) {
	flags.StringVar(&config.BootCA, "boot-ca", "",
		"PEM private CA of the boot URL, which stubs then carry; reloaded on change")
	flags.StringVar(&config.TLSCert, "tls-cert", "", "PEM certificate chain for all listeners; reloaded on change")
	flags.StringVar(&config.TLSKey, "tls-key", "", "PEM private key of --tls-cert")
	flags.StringVar(&config.BootTLSCert, "boot-tls-cert", "",
		"PEM certificate chain for the boot listener alone; reloaded on change")
	flags.StringVar(&config.BootTLSKey, "boot-tls-key", "", "PEM private key of --boot-tls-cert")
	flags.BoolVar(&config.InsecurePlaintext, "insecure-plaintext", false, "allow listeners off loopback without TLS")
}

func addAccessFlags(flags *pflag.FlagSet, config *server.Config) {
	flags.StringVar(&config.Policy, "policy", "", "YAML file with region rules")
	flags.StringVar(&config.AuthConfig, "auth-config", "",
		"YAML file with the issuers whose JSON Web Tokens are accepted, and what those may do; reloaded on change")
	flags.StringVar(&config.WriterTokenFile, "writer-token-file", "",
		"file with a write token for all clusters that outlives a lost store, for the reconciler; reloaded on change")
}

// lowerMemoryLimit sets Go's soft memory limit, unless GOMEMLIMIT has set a lower one.
func lowerMemoryLimit(limit int64) {
	current := debug.SetMemoryLimit(-1) // A negative value only reads the limit.
	debug.SetMemoryLimit(min(current, limit))
}
