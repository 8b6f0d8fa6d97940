package bench_test

import (
	"fmt"
	"net/http"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/bootstore/bootstore/clients/client"
	bootstorev1 "github.com/bootstore/bootstore/gen/bootstore/v1"
	"github.com/bootstore/bootstore/test/fleet"
	"github.com/bootstore/bootstore/test/load"
	"github.com/bootstore/bootstore/test/rig"
)

// poolRoute is the REST route of the pool "a".
const poolRoute = "/v1/clusters/" + cluster + "/pools/a"

// timeMachineLinks adds the rows for the links and stubs of single machines, for the pool "a".
func timeMachineLinks(b *testing.B, table *timings, s store) {
	ctx := b.Context()
	table.time("One-time stub, gRPC", func() {
		_, err := s.API.GetStub(ctx, &bootstorev1.GetStubRequest{Cluster: cluster, Pool: "a", Machine: "m", Once: true})
		require.NoError(b, err)
	})
	table.time("One-time stub, REST", func() {
		require.Equal(b, http.StatusOK, s.REST(http.MethodGet, poolRoute+"/stub?machine=m&once=true", "").Code)
	})
	table.time("One-time stub, CLI", func() { s.CLI("stub", "-c", cluster, "a", "--machine", "m", "--once").Output(b) })

	timeFetch := func(request *bootstorev1.GetBootLinkRequest) measurement {
		return func() float64 {
			link, err := s.API.GetBootLink(ctx, request)
			require.NoError(b, err)
			return millis(func() { require.Equal(b, http.StatusOK, s.Fetch(link.GetUrl()).Code) })
		}
	}
	oneTime := &bootstorev1.GetBootLinkRequest{Cluster: cluster, Pool: "a", Machine: "m", Once: true}
	table.add("Boot fetch, one-time link", timeFetch(oneTime))
	following := &bootstorev1.GetBootLinkRequest{Cluster: cluster, Pool: "a", Follow: true}
	table.add("Boot fetch, following link", timeFetch(following))
}

// timeChanges adds the rows for checking, comparing and trying an edit of data, which the pool "a" holds.
func timeChanges(b *testing.B, table *timings, s store, data []byte) {
	ctx := b.Context()
	file := rig.WriteFile(b, "a.sh", append(slices.Clip(data), "echo changed\n"...))
	table.time("CLI `check`", func() { s.CLI("check", file).Output(b) })
	table.time("CLI `diff`", func() {
		require.Contains(b, s.CLI("diff", "-c", cluster, "a", "--file", file).Output(b), "+echo changed")
	})

	round := 0
	table.time("Start a rollout and promote it, gRPC", func() {
		round++
		candidate := fmt.Appendf(slices.Clip(data), "# candidate %d\n", round)
		_, err := s.API.PutUserData(ctx, &bootstorev1.PutUserDataRequest{Cluster: cluster, Pool: "a", UserData: candidate, Canary: 3})
		require.NoError(b, err)
		_, err = s.API.PromoteRollout(ctx, &bootstorev1.PromoteRolloutRequest{Cluster: cluster, Pool: "a"})
		require.NoError(b, err)
	})
}

// BenchmarkListBoots times the reads of a pool that has seen few boots, and of one with as many as a pool keeps.
func BenchmarkListBoots(b *testing.B) {
	var table timings
	for _, kind := range backends {
		for _, count := range []int{10, load.CrowdSize} {
			timeListBoots(b, &table, startEmpty(b, kind, nil), count)
		}
	}
	table.print("Boots of a pool, ms", "10", "10,000", "Redis: 10", "10,000")
}

func timeListBoots(b *testing.B, table *timings, s store, count int) {
	defer s.stop()
	payload := fleet.Script("boots", 3000, 5)
	link := s.Put(cluster, "a", payload).GetBootUrl()
	require.NoError(b, load.BootCrowd(s.Server, link, payload, count, 4))
	list := func(state bootstorev1.BootState) int {
		boots, err := s.API.Boots(b.Context(), client.BootQuery{Cluster: cluster, Pool: "a", State: state})
		require.NoError(b, err)
		return len(boots)
	}
	s.Await(func() bool { return list(bootstorev1.BootState_BOOT_STATE_UNSPECIFIED) == count })

	table.time("All, gRPC", func() { require.Equal(b, count, list(bootstorev1.BootState_BOOT_STATE_UNSPECIFIED)) })
	table.time("The failed, gRPC", func() { require.Positive(b, list(bootstorev1.BootState_BOOT_STATE_FAILED)) })
	table.time("The first page, REST", func() {
		require.NotEmpty(b, s.REST(http.MethodGet, poolRoute+"/boots", "").JSON(b)["boots"])
	})
	table.time("CLI `boots`", func() { require.Contains(b, s.CLI("boots", "-c", cluster, "a").Output(b), "machine-") })
	table.time("CLI `history`", func() { s.CLI("history", "-c", cluster, "a").Output(b) })
}
