package decide

import (
	"bytes"
	"reflect"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/bootstore/bootstore/clients/gardener/internal/secretpack"
	"github.com/bootstore/bootstore/clients/gardener/internal/worker"
	"github.com/bootstore/bootstore/internal/digest"
)

func TestWhatAPoolIsGiven(t *testing.T) {
	byRef := worker.PoolSpec{Name: "a", Ref: gardenerRef}
	inline := worker.PoolSpec{Name: "a", UserData: oldData}
	both := worker.PoolSpec{Name: "a", Ref: gardenerRef, UserData: oldData}
	for name, c := range map[string]struct {
		spec          worker.PoolSpec
		settings      Settings
		schemaHasRefs bool
		wantRef       *secretpack.Ref
		wantInline    []byte
	}{
		"a copy by reference": {spec: byRef, wantRef: refTo(oldData)},
		"a stub by reference": {spec: byRef, settings: Settings{Stubs: true}, wantRef: refTo(stubOfA)},
		"an inline copy":      {spec: inline, wantInline: oldData},
		"an inline stub":      {spec: inline, settings: Settings{Stubs: true}, wantInline: stubOfA},
		"both fields":         {spec: both, wantRef: refTo(oldData), wantInline: oldData},
		"a reference once the schema has one": {
			spec: inline, schemaHasRefs: true, wantRef: refTo(oldData), wantInline: oldData,
		},
		"only a reference if providers read those": {
			spec: both, settings: Settings{ProvidersReadRefs: true}, wantRef: refTo(oldData),
		},
		"a current stub if its writer chose a stub": {
			spec: worker.PoolSpec{Name: "a", UserData: stubOf(cluster, "a")}, wantInline: stubOfA,
		},
	} {
		t.Run(name, func(t *testing.T) {
			stored := adopted(oldData, 1)
			stored.Stub = stubOfA
			seed := SeedState{SchemaHasRefs: c.schemaHasRefs, Secrets: sets.New(ownSecret)}
			state := newState(t, nil, c.spec)
			state.Pools[0].Stored = stored
			state.Pools[0].Source = NewContent(oldData)
			assert.Equal(t, c.spec.Ref == nil, NeedsSchema(state))

			d, err := NewDelivery(state.Pools[0], c.settings, seed)
			require.NoError(t, err)
			assert.Equal(t, bytes.Equal(d.Payload.Data, stubOfA), NeedsStubs(state, c.settings))
			patch, err := DeliveryPatch(state, []Delivery{d}, Refs{d.Key(): *refTo(d.Payload.Data)}, nil)
			require.NoError(t, err)
			after := applied(t, state.Worker, patch)
			assert.Equal(t, c.wantRef, after.Spec.Pools[0].Ref)
			assert.Equal(t, c.wantInline, after.Spec.Pools[0].UserData)

			// The next reconcile must recognize the push, and find nothing to do.
			next, err := NewState(after)
			require.NoError(t, err)
			pool := next.Pools[0]
			assert.True(t, pool.Pushed)
			assert.Equal(t, c.spec.Ref, pool.Record.Ref)
			assert.EqualValues(t, 1, pool.Record.Revision)
			pool.Stored = stored
			d, err = NewDelivery(pool, c.settings, seed)
			require.NoError(t, err)
			assert.Empty(t, Due([]Delivery{d}))
		})
	}
}

func TestAPoolKeepsGardenersSecretIfThatHoldsThePayload(t *testing.T) {
	byRef := worker.PoolSpec{Name: "a", Ref: gardenerRef}
	both := worker.PoolSpec{Name: "a", Ref: gardenerRef, UserData: oldData}
	copied := worker.PoolSpec{Name: "a", Ref: refTo(oldData)}
	for name, c := range map[string]struct {
		spec, want worker.PoolSpec
		record     worker.PoolRecord
		inSecret   []byte
	}{
		"a reference":                  {spec: byRef, inSecret: oldData, want: byRef},
		"both fields":                  {spec: both, inSecret: oldData, want: both},
		"not if the Secret differs":    {spec: byRef, inSecret: newData, want: copied},
		"a copy that is there is kept": {spec: copied, record: worker.PoolRecord{Ref: gardenerRef}, inSecret: oldData, want: copied},
		"again after a rollback": {
			spec: worker.PoolSpec{Name: "a", Ref: refTo(newData)}, record: worker.PoolRecord{Ref: gardenerRef},
			inSecret: oldData, want: byRef,
		},
		"both fields again after a rollback": {
			spec:     worker.PoolSpec{Name: "a", Ref: refTo(newData), UserData: newData},
			record:   worker.PoolRecord{Ref: gardenerRef, Inline: worker.Fingerprint(oldData), Pushed: worker.Fingerprint(newData)},
			inSecret: oldData, want: both,
		},
	} {
		t.Run(name, func(t *testing.T) {
			state := newState(t, recordOfA(c.record), c.spec)
			pool := state.Pools[0]
			pool.Stored = adopted(oldData, 1)
			pool.Source = NewContent(oldData)
			pool.SecretDigest = digest.Of(c.inSecret)
			d, err := NewDelivery(pool, settings, SeedState{Secrets: sets.New(ownSecret)})
			require.NoError(t, err)
			assert.Equal(t, !reflect.DeepEqual(c.spec, c.want), d.IsDue())
			assert.Equal(t, d.IsDue() && c.want.HasOwnRef(), d.NeedsSecret(nil))

			patch, err := DeliveryPatch(state, Due([]Delivery{d}), Refs{d.Key(): *refTo(oldData)}, nil)
			require.NoError(t, err)
			after := applied(t, state.Worker, patch)
			assert.Equal(t, c.want, after.Spec.Pools[0])
			assert.Equal(t, c.want.HasOwnRef(), after.HasSourceRecord())
		})
	}
}

func TestAPayloadMustFitInASecret(t *testing.T) {
	for size, want := range map[uint32]string{
		1 << 20:   "",
		1<<20 + 1: "revision 1 has 1048577 bytes, and a Secret holds at most 1048576",
	} {
		pool := newState(t, nil, worker.PoolSpec{Name: "a", Ref: gardenerRef}).Pools[0]
		pool.Stored = adopted(oldData, 1)
		pool.Stored.Size = size
		d, err := NewDelivery(pool, settings, SeedState{})
		require.NoError(t, err)
		assert.Equal(t, want, d.SizeProblem())
	}
}
