package cli

import (
	"fmt"
	"strconv"

	"github.com/spf13/cobra"
)

// addIfRevisionFlag adds --if-revision. The returned function gives its value, or nil if it was not set.
func addIfRevisionFlag(cmd *cobra.Command) func() *uint32 {
	revision := cmd.Flags().Uint32("if-revision", 0,
		"fail unless the pool is at this revision; 0 means that it must not exist")
	return func() *uint32 {
		if cmd.Flags().Changed("if-revision") {
			return revision
		}
		return nil
	}
}

// switchFlag returns the value of a flag that is on or off, or else current if the flag was not given.
func switchFlag(cmd *cobra.Command, name string, current bool) (bool, error) {
	flag := cmd.Flags().Lookup(name)
	if !flag.Changed {
		return current, nil
	}
	value := flag.Value.String()
	if value != "on" && value != "off" {
		return false, fmt.Errorf("--%s is %q, not on or off", name, value)
	}
	return value == "on", nil
}

func parseRevision(text string) (uint32, error) {
	number, err := strconv.ParseUint(text, 10, 32)
	if err != nil || number == 0 {
		return 0, fmt.Errorf("%q is not a revision: they are numbered from 1, as `bootstore history` shows", text)
	}
	return uint32(number), nil
}

const (
	exactHelp = "store the bytes as they are, neither cleaned nor checked"
	forceHelp = "store content even if the pool's following stubs could not boot it"
	noteHelp  = "one line about the change, which the history shows"
)
