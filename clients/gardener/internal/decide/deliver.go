package decide

import (
	"bytes"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/bootstore/bootstore/clients/gardener/internal/secretpack"
	"github.com/bootstore/bootstore/clients/gardener/internal/worker"
	"github.com/bootstore/bootstore/internal/digest"
)

// Delivery is what a pool's spec should hold.
type Delivery struct {
	*Pool
	// Payload is what the provider should get: the pool's current revision, or its stub.
	Payload Content
	// ByRef and Inline say which fields carry the payload. Both can be true.
	ByRef, Inline bool
	// SecretMissing means that the pool refers to a Secret of bootstore's that no longer exists.
	SecretMissing bool

	size      int
	wantsStub bool
	// isDeniedStub means that the pool would get a stub if machines could reach bootstore.
	isDeniedStub bool
	// keepsSource means that what Gardener wrote leads to the payload, so the pool needs no Secret of bootstore's.
	keepsSource bool
}

// Seed is what deliveries depend on in Kubernetes, apart from the Worker.
type Seed struct {
	// SchemaHasRefs says whether the Worker CRD has userDataSecretRef. It matters only if NeedsSchema says so.
	SchemaHasRefs bool
	// Secrets names those of bootstore's Secrets that the Worker refers to and that exist.
	Secrets sets.Set[string]
}

// NeedsSchema reports whether the Worker leaves it open if its schema has references.
func NeedsSchema(state *State) bool {
	return slices.ContainsFunc(state.ActivePools(), func(pool *Pool) bool { return pool.Ref == nil })
}

// NeedsStubs reports whether any of the Worker's pools should get a stub. The answer can change with the
// stored pools.
func NeedsStubs(state *State, settings Settings) bool {
	return slices.ContainsFunc(state.Pools, func(pool *Pool) bool { return wantsStub(pool, settings) })
}

func wantsStub(pool *Pool, settings Settings) bool {
	// If the Worker's writer put a stub inline, a copy might not fit.
	writerChoseStub := pool.Pushed && len(pool.UserData) > 0 && !pool.Record.HasSource()
	return writerChoseStub || !settings.CopiesOnly && (settings.Stubs || pool.needsStubToBoot())
}

// NewDelivery returns what a pool that bootstore has should hold.
func NewDelivery(pool *Pool, settings Settings, seed Seed) (Delivery, error) {
	current, err := digest.Parse(pool.Stored.GetDigest())
	if err != nil {
		return Delivery{}, err
	}
	d := Delivery{
		Pool:          pool,
		Payload:       Content{Digest: current},
		ByRef:         pool.Ref != nil || seed.SchemaHasRefs,
		SecretMissing: pool.HasOwnRef() && !seed.Secrets.Has(pool.Ref.Name),
		size:          int(pool.Stored.GetSize()),
		wantsStub:     wantsStub(pool, settings),
	}
	d.isDeniedStub = settings.Stubs && !d.wantsStub
	stub := pool.Stored.GetStub()
	switch {
	case stub != nil && d.wantsStub:
		d.Payload = NewContent(stub)
		d.size = len(stub)
	case pool.Source.Digest == current:
		d.Payload = pool.Source
	}
	d.Inline = !d.ByRef || keepsInline(pool, settings)
	d.keepsSource = d.sourceIsPayload()
	return d, nil
}

// sourceIsPayload reports whether Gardener's Secret holds the payload, and Gardener's inline userData can stay too.
func (d Delivery) sourceIsPayload() bool {
	if d.Record.Ref == nil || d.SecretDigest != d.Payload.Digest {
		return false
	}
	if d.Record.Inline == "" {
		return !d.Inline
	}
	return d.Inline && strings.HasPrefix(d.Payload.Digest.Hex(), d.Record.Inline)
}

// keepsInline reports whether a pool needs inline userData beside its reference. A provider that was given inline
// bytes may be too old to read references.
func keepsInline(pool *Pool, settings Settings) bool {
	hadInline := len(pool.UserData) > 0 || pool.Record.Inline != ""
	mayDropInline := settings.ProvidersReadRefs && pool.Record.HasSource()
	return hadInline && !mayDropInline
}

// SizeProblem returns why the payload is too large to be pushed, or "".
func (d Delivery) SizeProblem() string {
	if d.size <= secretpack.MaxValue || !d.IsDue() {
		return ""
	}
	return fmt.Sprintf("revision %d has %d bytes, and a Secret holds at most %d",
		d.Stored.GetRevision(), d.size, secretpack.MaxValue)
}

// Key returns the key under which a Secret holds the payload.
func (d Delivery) Key() string { return secretpack.Key(d.Payload.Digest) }

// IsDue reports whether the pool's spec does not yet hold what it should.
func (d Delivery) IsDue() bool { return !d.refIsRight() || !d.inlineIsRight() }

func (d Delivery) refIsRight() bool {
	if !d.ByRef || (d.keepsSource && !d.HasOwnRef()) {
		return true
	}
	// A copy of the source stays as well. Gardener's next write replaces it, with no further run of the provider.
	return d.HasOwnRef() && !d.SecretMissing && d.Ref.Key == d.Key()
}

func (d Delivery) inlineIsRight() bool {
	if !d.Inline {
		return len(d.UserData) == 0
	}
	return digest.Of(d.UserData) == d.Payload.Digest
}

// Due returns the deliveries that are due.
func Due(deliveries []Delivery) []Delivery { return filter(deliveries, Delivery.IsDue) }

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

// NeedsRecord reports whether the Worker holds anything of bootstore's once it has these deliveries.
func NeedsRecord(state *State, deliveries []Delivery) bool {
	pushed := sets.New(PushedPools(state)...)
	for _, d := range deliveries {
		if !d.keepsSource {
			return true
		}
		pushed.Delete(d.Pool)
	}
	return len(pushed) > 0
}

// DeliveryPatch returns the patch that puts deliveries into the Worker, and updates its source record. Refs must
// lead to their payloads, and saved to the archive of inline userData.
func DeliveryPatch(state *State, deliveries []Delivery, refs Refs, saved []secretpack.Ref) (worker.Patch, error) {
	record := worker.SourceRecord{Pools: map[string]worker.PoolRecord{}, Saved: saved}
	for _, pool := range state.Pools {
		record.Pools[pool.Name] = pool.Record
	}
	var patch worker.Patch
	for _, d := range deliveries {
		switch {
		case d.keepsSource:
			patch.SetRef(state.Worker, d.Index, d.Record.Ref)
		case !d.refIsRight():
			patch.SetRef(state.Worker, d.Index, new(refs[d.Key()]))
		}
		var inline []byte
		if d.Inline {
			inline = d.Payload.Data
		}
		patch.SetInline(state.Worker, d.Index, inline)

		poolRecord := d.Record
		poolRecord.Revision = d.Stored.GetRevision()
		poolRecord.LinkEpoch = new(d.linkEpoch())
		poolRecord.Pushed = worker.Fingerprint(inline)
		record.Pools[d.Name] = poolRecord
	}
	if !NeedsRecord(state, deliveries) {
		patch.RemoveAnnotation(state.Worker, worker.SourcesAnnotation)
		return patch, nil
	}
	if reflect.DeepEqual(record, state.Record) {
		return patch, nil
	}
	annotation, err := record.Encode()
	if err != nil {
		return nil, err
	}
	patch.SetAnnotation(state.Worker, worker.SourcesAnnotation, annotation)
	return patch, nil
}

// MayReuseSecret reports whether an existing Secret can serve a Worker in place of a new one with this data.
func MayReuseSecret(w *worker.Head, secret *corev1.Secret, data map[string][]byte) bool {
	immutable := secret.Immutable != nil && *secret.Immutable
	// Kubernetes may collect a Secret of an earlier Worker of the same name at any moment.
	hasOtherOwner := len(secret.OwnerReferences) > 0 && secret.OwnerReferences[0].UID != w.UID
	return immutable && !hasOtherOwner && secret.DeletionTimestamp == nil &&
		secret.Labels[secretpack.ManagedByLabel] == secretpack.ManagedBy &&
		maps.EqualFunc(secret.Data, data, bytes.Equal)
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
	lacking := map[string]int{}
	for _, ref := range state.Worker.OwnRefs() {
		lacking[ref.Name]++
	}
	for _, d := range unchanged {
		lacking[d.Ref.Name]--
	}
	return filter(unchanged, func(d Delivery) bool { return lacking[d.Ref.Name] == 0 })
}
