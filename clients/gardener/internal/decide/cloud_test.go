package decide

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/bootstore/bootstore/clients/gardener/internal/worker"
	"github.com/bootstore/bootstore/internal/digest"
)

func TestAPoolPastItsCloudsLimitGetsAStub(t *testing.T) {
	const (
		reachable = "https://boot.example.com/link"
		needsURL  = "allows 16384: a stub would fit, but needs a --boot-url that machines can reach"
	)
	for name, c := range map[string]struct {
		provider, bootURL, noStubReason string
		size                            uint32
		wantStub                        bool
		wantProblem                     string
	}{
		"at the limit":         {provider: "aws", size: 16_384, bootURL: reachable},
		"past the limit":       {provider: "aws", size: 16_385, bootURL: reachable, wantStub: true},
		"under another's name": {provider: "hcloud", size: 40_000, bootURL: reachable, wantStub: true},
		"an unknown cloud":     {provider: "local", size: 400_000, bootURL: reachable},
		"a loopback URL":       {provider: "aws", size: 16_385, bootURL: "http://[::1]:8081/link", wantProblem: needsURL},
		"localhost":            {provider: "aws", size: 16_385, bootURL: "http://localhost/link", wantProblem: needsURL},
		"a listening address":  {provider: "aws", size: 16_385, bootURL: "http://0.0.0.0:8081/link", wantProblem: needsURL},
		"a format without stubs": {
			provider: "aws", size: 16_385, bootURL: reachable, noStubReason: "unknown format",
			wantProblem: "the userData has 16385 bytes and the cloud allows 16384: unknown format",
		},
	} {
		t.Run(name, func(t *testing.T) {
			spec := worker.Spec{Type: c.provider, Pools: []worker.PoolSpec{{Name: "a", Ref: gardenerRef}}}
			state, err := NewState(&worker.Worker{Head: *idleHead(), Spec: spec})
			require.NoError(t, err)
			stored := adopted(oldData, 1)
			stored.Size = c.size
			stored.BootUrl = c.bootURL
			stored.NoStubReason = &c.noStubReason
			if c.noStubReason == "" {
				stored.Stub = stubOfA
			}
			state.Pools[0].Stored = stored

			d, err := NewDelivery(state.Pools[0], settings, SeedState{})
			require.NoError(t, err)
			assert.Equal(t, c.wantStub, d.Payload.Digest == digest.Of(stubOfA))
			problems := NewReport(state, []Delivery{d}, "").TooLarge
			if c.wantProblem == "" {
				assert.Empty(t, problems)
				return
			}
			require.Len(t, problems, 1)
			assert.Contains(t, problems[0], c.wantProblem)
		})
	}
}

func TestAShootGetsNoStubThatItsMachinesCouldNotFetch(t *testing.T) {
	state := newState(t, nil, worker.PoolSpec{Name: "a", Ref: gardenerRef})
	state.Pools[0].Stored = adopted(oldData, 1)
	state.Pools[0].Stored.Stub = stubOfA
	d, err := NewDelivery(state.Pools[0], Settings{Stubs: true, CopiesOnly: true}, SeedState{})
	require.NoError(t, err)
	assert.Equal(t, digest.Of(oldData), d.Payload.Digest)
	messages := NewReport(state, []Delivery{d}, "").NoStub
	require.Len(t, messages, 1)
	assert.Contains(t, messages[0], "no boot URL that machines can reach")
}
