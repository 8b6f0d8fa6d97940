package decide

import (
	"errors"
	"reflect"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/types"

	"github.com/bootstore/bootstore/clients/gardener/internal/worker"
)

func TestWhatIsRestored(t *testing.T) {
	pushedRef := worker.PoolSpec{Name: "a", Ref: refTo(newData)}
	pushedStub := worker.PoolSpec{Name: "a", UserData: stubOfA}
	for name, c := range map[string]struct {
		spec, want worker.PoolSpec
		record     worker.PoolRecord
		original   Original
		wantErr    string
	}{
		"Gardener's reference": {
			spec: pushedRef, record: worker.PoolRecord{Ref: gardenerRef},
			want: worker.PoolSpec{Name: "a", Ref: gardenerRef},
		},
		"Gardener's inline bytes": {
			spec: pushedRef, record: worker.PoolRecord{Inline: worker.Fingerprint(oldData)},
			original: Original{Inline: oldData},
			want:     worker.PoolSpec{Name: "a", UserData: oldData},
		},
		"the stub that a writer chose": {spec: pushedStub, want: pushedStub},
		"nothing if the source is lost": {
			spec: pushedRef, record: worker.PoolRecord{Ref: gardenerRef}, original: Original{Lost: errors.New("gone")},
			wantErr: `pool "a": gone: reconcile the Shoot`,
		},
		"nothing if the source is unknown": {
			spec: pushedRef, wantErr: `pool "a": its source is unknown: reconcile the Shoot`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			state := newState(t, recordOfA(c.record), c.spec)
			patch, err := RestorePatch(state, map[*Pool]Original{state.Pools[0]: c.original}, nil)
			if c.wantErr != "" {
				require.EqualError(t, err, c.wantErr)
				return
			}
			require.NoError(t, err)
			after := applied(t, state.Worker, patch)
			assert.Equal(t, c.want, after.Spec.Pools[0])
			assert.False(t, after.HasSourceRecord())
			specChanged := !reflect.DeepEqual(c.spec, c.want)
			assert.Equal(t, specChanged, after.Operation() == "reconcile", "the provider runs only for a new spec")
		})
	}
}

func TestARestoreStartsTheProviderIfOnlyAMachineClassWasChanged(t *testing.T) {
	unclaimed := newState(t, nil, worker.PoolSpec{Name: "a", Ref: gardenerRef}).Worker
	unclaimed.Finalizers = []string{"extensions.gardener.cloud/worker"}
	var claim worker.Patch
	claim.Claim(unclaimed, types.NamespacedName{Namespace: "bootstore", Name: "lease"}, "uid")
	assert.False(t, claim.StartsProvider())
	state, err := NewState(applied(t, unclaimed, claim))
	require.NoError(t, err)
	require.True(t, state.Worker.HasFinalizer())

	for _, deliveredFor := range []string{"", "a"} {
		patch, err := RestorePatch(state, nil, []worker.MachineClass{{DeliveredFor: deliveredFor}})
		require.NoError(t, err)
		assert.Equal(t, deliveredFor != "", patch.StartsProvider())
		after := applied(t, state.Worker, patch)
		assert.False(t, after.IsMarked())
		assert.Equal(t, unclaimed.Finalizers, after.Finalizers)
	}
}
