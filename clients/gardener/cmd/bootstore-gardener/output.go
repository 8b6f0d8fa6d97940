package main

import (
	"encoding/json"
	"fmt"
	"io"

	"github.com/spf13/cobra"
)

// printResult makes a command print what read returns, as a table or as JSON.
func printResult[T any](cmd *cobra.Command, read func(*cobra.Command) (T, error), printTable func(io.Writer, T) error) {
	output := cmd.Flags().StringP("output", "o", "table", "table or json")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if *output != "table" && *output != "json" {
			return fmt.Errorf("--output is %q, not table or json", *output)
		}
		result, err := read(cmd)
		if err != nil {
			return err
		}
		if *output == "json" {
			return json.NewEncoder(cmd.OutOrStdout()).Encode(result)
		}
		return printTable(cmd.OutOrStdout(), result)
	}
}
