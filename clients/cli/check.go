package cli

import (
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/spf13/cobra"

	"github.com/bootstore/bootstore/clients/cli/internal/poolfiles"
	"github.com/bootstore/bootstore/internal/userdata"
)

func check() *cobra.Command {
	return &cobra.Command{
		Use:   "check DIR|FILE...",
		Short: "Check files as a write would, with no server",
		Args:  argsBetween(1, math.MaxInt),
		Long: "Check files as a write would, with no server. The file - is standard input. " +
			"In a folder, it checks the files that `apply` would take, and their names.\n\n" +
			"The exit status is 1 if a file would be refused or cannot be read. Warnings do not change it.",
		RunE: func(cmd *cobra.Command, paths []string) error {
			var files []poolfiles.File
			var errs []error
			// Each folder may be for a cluster of its own, and so repeat the names of another.
			for _, path := range paths {
				selection, err := poolfiles.Select(path)
				noteSkipped(cmd, selection)
				files = append(files, selection.Files...)
				errs = append(errs, err)
				if selection.HasFolder {
					errs = append(errs, selection.CheckNames())
				}
			}
			return errors.Join(append(errs, checkFiles(cmd, files))...)
		},
	}
}

func checkFiles(cmd *cobra.Command, files []poolfiles.File) error {
	failed := 0
	for _, file := range files {
		if err := cmd.Context().Err(); err != nil {
			return err
		}
		lines, passes := checkFile(cmd, file.Path)
		if !passes {
			failed++
		}
		for _, line := range lines {
			if _, err := fmt.Fprintf(cmd.OutOrStdout(), "%s: %s\n", formatCell(file.Path), formatCell(line)); err != nil {
				return err
			}
		}
	}
	if failed > 0 {
		return fmt.Errorf("%d of %d files did not pass", failed, len(files))
	}
	return nil
}

// checkFile returns what there is to say of one file.
func checkFile(cmd *cobra.Command, path string) (lines []string, passes bool) {
	data, err := readPayload(cmd, path)
	if err != nil {
		return []string{"error: " + err.Error()}, false
	}
	cleaned, err := userdata.Clean(data)
	if err != nil {
		return []string{"refused: " + err.Error()}, false
	}
	for _, warning := range cleaned.Warnings {
		lines = append(lines, "warning: "+warning)
	}
	result := append([]string{"accepted as " + string(cleaned.Format)}, cleaned.Changes...)
	return append(lines, strings.Join(result, "; ")), true
}
