package cli

import (
	"fmt"
	"math"
	"strings"

	"github.com/spf13/cobra"

	"github.com/bootstore/bootstore/internal/userdata"
)

func check() *cobra.Command {
	return &cobra.Command{
		Use:   "check FILE...",
		Short: "Check files as a write would, with no server",
		Args:  argsBetween(1, math.MaxInt),
		Long: "Check files as a write would, with no server. The file - is standard input.\n\n" +
			"The exit status is 1 if a file would be refused or cannot be read. Warnings do not change it.",
		Example: "  bootstore check pools/*",
		RunE: func(cmd *cobra.Command, paths []string) error {
			failed := 0
			for _, path := range paths {
				if err := cmd.Context().Err(); err != nil {
					return err
				}
				lines, passes := checkFile(cmd, path)
				if !passes {
					failed++
				}
				for _, line := range lines {
					if _, err := fmt.Fprintf(cmd.OutOrStdout(), "%s: %s\n", formatCell(path), formatCell(line)); err != nil {
						return err
					}
				}
			}
			if failed > 0 {
				return fmt.Errorf("%d of %d files did not pass", failed, len(paths))
			}
			return nil
		},
	}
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
