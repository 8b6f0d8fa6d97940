package cli

import (
	"github.com/spf13/cobra"
)

// AddCommands adds the client commands and serve to root, in the groups and the order that the help shows.
func AddCommands(root *cobra.Command, local Local, serve *cobra.Command) {
	cobra.EnableCommandSorting = false
	addGroup(root, "Write userData", local.put(), local.apply(), check(), local.rollback(), local.rollout(), local.set())
	addGroup(root, "Read it", local.list(), local.show(), local.get(), local.history(), local.diff(), local.watch())
	addGroup(root, "Boot machines", local.stub(), local.link(), local.boots(), local.revoke())
	addGroup(root, "Clean up", local.prune(), local.delete(), local.collect(), local.usage())
	addGroup(root, "Manage clusters and access", local.cluster(), local.token())
	addGroup(root, "Run a server", serve, local.backup(), local.restore(), local.verify(), keygen(), local.key())
	const shell = "Get help"
	addGroup(root, shell)
	root.SetHelpCommandGroupID(shell)
	root.SetCompletionCommandGroupID(shell)
	addExamples(root)
}

// otherNames are what other tools call a command. Typing one suggests the command.
var otherNames = map[string][]string{
	"put":     {"create", "push", "upload"},
	"check":   {"lint", "validate"},
	"show":    {"describe", "inspect", "status"},
	"get":     {"cat", "pull"},
	"history": {"log", "revisions"},
	"delete":  {"remove", "rm"},
	"collect": {"gc"},
}

func addGroup(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
	for _, cmd := range commands {
		cmd.GroupID = title
		cmd.SuggestFor = otherNames[cmd.Name()]
		root.AddCommand(cmd)
	}
}
