package cli

import (
	"strings"

	"github.com/spf13/cobra"
)

// addExamples gives each command its examples. One that only holds others gets the first of each of those.
func addExamples(cmd *cobra.Command) {
	lines := examples[cmd.CommandPath()]
	for _, child := range cmd.Commands() {
		addExamples(child)
		if cmd.HasParent() && child.HasExample() {
			lines = append(lines, examples[child.CommandPath()][0])
		}
	}
	if len(lines) > 0 {
		cmd.Example = "  " + strings.Join(lines, "\n  ")
	}
}

// examples are by command. A test checks that each command has one, and that its flags and arguments parse.
var examples = map[string][]string{
	"bootstore": {
		"bootstore serve",
		"bootstore put -c demo cpu init.sh",
		"bootstore stub -c demo cpu > user-data",
	},
	"bootstore put": {
		`bootstore put -c demo cpu init.sh -m "Raise the disk size"`,
		"bootstore put -c demo cpu edited.sh --canary 3 --wait",
	},
	"bootstore apply": {
		"bootstore apply -c demo pools --diff",
		`bootstore apply -c demo pools --prune -m "Drop the gpu pool"`,
	},
	"bootstore check":           {"bootstore check pools", "bootstore check init.sh worker.ign"},
	"bootstore rollback":        {`bootstore rollback -c demo cpu 1 -m "Revision 2 does not join"`},
	"bootstore rollout status":  {"bootstore rollout status -c demo cpu --wait"},
	"bootstore rollout promote": {"bootstore rollout promote -c demo cpu"},
	"bootstore rollout abort":   {"bootstore rollout abort -c demo cpu"},
	"bootstore set":             {"bootstore set -c demo cpu --scale-down-unneeded-time 2m --boot-output on"},

	"bootstore list":    {"bootstore list", "bootstore list -c demo -o json"},
	"bootstore show":    {"bootstore show -c demo cpu"},
	"bootstore get":     {"bootstore get -c demo cpu -r 2 > init.sh", "bootstore get -c demo sha256:03b9e007c8f7"},
	"bootstore history": {"bootstore history -c demo cpu"},
	"bootstore diff":    {"bootstore diff -c demo cpu 1 3", "bootstore diff -c demo cpu -f init.sh --exit-code"},
	"bootstore watch":   {"bootstore watch -c demo"},

	"bootstore stub": {
		"bootstore stub -c demo cpu --cloud aws > user-data",
		"bootstore stub -c demo cpu --machine node-1 --once",
	},
	"bootstore link":   {"bootstore link -c demo cpu --expires-in 7d"},
	"bootstore boots":  {"bootstore boots -c demo cpu --failed --follow"},
	"bootstore revoke": {"bootstore revoke -c demo cpu --overlap 15m"},

	"bootstore prune":   {"bootstore prune -c demo cpu --keep 5 --dry-run"},
	"bootstore delete":  {"bootstore delete -c demo cpu"},
	"bootstore collect": {"bootstore collect -c demo"},
	"bootstore usage":   {"bootstore usage -c demo"},

	"bootstore cluster list":   {"bootstore cluster list"},
	"bootstore cluster show":   {"bootstore cluster show -c demo"},
	"bootstore cluster set":    {"bootstore cluster set -c demo --boot-output on"},
	"bootstore cluster delete": {"bootstore cluster delete -c demo"},
	"bootstore token create":   {"bootstore token create ci -c demo --role write --ttl 30d > ci.token"},
	"bootstore token list":     {"bootstore token list -c demo"},
	"bootstore token revoke":   {"bootstore token revoke ci -c demo"},

	"bootstore serve":             {"bootstore serve", "bootstore serve --data-dir /var/lib/bootstore --grace-period 2w"},
	"bootstore backup":            {"bootstore backup bootstore.backup"},
	"bootstore restore":           {"bootstore restore bootstore.backup -c demo --dry-run"},
	"bootstore verify":            {"bootstore verify -c demo"},
	"bootstore keygen":            {"bootstore keygen master.key"},
	"bootstore key add":           {"bootstore key add master.key"},
	"bootstore key rotate":        {"bootstore key rotate master.key"},
	"bootstore key retire":        {"bootstore key retire master.key"},
	"bootstore key replace-link":  {"bootstore key replace-link master.key"},
	"bootstore key replace-admin": {"bootstore key replace-admin master.key"},
}
