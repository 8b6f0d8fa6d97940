package api_test

import (
	"net/http"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	bootstorev1 "github.com/bootstore/bootstore/gen/bootstore/v1"
	"github.com/bootstore/bootstore/test/fleet"
	"github.com/bootstore/bootstore/test/rig"
)

const newScript = "#!/bin/sh\necho new\n"

func (s demoServer) rollout() any { return s.REST(http.MethodGet, poolA, "").JSON(s.t)["rollout"] }

func TestAGoodCandidateIsPromotedAcrossARestart(t *testing.T) {
	t.Parallel()
	s := startDemo(t)
	stub := s.output("stub", "a", "--follow")
	put := s.background("put", "a", rig.WriteFile(t, "new.sh", newScript), "--canary", "2", "--wait", "--retry-for", "0")
	awaitText(t, put.Log, "0 of 2 machines started")
	assert.Regexp(t, `\na +1 .* 2\n`, s.output("list"))
	assert.Regexp(t, `\n2 .* candidate `, s.output("history", "a"))
	assert.Equal(t, script, s.output("get", "a"))

	assert.Equal(t, "new\n", s.boot(stub).Stdout)
	awaitText(t, put.Log, "1 of 2 machines started, 1 succeeded")
	s.Kill()
	s.Start()
	assert.Equal(t, "new\n", s.boot(stub).Stdout)
	require.Zero(t, put.Wait(), put.Log())
	assert.Contains(t, put.Log(), "Revision 2 was promoted")
	assert.Subset(t, s.rollout(), map[string]any{"state": "ROLLOUT_STATE_PROMOTED", "succeeded": 2.0})
	assert.Regexp(t, `(?s)Revision +2\n.*Rollout +promoted\n`, s.output("show", "a"))
	awaitText(t, s.Log, `"msg":"audit","method":"PromoteRollout".*"reason":"every canary succeeded","revision":2`)

	assert.Contains(t, s.output("put", "a", rig.WriteFile(t, "new.sh", newScript), "--canary", "2", "--wait"), "unchanged")
}

func TestABadCandidateIsWithdrawn(t *testing.T) {
	t.Parallel()
	s := startDemo(t)
	stub := s.output("stub", "a", "--follow", "--machine", untrustedName)
	watch := s.background("watch")
	awaitText(t, watch.Log, "Watching")

	pool := s.REST(http.MethodPut, poolA+"/userdata?canary=1", failingScript).JSON(t)
	assert.EqualValues(t, 1, pool["revision"])
	assert.Subset(t, pool["rollout"], map[string]any{"state": "ROLLOUT_STATE_RUNNING", "revision": 2.0, "canary": 1.0})
	// The same content again joins the rollout.
	put := s.background("put", "a", rig.WriteFile(t, "bad.sh", failingScript), "--canary", "1", "--wait")
	awaitText(t, put.Log, "on trial")
	require.Equal(t, 3, s.boot(stub).Code)
	require.Equal(t, 1, put.Wait())
	assert.Contains(t, put.Log(), "revision 2 was withdrawn: machine "+quotedName+" failed with exit status 3")
	assert.Subset(t, s.rollout(), map[string]any{"state": "ROLLOUT_STATE_ABORTED"})
	assert.Equal(t, "hunter2\n", s.boot(stub).Stdout)

	awaitText(t, watch.Log, `(?s)rollout-started +demo/a +revision 2.*rollout-aborted +demo/a +revision 2.*`+
		`boots-failed +demo/a +revision 2`)
	assert.Regexp(t, `"msg":"audit","method":"PutUserData".*"candidate":2,"rollout":"ROLLOUT_STATE_RUNNING"`, s.Log())
	assert.Regexp(t, `"msg":"audit","method":"AbortRollout".*failed with exit status 3`, s.Log())
	assert.Contains(t, s.Fetch(s.HTTPURL+"/metrics").Body, `bootstore_rollouts_decided_total{outcome="aborted"} 1`)
	assertVisible(t, put.Log()+s.Log()+s.output("show", "a")+s.output("rollout", "status", "a", "-o", "json"))
}

func TestAnOperatorEndsARollout(t *testing.T) {
	t.Parallel()
	s := startDemo(t)
	file := rig.WriteFile(t, "new.sh", newScript)
	assert.Contains(t, s.command("rollout", "status", "a").Run(t).Stderr, "has no rollout")
	put := s.output("put", "a", file, "--canary", "5", "--canary-timeout", "1h")
	assert.Regexp(t, `(?s)Rollout +running\n.*Canary timeout +1h0m0s\n`, put)
	assert.Regexp(t, `Reason +aborted by `, s.output("rollout", "abort", "a"))
	assert.Equal(t, 1, s.command("rollout", "status", "a", "--wait").Run(t).Code)

	s.output("put", "a", file, "--canary", "5")
	assert.Contains(t, s.command("rollout", "promote", "a", "--revision", "2").Run(t).Stderr, "is revision 3, not 2")
	s.output("rollout", "promote", "a")
	s.output("rollout", "status", "a", "--wait")
	assert.Equal(t, newScript, s.output("get", "a"))
}

func TestContentThatAFollowingStubCouldNotBootNeedsForce(t *testing.T) {
	t.Parallel()
	s := startDemo(t)
	s.output("stub", "a", "--follow")
	file := rig.WriteFile(t, "a.ign", `{"ignition":{"version":"3.3.0"}}`)
	assert.Contains(t, s.command("put", "a", file).Run(t).Stderr, "could not boot")
	assert.Contains(t, s.output("put", "a", file, "--force"), "new revision")

	s.Put("demo", "a", []byte(script))
	s.output("stub", "a", "--follow")
	assert.Contains(t, s.command("apply", filepath.Dir(file)).Run(t).Stderr, "could not boot")
	assert.Contains(t, s.output("apply", filepath.Dir(file), "--force"), "new revision")
}

func TestAPoolThatGardenerDeliversHasNoCanaryAndNoNoteOnStubs(t *testing.T) {
	t.Parallel()
	s := startDemo(t)
	_, err := s.API.ApplyPools(t.Context(), &bootstorev1.ApplyPoolsRequest{
		Cluster:  "demo",
		Pools:    rig.Writes([]fleet.Pool{{Name: "a", Data: []byte(script)}}),
		Adoption: &bootstorev1.Adoption{Worker: "w", Generation: 1},
	})
	require.NoError(t, err)
	reply := s.REST(http.MethodPut, poolA+"/userdata?canary=1", newScript)
	assert.Equal(t, http.StatusConflict, reply.Code)
	assert.Contains(t, reply.Body, "can have no canary: Gardener delivers it")

	put := s.command("put", "a", rig.WriteFile(t, "new.sh", newScript)).Run(t)
	assert.Contains(t, put.Stdout, "new revision")
	assert.Empty(t, put.Stderr)
}
