//go:build integration

package guest_test

import (
	"encoding/base64"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	bootstorev1 "github.com/bootstore/bootstore/gen/bootstore/v1"
	"github.com/bootstore/bootstore/test/rig"
)

const (
	succeeded = bootstorev1.BootState_BOOT_STATE_SUCCEEDED
	failed    = bootstorev1.BootState_BOOT_STATE_FAILED
)

// awaitBoot waits until a pool has one boot that has ended, and returns it.
func (s server) awaitBoot(pool string) (boot *bootstorev1.Boot) {
	s.t.Helper()
	s.AwaitSlow(bootPatience, func() bool {
		reply, err := s.API.ListBoots(s.t.Context(), &bootstorev1.ListBootsRequest{Cluster: cluster, Pool: pool})
		if err != nil || len(reply.GetBoots()) == 0 {
			return false
		}
		require.Len(s.t, reply.GetBoots(), 1)
		boot = reply.GetBoots()[0]
		return boot.GetEndTime() != nil
	})
	return boot
}

// scriptStub returns the stub of a script in a second pool, which is named "script".
func (s server) scriptStub(payload string) string {
	s.CLI("put", "-c", cluster, "script", rig.WriteFile(s.t, "payload", payload)).Output(s.t)
	return s.CLI("stub", "-c", cluster, "script").Output(s.t)
}

// The short set has only a good boot, in TestAStubLeavesWhatThePayloadLeavesInline.
func TestBootsShowHowTheyEnded(t *testing.T) {
	if !*allCases {
		t.Skip("it is not in the short set: use -all")
	}
	start := func(t *testing.T) server {
		t.Parallel()
		s := startServerWithPrivateCA(t)
		s.REST(http.MethodPut, "/v1/clusters/"+cluster, `{"bootOutput": true}`).JSON(t)
		return s
	}
	onEachRelease(t, func(t *testing.T, r release) {
		t.Run("a failing runcmd and a good script", func(t *testing.T) {
			s := start(t)
			stub := s.stubOf("#cloud-config\nruncmd:\n- echo 'no luck with <<BOOTSTRAP_TOKEN>> on <<MACHINE_NAME>>'\n- exit 5\n")
			newMachine(t, r, seed{userData: withValues(stub), vendorData: s.scriptStub("#!/bin/sh\ntrue\n")}).boot()

			boot := s.awaitBoot(pool)
			assert.Equal(t, failed, boot.GetState())
			assert.Equal(t, "node-1", boot.GetMachine())
			assert.Contains(t, boot.GetOutput(), "no luck with *********** on ******")
			script := s.awaitBoot("script")
			assert.Equal(t, succeeded, script.GetState())
			assert.Equal(t, "from-meta-data", script.GetMachine())
		})
		// systemd then ends the stage's processes, before cloud-init has a result.
		t.Run("a failing bootcmd", func(t *testing.T) {
			s := start(t)
			newMachine(t, r, seed{userData: s.stubOf("#cloud-config\nbootcmd: [exit 5]\n")}).powerOn()
			assert.Equal(t, failed, s.awaitBoot(pool).GetState())
		})
		t.Run("a failing script and a good runcmd", func(t *testing.T) {
			s := start(t)
			scriptStub := withValues(s.scriptStub("#!/bin/sh\necho 'no luck with <<BOOTSTRAP_TOKEN>>' >&2\nexit 5\n"))
			stub := s.stubOf("#cloud-config\nruncmd: ['sh /run/stub; echo $? >/srv/status']\nwrite_files:\n" +
				"- {path: /run/stub, encoding: b64, content: " + base64.StdEncoding.EncodeToString([]byte(scriptStub)) + "}\n")
			left := newMachine(t, r, seed{userData: stub}).boot()

			assert.Equal(t, "5\n", left.Files["status"])
			assert.Equal(t, succeeded, s.awaitBoot(pool).GetState())
			script := s.awaitBoot("script")
			assert.Equal(t, failed, script.GetState())
			assert.EqualValues(t, 5, script.GetExitStatus())
			assert.Equal(t, "no luck with ***********", script.GetOutput())
		})
	})
}
