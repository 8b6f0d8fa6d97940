// Bootstore stores machine bootstrap data once and serves it by reference.
// This program is both the server and its command-line client.
package main

import (
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/bootstore/bootstore/clients/cli"
	"github.com/bootstore/bootstore/internal/program"
	"github.com/bootstore/bootstore/server"
)

func main() { program.Run(rootCommand()) }

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "bootstore",
		Short: "Store machine bootstrap data once, and serve it by reference",
		Long: "Store machine bootstrap data once, and serve it by reference.\n\n" +
			"Every flag is also an environment variable: --data-dir is BOOTSTORE_DATA_DIR.\n" +
			"A duration is written as 90s, 15m, 1h30m, 7d or 2w.",
	}
	cli.AddCommands(root, cli.Local{DataDir: defaultDataDir(), TokenName: server.AdminTokenName}, serveCommand())
	return root
}

// defaultDataDir follows the XDG base directories. Without a home folder it is "".
func defaultDataDir() string {
	if state := os.Getenv("XDG_STATE_HOME"); filepath.IsAbs(state) {
		return filepath.Join(state, "bootstore")
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return ""
	}
	return filepath.Join(home, ".local", "state", "bootstore")
}
