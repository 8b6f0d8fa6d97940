package api_test

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/bootstore/bootstore/test/rig"
)

const (
	poolA         = demo + "/pools/a"
	failingScript = "#!/bin/sh\nprintf 'no disk \\033[2J\\342\\200\\256\\n'\nexit 3\n"
	// untrustedName has quotes, a command, a line end, a terminal escape and a bidirectional control.
	untrustedName = "m'\"$(echo x)\n\x1b[2J\u202e"
	quotedName    = `"m'\"$(echo x)\n\x1b[2J\u202e"`
)

// demoServer is a server whose commands work on the cluster "demo".
type demoServer struct {
	*rig.Server
	t *testing.T
}

// startDemo starts a server that has the pool "a".
func startDemo(t *testing.T) demoServer {
	s := demoServer{Server: rig.StartServer(t), t: t}
	s.Put("demo", "a", []byte(script))
	return s
}

func (s demoServer) command(args ...string) rig.Command { return s.CLI(append(args, "-c", "demo")...) }

func (s demoServer) output(args ...string) string { return s.command(args...).Output(s.t) }

// background starts a command. Its log has both its outputs.
func (s demoServer) background(args ...string) *rig.Process {
	flags := []string{"-c", "demo", "--server", s.GRPCAddr, "--token-file", s.TokenFile}
	process := rig.NewProcess(s.t, s.Path, append(args, flags...)...)
	process.Launch()
	return process
}

// boot runs a stub as a machine would.
func (s demoServer) boot(stub string) rig.Result {
	return rig.Command{Args: []string{"sh", rig.WriteFile(s.t, "user-data", stub)}}.Run(s.t)
}

func awaitText(t *testing.T, read func() string, pattern string) {
	t.Helper()
	rig.Eventually(t, func(t *assert.CollectT) { assert.Regexp(t, pattern, read()) })
}

func assertVisible(t *testing.T, text string) {
	t.Helper()
	assert.False(t, strings.ContainsAny(text, "\x1b\u202e"), "%q", text)
}

func TestBootsAreListedFollowedAndCounted(t *testing.T) {
	t.Parallel()
	s := startDemo(t)
	follower := s.background("boots", "--follow", "--failed")
	require.Zero(t, s.boot(s.output("stub", "a", "--machine", "good")).Code)
	awaitText(t, func() string { return s.output("list") }, `\na +1 .* 1 +0 +-\n`)

	put := s.command("put", "a", rig.WriteFile(t, "bad.sh", failingScript)).Run(t)
	assert.Contains(t, put.Stderr, "go on serving revision 1")
	assert.Equal(t, true, s.REST(http.MethodPatch, poolA, `{"bootOutput":true}`).JSON(t)["bootOutput"])
	require.Equal(t, 3, s.boot(s.output("stub", "a", "--machine", untrustedName)).Code)
	awaitText(t, func() string { return s.output("history", "a") }, `\n2 .* 0 +1 +1 +\S+\n1 .* 1 +0 +1 +\S+\n`)

	// A boot's two reports can arrive in either order.
	awaitText(t, func() string { return s.output("boots") }, `(?s)Z +\S+Z\n.*Z +\S+Z\n`)
	reply := s.REST(http.MethodGet, poolA+"/boots", "")
	var list struct{ Boots []map[string]any }
	require.NoError(t, json.Unmarshal([]byte(reply.Body), &list))
	require.Len(t, list.Boots, 2)
	assert.Subset(t, list.Boots[0], map[string]any{
		"machine": untrustedName, "revision": 2.0, "state": "BOOT_STATE_FAILED", "exitStatus": 3.0,
		"output": "no disk \x1b[2J\u202e",
	})
	assert.Subset(t, list.Boots[1], map[string]any{"machine": "good", "state": "BOOT_STATE_SUCCEEDED", "output": ""})
	assert.NotEmpty(t, list.Boots[1]["startTime"])
	assert.NotEmpty(t, list.Boots[1]["endTime"])
	assert.JSONEq(t, reply.Body, s.output("boots", "a", "-o", "json"))

	awaitText(t, follower.Log, `\n  \| no disk \\x1b\[2J\\u202e\n`)
	assert.Contains(t, follower.Log(), quotedName)
	assert.NotContains(t, follower.Log(), "good")
	assertVisible(t, reply.Body+follower.Log()+s.output("boots")+s.output("boots", "-o", "json")+s.Log())
	follower.Stop()

	assert.Contains(t, s.command("prune", "a", "--keep", "1").Run(t).Stderr, "still fetch revision 1")
	assert.Contains(t, s.command("rollback", "a", "1").Run(t).Stderr, "go on serving revision 2")
}

func TestSettingsForReportsChangeOnlyWhenNamed(t *testing.T) {
	t.Parallel()
	s := startDemo(t)
	s.output("cluster", "set", "--boot-reports", "off", "--boot-output", "on")
	assert.Regexp(t, ` off +on\n`, s.output("cluster", "set", "--max-node-provision-time", "1h"))
	s.output("cluster", "set", "--boot-reports", "on")
	assert.Subset(t, s.REST(http.MethodGet, demo, "").JSON(t), map[string]any{"disableBootReports": false, "bootOutput": true})

	s.output("set", "a", "--boot-output", "off")
	assert.Regexp(t, `Boot output +off\n`, s.output("set", "a", "--max-node-provision-time", "2h"))
	assert.NotContains(t, s.output("set", "a", "--boot-output", ""), "Boot output")
	assert.Equal(t, false, s.REST(http.MethodPatch, poolA, `{"bootOutput":false}`).JSON(t)["bootOutput"])
	unset := s.REST(http.MethodPatch, poolA, `{"bootOutput":null}`).JSON(t)
	assert.NotContains(t, unset, "bootOutput")
	assert.Equal(t, map[string]any{"maxNodeProvisionTime": "7200s"}, unset["autoscaler"])
}

func TestARevocationOfOneRevisionLeavesTheOtherLinksAlone(t *testing.T) {
	t.Parallel()
	s := startDemo(t)
	link := func(flags ...string) string {
		return strings.TrimSpace(s.output(append([]string{"link", "a"}, flags...)...))
	}
	first := link()
	s.Put("demo", "a", []byte(failingScript))
	second := link()
	following := link("--follow")

	assert.Contains(t, s.output("revoke", "a", "--revision", "2"), "content of revision 2 have ended")
	assert.Equal(t, http.StatusNotFound, s.Fetch(second).Code)
	assert.Equal(t, script, s.Fetch(first).Body)
	assert.Equal(t, failingScript, s.Fetch(link()).Body)
	assert.Equal(t, failingScript, s.Fetch(following).Body)
	assert.Equal(t, following, link("--follow"))
}
