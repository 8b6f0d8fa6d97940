package api_test

import (
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	bootstorev1 "github.com/bootstore/bootstore/gen/bootstore/v1"
	"github.com/bootstore/bootstore/test/rig"
)

func TestTheCLITakesAPoolThroughItsLife(t *testing.T) {
	t.Parallel()
	s := rig.StartServer(t)
	cli := func(args ...string) rig.Command { return s.CLI(append(args, "-c", "demo")...) }
	put := cli("put", "a")
	put.Env = append(put.Env, "BOOTSTORE_TOKEN=", "BOOTSTORE_DATA_DIR="+s.Dir) // so that it must find admin.token
	put.Stdin = []byte(script)
	assert.Regexp(t, `a +1 +sha256:.*new revision`, put.Output(t))
	assert.Contains(t, put.Output(t), "unchanged")
	link := strings.TrimSpace(cli("link", "a").Output(t))

	dir := filepath.Dir(rig.WriteFile(t, "a.sh", script+"echo more\n"))
	for _, name := range []string{"b.sh", "b.sh~", ".DS_Store"} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(script), 0o600))
	}
	cli("apply", dir, "--dry-run").Output(t)
	assert.Equal(t, script, cli("get", "a").Output(t))
	cli("apply", dir).Output(t)
	var list struct{ Pools []struct{ Revision int } }
	require.NoError(t, json.Unmarshal([]byte(cli("list", "-o", "json").Output(t)), &list))
	assert.Equal(t, []struct{ Revision int }{{2}, {1}}, list.Pools)
	assert.Contains(t, cli("diff", "a").Run(t).Stdout, "+echo more")

	cli("rollback", "a", "1").Output(t)
	assert.Equal(t, script, cli("get", "a").Output(t))
	assert.Contains(t, cli("prune", "a", "--keep", "1").Run(t).Stderr, "add --yes")
	assert.Regexp(t, `(?s)\n3 .*rollback to 1.*\n2 .*\n1 `, cli("history", "a").Output(t))
	cli("prune", "a", "--keep", "1", "--yes").Output(t)
	assert.NotContains(t, cli("history", "a").Output(t), "\n2 ")

	assert.Equal(t, script, s.Fetch(link).Body)
	cli("revoke", "a").Output(t)
	assert.Equal(t, http.StatusNotFound, s.Fetch(link).Code)
	assert.Contains(t, s.CLI("__complete", "get", "-c", "demo", "").Output(t), "a\nb\n")

	deleteAsReader := cli("delete", "a", "--yes")
	deleteAsReader.Env = append(deleteAsReader.Env, "BOOTSTORE_TOKEN="+cli("token", "create", "reader").Output(t))
	assert.Contains(t, deleteAsReader.Run(t).Stderr, "this needs write")
	cli("delete", "a", "--yes").Output(t)
	assert.Equal(t, rig.Result{Stderr: "bootstore: cluster \"demo\" has no pool \"a\"\n", Code: 1}, cli("get", "a").Run(t))
}

func TestWhatIsFinalAsksOnATerminalOnly(t *testing.T) {
	t.Parallel()
	s := rig.StartServer(t)
	link := s.Put("demo", "a", []byte(script)).GetBootUrl()
	s.NewToken("ci", bootstorev1.Role_ROLE_READ, "")
	s.CLI("cluster", "set", "-c", "empty").Output(t)
	backup := filepath.Join(t.TempDir(), "backup")
	s.CLI("backup", backup).Output(t)
	commands := [][]string{
		{"restore", backup, "--overwrite"},
		{"token", "revoke", "ci"},
		{"cluster", "set", "-c", "demo", "--region", "eu"},
		{"cluster", "delete", "-c", "empty"},
	}
	for _, args := range commands {
		assert.Contains(t, runOnTerminal(t, s.CLI(args...), typing("n")).Stdout, "nothing was changed", args)
		s.CLI(args...).Output(t)
	}
	revoke := s.CLI("revoke", "-c", "demo", "a")
	assert.Equal(t, 1, runOnTerminal(t, revoke, typing("n")).Code)
	assert.Equal(t, http.StatusOK, s.Fetch(link).Code)
	assert.Zero(t, runOnTerminal(t, revoke, typing("y")).Code)
	assert.Equal(t, http.StatusNotFound, s.Fetch(link).Code)
	assert.Zero(t, runOnTerminal(t, s.CLI("revoke", "-c", "demo", "a", "--yes"), typing("n")).Code)
}

func TestTheCLIHelpsANewcomer(t *testing.T) {
	t.Parallel()
	s := rig.StartServer(t, "--grace-period", "2w")
	run := func(words string, more ...string) rig.Result {
		return s.CLI(append(strings.Fields(words), more...)...).Run(t)
	}
	file := rig.WriteFile(t, "a.sh", strings.ReplaceAll(script, "\n", "\r\n"))
	assert.Equal(t, "Created cluster \"demo\".\n", run("put -c demo a -m first", file).Stderr)
	assert.Equal(t, "Created cluster \"dmeo\". Did you mean \"demo\"?\n", run("put -c dmeo a", file).Stderr)
	assert.Equal(t, "bootstore: there is no cluster \"demos\". Did you mean \"demo\"?\n", run("list -c demos").Stderr)
	assert.Contains(t, run("token create early -c demos").Stderr, `There is no cluster "demos" yet. Did you mean "demo"?`)
	s.Put("demo", "cpu", []byte(script))
	assert.Contains(t, run("show -c demo cpuu").Stderr, `has no pool "cpuu". Did you mean "cpu"?`)
	assert.Equal(t, "a\ncpu\n:4\n", run("__complete put -c demo", "").Stdout, "pools, and no files")
	assert.Equal(t, ":0\n", run("__complete put -c demo cpu", "").Stdout, "files")
	assert.Equal(t, ":4\n", run("__complete rollback -c demo cpu", "").Stdout, "no files")

	assert.Zero(t, run("diff -c demo a --exit-code -f", file).Code, "a file with CRLF equals what put made of it")
	s.Put("demo", "a", []byte(script+"echo \x1b[2J\n"))
	assert.Equal(t, 1, run("diff -c demo a --exit-code").Code)
	assert.Contains(t, runOnTerminal(t, s.CLI("diff", "-c", "demo", "a"), nil).Stdout, `+echo \x1b[2J`)
	for _, mistake := range []string{"diff -c demo b --exit-code", "diff --nope --exit-code", "rollout status -c demo a --wait"} {
		assert.Equal(t, 2, run(mistake).Code, mistake)
	}
	assert.Equal(t, 1, run("diff -c demo b").Code)

	assert.Zero(t, run("rollback -c demo a 1 -m undo").Code)
	history := run("history -c demo a").Stdout
	assert.Regexp(t, `(?s)\n3 .* rollback to 1: undo .*\n1 .* first `, history)
	short := strings.Fields(strings.Split(history, "\n")[1])[1]
	assert.Equal(t, script, run("get -c demo", short).Stdout)
	assert.Equal(t, script, run("get -c demo", strings.TrimPrefix(short, "sha256:")).Stdout)
	assert.Contains(t, run("set -c demo a --scale-down-unneeded-time 1d").Stdout, "=24h0m0s")

	assert.Contains(t, run("cluster list --server", "http://"+s.GRPCAddr+"/").Stdout, "\ndemo ")
	for _, address := range []string{s.HTTPURL, s.BootAddr} {
		assert.Contains(t, run("list --retry-for 0 --server", address).Stderr, "--server needs the gRPC port", address)
	}

	viewer := rig.WriteFile(t, "token", run("token create viewer --role view --ttl 7d").Stdout)
	assert.Regexp(t, `\nviewer +view .*Z +\d{4}-.*Z\n`, run("token list").Stdout)
	for _, command := range []string{"list", "show a", "history a", "boots"} {
		assert.Zero(t, run(command+" -c demo --token-file", viewer).Code, command)
	}
	for _, command := range []string{"get a", "get " + short, "diff a", "stub a", "link a"} {
		assert.Contains(t, run(command+" -c demo --token-file", viewer).Stderr, "has the role view, and this needs read", command)
	}
}
