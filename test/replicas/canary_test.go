//go:build integration

package replicas_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	bootstorev1 "github.com/bootstore/bootstore/gen/bootstore/v1"
	"github.com/bootstore/bootstore/test/rig"
)

const (
	machineCount = 200
	canaryCount  = 5

	// Each payload notes its name in the file $RAN. A candidate then waits until its input is closed, so that the
	// rollout cannot end before every machine has booted.
	currentPayload   = "#!/bin/sh\necho current >>\"$RAN\"\n"
	candidatePayload = "#!/bin/sh\necho candidate >>\"$RAN\"\ncat <&3\nexit %d\n"
)

// balancer spreads the requests to one boot URL over two replicas. It kills the first in the midst of them.
type balancer struct {
	doomed, survivor *rig.Server
	requests         atomic.Int64
	isDown           atomic.Bool
}

func startBalancedPair(t *testing.T) *balancer {
	b := &balancer{}
	front := httptest.NewServer(&httputil.ReverseProxy{
		Rewrite: func(request *httputil.ProxyRequest) {
			request.Out.URL.Scheme = "http"
			request.Out.URL.Host = b.survivor.BootAddr
			if b.requests.Add(1)%2 == 0 && !b.isDown.Load() {
				request.Out.URL.Host = b.doomed.BootAddr
			}
		},
		ErrorHandler: func(reply http.ResponseWriter, _ *http.Request, _ error) { reply.WriteHeader(http.StatusBadGateway) },
		// The first replica has then given a machine its place, which that machine never learns from it.
		ModifyResponse: func(reply *http.Response) error {
			if reply.Request.URL.Host == b.doomed.BootAddr && !b.isDown.Swap(true) {
				b.doomed.Kill()
				return http.ErrAbortHandler
			}
			return nil
		},
	})
	t.Cleanup(front.Close)
	flags := append(rig.SharedStore(t, rig.StartRedis(t, "redis-8").URL()), "--boot-url", front.URL)
	b.doomed = rig.StartServer(t, flags...)
	b.survivor = rig.StartServer(t, flags...)
	return b
}

func TestACandidateReachesOnlyItsCanaries(t *testing.T) {
	for name, c := range map[string]struct {
		exitStatus   int
		wantState    bootstorev1.RolloutState
		wantRevision uint32
	}{
		"a good one is promoted": {wantState: bootstorev1.RolloutState_ROLLOUT_STATE_PROMOTED, wantRevision: 2},
		"a bad one is withdrawn": {exitStatus: 3, wantState: bootstorev1.RolloutState_ROLLOUT_STATE_ABORTED, wantRevision: 1},
	} {
		t.Run(name, func(t *testing.T) {
			pair := startBalancedPair(t)
			s := pair.survivor
			s.Put("demo", "a", []byte(currentPayload))
			stub := rig.WriteFile(t, "stub", s.CLI("stub", "-c", "demo", "a", "--follow").Output(t))
			candidate := fmt.Sprintf(candidatePayload, c.exitStatus)
			s.REST(http.MethodPut, fmt.Sprintf("%s/userdata?canary=%d", poolRoute, canaryCount), candidate).JSON(t)

			ran := filepath.Join(t.TempDir(), "ran")
			letCanariesEnd := bootMachines(t, stub, ran)
			rig.Eventually(t, func(t *assert.CollectT) {
				lines, _ := os.ReadFile(ran)
				require.Equal(t, machineCount, strings.Count(string(lines), "\n"))
			})
			require.True(t, pair.isDown.Load())
			assert.Equal(t, canaryCount, strings.Count(rig.ReadFile(t, ran), "candidate"))

			letCanariesEnd()
			rig.Eventually(t, func(collect *assert.CollectT) {
				pool, err := s.API.GetPool(t.Context(), &bootstorev1.GetPoolRequest{Cluster: "demo", Pool: "a"})
				require.NoError(collect, err)
				assert.Equal(collect, c.wantState, pool.GetRollout().GetState())
				assert.Equal(collect, c.wantRevision, pool.GetRevision())
			})
		})
	}
}

// bootMachines runs a stub machineCount times at once. The function that it returns lets them end, and waits for that.
func bootMachines(t *testing.T, stub, ran string) func() {
	gate, gateOpener, err := os.Pipe()
	require.NoError(t, err)
	defer gate.Close()
	var machines []*exec.Cmd
	finish := sync.OnceFunc(func() {
		gateOpener.Close()
		for _, machine := range machines {
			_ = machine.Wait() // The rollout's state shows how they ended.
		}
	})
	t.Cleanup(finish)
	for range machineCount {
		machine := exec.CommandContext(t.Context(), "sh", stub)
		machine.Env = []string{"PATH=" + os.Getenv("PATH"), "RAN=" + ran, "TMPDIR=" + filepath.Dir(ran)}
		machine.ExtraFiles = []*os.File{gate}
		require.NoError(t, machine.Start())
		machines = append(machines, machine)
	}
	return finish
}
