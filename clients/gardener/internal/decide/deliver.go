package decide

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/bootstore/bootstore/clients/gardener/internal/secretpack"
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

// SeedState is what deliveries depend on in Kubernetes, apart from the Worker.
type SeedState struct {
	// SchemaHasRefs says whether the Worker CRD has userDataSecretRef. It matters only if NeedsSchema says so.
	SchemaHasRefs bool
	// Secrets names those of bootstore's Secrets that the Worker refers to and that exist.
	Secrets sets.Set[string]
}

// NeedsSchema reports whether the Worker CRD must be read. Only that tells if a pool without a reference can have one.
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
	return writerChoseStub || (!settings.CopiesOnly && (settings.Stubs || pool.needsStubToBoot()))
}

// NewDelivery returns what a pool that bootstore has should hold.
func NewDelivery(pool *Pool, settings Settings, seed SeedState) (Delivery, error) {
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
