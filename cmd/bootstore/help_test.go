package main

import (
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"mvdan.cc/sh/v3/shell"

	"github.com/bootstore/bootstore/internal/program"
)

func preparedRoot() *cobra.Command {
	root := rootCommand()
	program.Prepare(root)
	return root
}

func allCommands(cmd *cobra.Command) []*cobra.Command {
	all := []*cobra.Command{cmd}
	for _, child := range cmd.Commands() {
		all = append(all, allCommands(child)...)
	}
	return all
}

func TestEveryCommandHasAGroupAndExamplesThatParse(t *testing.T) {
	root := preparedRoot()
	for _, cmd := range root.Commands() {
		assert.True(t, root.ContainsGroup(cmd.GroupID), "%s has no group", cmd.CommandPath())
	}
	for _, cmd := range allCommands(root) {
		assert.NotEmpty(t, cmd.Example, "%s has no example", cmd.CommandPath())
		for line := range strings.Lines(cmd.Example) {
			line, _, _ = strings.Cut(strings.TrimSpace(line), " > ")
			assert.True(t, strings.HasPrefix(line+" ", cmd.CommandPath()+" "), "%q is no example of %s", line, cmd.CommandPath())
			words, err := shell.Fields(line, nil)
			require.NoError(t, err, line)
			found, args, err := preparedRoot().Find(words[1:])
			require.NoError(t, err, line)
			require.NoError(t, found.ParseFlags(args), line)
			require.NoError(t, found.ValidateArgs(found.Flags().Args()), line)
		}
	}
}

// listOfValues matches a flag's help that ends in words such as "a, b or c".
var listOfValues = regexp.MustCompile(`(?:^|: )((?:[a-z-]+, )*[a-z-]+ or [a-z-]+)(?:;|$)`)

func TestFlagsCompleteTheirValuesAndTakeDaysAndWeeks(t *testing.T) {
	var lists, durations int
	for _, cmd := range allCommands(preparedRoot()) {
		cmd.Flags().VisitAll(func(flag *pflag.Flag) {
			name := cmd.CommandPath() + " --" + flag.Name
			if flag.Value.Type() == "duration" {
				durations++
				require.NoError(t, flag.Value.Set("1w1d"), name)
				assert.Equal(t, "192h0m0s", flag.Value.String(), name)
			}
			if match := listOfValues.FindStringSubmatch(flag.Usage); match != nil {
				lists++
				complete, ok := cmd.GetFlagCompletionFunc(flag.Name)
				require.True(t, ok, "%s has no completion", name)
				offered, _ := complete(cmd, nil, "")
				assert.ElementsMatch(t, regexp.MustCompile(`, | or `).Split(match[1], -1), offered, name)
			}
		})
	}
	assert.Positive(t, lists)
	assert.Positive(t, durations)
}
