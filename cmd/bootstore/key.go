package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/bootstore/bootstore/clients/cli"
	"github.com/bootstore/bootstore/storage/keyring"
)

func keygenCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "keygen FILE",
		Short: "Write a new key file",
		Args:  cli.Args(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if _, err := keyring.Create(args[0]); err != nil {
				return err
			}
			cmd.PrintErrf("Wrote %s. Keep a copy: the store is unreadable without it.\n", args[0])
			return nil
		},
	}
}

func keyCommand() *cobra.Command {
	return cli.Group("key", "Change a key file; running servers reload it",
		editKeys("replace-link", "Replace the key that signs boot links",
			"Every boot link and stub that was handed out will stop working, for good.",
			func(keys *keyring.Keyring) error { keys.Link = keyring.NewSecret(); return nil }),
		editKeys("replace-admin", "Replace the token in admin.token",
			"The token in admin.token will stop working, and servers will write a new one there.",
			func(keys *keyring.Keyring) error { keys.Admin = keyring.NewSecret(); return nil }),
	)
}

// editKeys returns a command that changes a key file, after asking if there is a warning.
func editKeys(name, short, warning string, edit func(*keyring.Keyring) error) *cobra.Command {
	cmd := &cobra.Command{Use: name + " FILE", Short: short, Long: short + ".\n\n" + warning, Args: cli.Args(1, 1)}
	confirm := cli.Confirmation(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		keys, err := keyring.Load(args[0])
		if err != nil {
			return err
		}
		if err := edit(keys); err != nil {
			return err
		}
		if err := confirm(warning); err != nil {
			return err
		}
		if err := keys.Save(args[0]); err != nil {
			return fmt.Errorf("saving the key file: %w", err)
		}
		cmd.PrintErrf("Changed %s. Give it to every replica.\n", args[0])
		return nil
	}
	return cmd
}
