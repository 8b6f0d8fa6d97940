package cli_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/timestamppb"

	bootstorev1 "github.com/bootstore/bootstore/gen/bootstore/v1"
)

const (
	anyState  = bootstorev1.BootState_BOOT_STATE_UNSPECIFIED
	failed    = bootstorev1.BootState_BOOT_STATE_FAILED
	succeeded = bootstorev1.BootState_BOOT_STATE_SUCCEEDED
)

// newBoot returns a boot that ended as many seconds after 1970 as its position says.
func newBoot(pool, machine string, state bootstorev1.BootState, position uint64) *bootstorev1.Boot {
	end := &timestamppb.Timestamp{Seconds: int64(position)}
	return &bootstorev1.Boot{Pool: pool, Machine: machine, Revision: 1, State: state, Position: position, EndTime: end}
}

func listBoots(pool string, state bootstorev1.BootState, after uint64, size uint32, boots ...*bootstorev1.Boot) call {
	request := &bootstorev1.ListBootsRequest{Cluster: "demo", Pool: pool, State: state, AfterPosition: after, PageSize: size}
	return call{method: "ListBoots", request: request, reply: &bootstorev1.ListBootsResponse{Boots: boots}}
}

func (c call) failing(code codes.Code) call {
	c.err = status.Error(code, code.String())
	return c
}

func TestAMachinesTextsStayVisibleText(t *testing.T) {
	boot := newBoot("cpu", "a \"$(id)\"\n\x1b[2J\u202e", failed, 1)
	boot.Output = "one\r\n\x1b]0;title\a\u009b\rtwo\u202e\n"
	reply := listBoots("cpu", anyState, 0, 1000, boot, newBoot("cpu", "b 1 succeeded", failed, 2))
	fake := startFake(t, reply, reply)
	assert.Equal(t, result{stdout: `POOL  MACHINE                       REVISION  STATE      EXIT  STARTED               ENDED
cpu   "a \"$(id)\"\n\x1b[2J\u202e"  1         failed     0     -                     1970-01-01T00:00:01Z
  | one
  | \x1b]0;title\a\u009b\rtwo\u202e
cpu   "b 1 succeeded"               1         failed     0     -                     1970-01-01T00:00:02Z
`}, fake.run("", "boots", "-c", "demo", "cpu"))
	assert.Contains(t, fake.run("", "boots", "-c", "demo", "cpu", "-o", "json").stdout,
		`"one\r\n\u001b]0;title\u0007\u009b\rtwo\u202e\n"`)
}

func TestTheBootsOfAllPoolsAreMergedByTime(t *testing.T) {
	pools := call{
		method:  "ResolvePools",
		request: &bootstorev1.ResolvePoolsRequest{Cluster: "demo"},
		reply:   &bootstorev1.ResolvePoolsResponse{Pools: []*bootstorev1.Pool{{Name: "a"}, {Name: "deleted"}, {Name: "b"}}},
	}
	got := startFake(t, pools,
		listBoots("a", anyState, 0, 2, newBoot("a", "second", failed, 2), newBoot("a", "first", failed, 1)),
		listBoots("deleted", anyState, 0, 2).failing(codes.NotFound),
		listBoots("b", anyState, 0, 2, newBoot("b", "third", succeeded, 3)),
	).run("", "boots", "-c", "demo", "--limit", "2")
	require.NoError(t, got.err)
	assert.Regexp(t, `^POOL.*\nb +third.*\na +second.*\n$`, got.stdout)
	assert.Contains(t, got.stderr, "raise --limit")
}

func TestFollowingPrintsEachBootOnce(t *testing.T) {
	newest := func(boot *bootstorev1.Boot) call { return listBoots("cpu", anyState, 0, 1, boot) }
	first, second := newBoot("cpu", "first", failed, 1), newBoot("cpu", "second", failed, 4)
	third, afterLoss := newBoot("cpu", "third", failed, 5), newBoot("cpu", "after-a-loss", failed, 1)
	getCluster := call{method: "GetCluster", request: &bootstorev1.GetClusterRequest{Cluster: "demo"}, reply: &bootstorev1.Cluster{}}
	got := startFake(t, getCluster,
		// The second boot arrives between the two calls of a round.
		newest(newBoot("cpu", "good", succeeded, 3)), listBoots("cpu", failed, 0, 10, second, first),
		newest(third), listBoots("cpu", failed, 3, 1000).failing(codes.Unavailable),
		newest(third), listBoots("cpu", failed, 3, 1000, third, second),
		newest(afterLoss), listBoots("cpu", failed, 0, 1000, afterLoss),
		newest(nil).failing(codes.Unauthenticated),
	).run("", strings.Fields("boots -c demo cpu --follow --failed --limit 10 --retry-for 0")...)
	assert.Equal(t, codes.Unauthenticated, status.Code(got.err))
	assert.Regexp(t, `^POOL.*\ncpu +first.*\ncpu +second.*\ncpu +third.*\ncpu +after-a-loss.*\n$`, got.stdout)
}

func TestAWaitLearnsItsResultAfterALaterRolloutHasBegun(t *testing.T) {
	withCandidate := func(revision uint32) call {
		rollout := &bootstorev1.Rollout{State: bootstorev1.RolloutState_ROLLOUT_STATE_RUNNING, Revision: revision}
		return call{method: "GetPool", request: getPool.request, reply: &bootstorev1.Pool{Rollout: rollout}}
	}
	for kept, wasPromoted := range map[uint32]bool{2: true, 1: false} {
		history := listRevisions(3, kept)
		history.request = &bootstorev1.ListRevisionsRequest{Cluster: "demo", Pool: "cpu"}
		fake := startFake(t, withCandidate(2), withCandidate(3), history, withCandidate(3))
		got := fake.run("", "rollout", "status", "-c", "demo", "cpu", "--wait")
		if wasPromoted {
			require.NoError(t, got.err)
		} else {
			require.ErrorContains(t, got.err, "revision 2 was withdrawn")
		}
	}
}

func TestPruneNamesAWithdrawnCandidateAndWhatMachinesFetch(t *testing.T) {
	preview := previewPrune
	preview.reply = &bootstorev1.PrunePoolResponse{Revision: 3, Pruned: []*bootstorev1.Revision{
		{Revision: 4, Candidate: true},
		{Revision: 2, FetchCount: 7, LastFetchTime: timestamppb.Now()},
		{Revision: 1, FetchCount: 9, LastFetchTime: &timestamppb.Timestamp{Seconds: 1}},
	}}
	got := startFake(t, preview).run("", "prune", "-c", "demo", "cpu", "--keep", "1")
	require.ErrorContains(t, got.err, "add --yes")
	assert.Regexp(t, `^Machines may still fetch revision 2: it has 7 fetches.*\n`+
		`This drops revisions 1 to 2 and the withdrawn candidate 4 of`, got.stderr)
}
