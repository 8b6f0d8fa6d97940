package decide

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/bootstore/bootstore/clients/gardener/internal/secretpack"
	"github.com/bootstore/bootstore/clients/gardener/internal/worker"
)

func TestAMissingSecretIsWrittenAgain(t *testing.T) {
	ref := refTo(oldData)
	state := newState(t, nil, worker.PoolSpec{Name: "a", Ref: ref})
	state.Pools[0].Stored = adopted(oldData, 1)
	state.Pools[0].Source = NewContent(oldData)
	missing, err := NewDelivery(state.Pools[0], settings, SeedState{})
	require.NoError(t, err)
	present, err := NewDelivery(state.Pools[0], settings, SeedState{Secrets: sets.New(ownSecret)})
	require.NoError(t, err)

	assert.True(t, missing.NeedsData(ReusableRefs(state.Worker, nil)))
	assert.False(t, missing.NeedsData(ReusableRefs(state.Worker, sets.New(ownSecret))))
	assert.False(t, present.NeedsData(nil))
	assert.Equal(t, map[string]map[string][]byte{ownSecret: {ref.Key: oldData}}, MissingSecrets([]Delivery{missing}))
	assert.Empty(t, MissingSecrets([]Delivery{present}))

	assert.Len(t, ExactlyRecreatable(state, []Delivery{missing}), 1)
	state.Worker.Spec.Pools = append(state.Worker.Spec.Pools, worker.PoolSpec{Name: "b", Ref: refTo(newData)})
	assert.Empty(t, ExactlyRecreatable(state, []Delivery{missing}), "the Secret would lack the other pool's key")
}

func TestWhenInlineUserDataIsSavedAgain(t *testing.T) {
	saved := []secretpack.Ref{{Name: ownSecret, Key: "piece"}}
	for name, c := range map[string]struct {
		userData []byte
		saved    []secretpack.Ref
		existing sets.Set[string]
		current  bool
	}{
		"not if nothing changed": {userData: oldData, saved: saved, existing: sets.New(ownSecret), current: true},
		"if it changed":          {userData: newData, saved: saved, existing: sets.New(ownSecret)},
		"if its Secret is gone":  {userData: oldData, saved: saved},
		"if it was never saved":  {userData: oldData},
	} {
		record := recordOfA(worker.PoolRecord{Inline: worker.Fingerprint(oldData)})
		record.Saved = c.saved
		state := newState(t, record, worker.PoolSpec{Name: "a", UserData: c.userData})
		assert.Equal(t, c.current, SavedInlineIsCurrent(state, c.existing), name)
	}
}

func TestWhichSecretsAreReused(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*corev1.Secret)
		reused bool
	}{
		"an equal one":              {change: func(*corev1.Secret) {}, reused: true},
		"not a mutable one":         {change: func(s *corev1.Secret) { s.Immutable = nil }},
		"not one with other data":   {change: func(s *corev1.Secret) { s.Data["key"] = newData }},
		"not one without the label": {change: func(s *corev1.Secret) { s.Labels = nil }},
		"not one being deleted":     {change: func(s *corev1.Secret) { s.DeletionTimestamp = &metav1.Time{} }},
		"not an earlier Worker's":   {change: func(s *corev1.Secret) { s.OwnerReferences[0].UID = "earlier" }},
	} {
		head := idleHead()
		head.UID = "uid"
		secret := &corev1.Secret{Immutable: new(true), Data: map[string][]byte{"key": oldData}}
		secret.Labels = map[string]string{secretpack.ManagedByLabel: secretpack.ManagedBy}
		secret.OwnerReferences = head.AsOwner()
		c.change(secret)
		assert.Equal(t, c.reused, MayReuseSecret(head, secret, map[string][]byte{"key": oldData}), name)
	}
}
