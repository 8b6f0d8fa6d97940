package decide

import (
	"bytes"
	"maps"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/bootstore/bootstore/clients/gardener/internal/secretpack"
	"github.com/bootstore/bootstore/clients/gardener/internal/worker"
)

// Refs holds references to bootstore's Secrets, by key.
type Refs map[string]secretpack.Ref

// ReusableRefs returns the references in a Worker that lead to one of the existing Secrets of bootstore's.
func ReusableRefs(w *worker.Worker, existing sets.Set[string]) Refs {
	refs := Refs{}
	for _, spec := range w.Spec.Pools {
		if spec.HasOwnRef() && existing.Has(spec.Ref.Name) {
			refs[spec.Ref.Key] = *spec.Ref
		}
	}
	return refs
}

// NeedsSecret reports whether the payload must be put into a new Secret.
func (d Delivery) NeedsSecret(reusable Refs) bool {
	_, found := reusable[d.Key()]
	return !d.refIsRight() && !d.keepsSource && !found
}

// NeedsData reports whether the delivery takes the payload's bytes, and not only its digest.
func (d Delivery) NeedsData(reusable Refs) bool { return d.Inline || d.NeedsSecret(reusable) }

// MayReuseSecret reports whether an existing Secret can serve a Worker in place of a new one with this data.
func MayReuseSecret(w *worker.Head, secret *corev1.Secret, data map[string][]byte) bool {
	immutable := secret.Immutable != nil && *secret.Immutable
	// Kubernetes may collect a Secret of an earlier Worker of the same name at any moment.
	hasOtherOwner := len(secret.OwnerReferences) > 0 && secret.OwnerReferences[0].UID != w.UID
	return immutable && !hasOtherOwner && secret.DeletionTimestamp == nil &&
		secret.Labels[secretpack.ManagedByLabel] == secretpack.ManagedBy &&
		maps.EqualFunc(secret.Data, data, bytes.Equal)
}

// PoolsWithInlineSource returns the pools for which Gardener wrote inline userData. It has no other copy, so it is
// saved before it is replaced.
func PoolsWithInlineSource(state *State) []*Pool {
	return filter(state.Pools, func(pool *Pool) bool { return pool.Record.Inline != "" })
}

// SavedInlineIsCurrent reports whether the archive that the Worker's record names has every pool's inline source,
// and all its Secrets exist.
func SavedInlineIsCurrent(state *State, existing sets.Set[string]) bool {
	for _, pool := range PoolsWithInlineSource(state) {
		if pool.Record.Inline != state.Record.Pools[pool.Name].Inline {
			return false
		}
	}
	for _, ref := range state.Record.Saved {
		if !existing.Has(ref.Name) {
			return false
		}
	}
	return len(state.Record.Saved) > 0
}

// MissingSecrets returns the data for each Secret that pools refer to but that no longer exists, by its name.
func MissingSecrets(deliveries []Delivery) map[string]map[string][]byte {
	missing := map[string]map[string][]byte{}
	for _, d := range deliveries {
		if !d.SecretMissing {
			continue
		}
		if missing[d.Ref.Name] == nil {
			missing[d.Ref.Name] = map[string][]byte{}
		}
		missing[d.Ref.Name][d.Ref.Key] = d.Payload.Data
	}
	return missing
}

// ExactlyRecreatable returns the deliveries whose missing Secret can come back under its name with the same data.
// That needs no patch of the Worker, so it need not wait for the Shoot.
func ExactlyRecreatable(state *State, deliveries []Delivery) []Delivery {
	unchanged := filter(deliveries, func(d Delivery) bool { return d.SecretMissing && d.Ref.Key == d.Key() })
	// A Secret qualifies only if every pool that refers to it is unchanged.
	otherUsers := map[string]int{}
	for _, ref := range state.Worker.OwnRefs() {
		otherUsers[ref.Name]++
	}
	for _, d := range unchanged {
		otherUsers[d.Ref.Name]--
	}
	return filter(unchanged, func(d Delivery) bool { return otherUsers[d.Ref.Name] == 0 })
}
