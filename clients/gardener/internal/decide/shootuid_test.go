package decide

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/bootstore/bootstore/clients/gardener/internal/worker"
	bootstorev1 "github.com/bootstore/bootstore/gen/bootstore/v1"
)

func TestOnlyANewerShootReplacesAnotherOfItsName(t *testing.T) {
	for name, c := range map[string]struct {
		storedUID       string
		storedAfter     time.Duration
		other, replaces bool
	}{
		"its own cluster":        {storedUID: "uid"},
		"a cluster without UID":  {},
		"an earlier Shoot's":     {storedUID: "earlier", storedAfter: -time.Hour, other: true, replaces: true},
		"with a clock that lags": {storedUID: "earlier", storedAfter: time.Second, other: true, replaces: true},
		"a later Shoot's":        {storedUID: "later", storedAfter: time.Hour, other: true},
	} {
		state := newState(t, nil)
		state.Cluster = newCluster(t, `{"shoot":{"metadata":{"creationTimestamp":"2026-01-01T00:00:00Z"}}}`)
		state.StoredCluster = &bootstorev1.Cluster{
			ShootUid:   c.storedUID,
			CreateTime: timestamppb.New(start.Add(c.storedAfter)),
		}
		assert.Equal(t, c.other, ClusterBelongsToOtherShoot(state), name)
		assert.Equal(t, c.replaces, c.other && MayReplaceShoot(state), name)
	}
}

func TestBootstoreLearnsTheShootsUIDEvenIfNoSourceChanges(t *testing.T) {
	state := newState(t, nil, worker.PoolSpec{Name: "a", Ref: gardenerRef})
	state.Pools[0].Stored = adopted(oldData, 1)
	state.Cluster = newCluster(t, `{}`)
	writes := Adopt(state, settings, Timer{}, start).Writes
	require.Len(t, writes, 1)
	assert.Nil(t, writes[0].GetContent())

	state.StoredCluster = &bootstorev1.Cluster{ShootUid: "uid"}
	assert.Empty(t, Adopt(state, settings, Timer{}, start).Writes)
}

func TestAShootThatArrivesCallsItsReleaseOff(t *testing.T) {
	state := newState(t, nil, worker.PoolSpec{Name: "a", Ref: gardenerRef})
	state.Pools[0].Stored = adopted(oldData, 1)
	state.StoredCluster = &bootstorev1.Cluster{ReleaseTime: timestamppb.New(start)}
	writes := Adopt(state, settings, Timer{}, start).Writes
	require.Len(t, writes, 1)
	assert.Nil(t, writes[0].GetContent())
}
