// Package delivery has the steps that change a Worker's userData: it puts pools into machine classes, Secrets
// and a patch, and gives a Worker back what Gardener wrote. The controller, the webhook, plan and uninstall share them.
package delivery

import (
	"context"
	"fmt"
	"maps"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/bootstore/bootstore/clients/gardener/internal/decide"
	"github.com/bootstore/bootstore/clients/gardener/internal/kube"
	"github.com/bootstore/bootstore/clients/gardener/internal/secretpack"
	"github.com/bootstore/bootstore/clients/gardener/internal/source"
	"github.com/bootstore/bootstore/clients/gardener/internal/store"
	"github.com/bootstore/bootstore/clients/gardener/internal/worker"
	"github.com/bootstore/bootstore/internal/digest"
)

// Secrets finds and writes bootstore's Secrets for one Worker. See ownsecrets.Client.
type Secrets interface {
	Existing(ctx context.Context, refs []secretpack.Ref) sets.Set[string]
	Write(ctx context.Context, values map[string][]byte) (decide.Refs, error)
}

// Builder has the steps for one Worker. It adopts the sources, works out the deliveries, and writes or patches them in.
type Builder struct {
	Kube     *kube.Client
	Secrets  Secrets
	Sources  *source.Reader
	Settings decide.Settings
	State    *decide.State
}

// Deliveries returns what each active pool should hold. A pool whose payload is too large gets a problem instead.
// The state must have the stored pools.
func (b Builder) Deliveries(ctx context.Context) ([]decide.Delivery, error) {
	seed := decide.SeedState{Secrets: b.Secrets.Existing(ctx, b.State.Worker.OwnRefs())}
	if decide.NeedsSchema(b.State) {
		hasRefs, err := b.Kube.WorkerSchemaHasRefs(ctx)
		if err != nil {
			return nil, err
		}
		seed.SchemaHasRefs = hasRefs
	}
	var deliveries []decide.Delivery
	for _, pool := range b.State.ActivePools() {
		d, err := decide.NewDelivery(pool, b.Settings, seed)
		if err != nil {
			return nil, err
		}
		pool.Problem = d.SizeProblem()
		if pool.Problem == "" {
			deliveries = append(deliveries, d)
		}
	}
	return deliveries, nil
}

// FetchAndPatch is Patch for deliveries whose payloads may have to be fetched from bootstore. It reuses the Secrets
// that previous refers to, which is the Worker as the API server has it.
func (b Builder) FetchAndPatch(
	ctx context.Context, from store.Client, deliveries []decide.Delivery, previous *worker.Worker,
) (worker.Patch, error) {
	reusable := decide.ReusableRefs(previous, b.Secrets.Existing(ctx, previous.OwnRefs()))
	needsData := func(d decide.Delivery) bool { return d.NeedsData(reusable) }
	if err := from.FetchPayloads(ctx, b.State.Worker.Namespace, deliveries, needsData); err != nil {
		return nil, err
	}
	return b.Patch(ctx, deliveries, reusable)
}

// Patch writes the Secrets that the deliveries need, and returns the patch that puts them into the Worker.
func (b Builder) Patch(ctx context.Context, deliveries []decide.Delivery, reusable decide.Refs) (worker.Patch, error) {
	values := map[string][]byte{}
	for _, d := range deliveries {
		if d.NeedsSecret(reusable) {
			values[d.Key()] = d.Payload.Data
		}
	}
	refs, err := b.Secrets.Write(ctx, values)
	if err != nil {
		return nil, err
	}
	maps.Copy(refs, reusable)
	var saved []secretpack.Ref
	if decide.NeedsRecord(b.State, deliveries) {
		saved, err = b.saveInlineSources(ctx)
		if err != nil {
			return nil, err
		}
	}
	return decide.DeliveryPatch(b.State, deliveries, refs, saved)
}

// saveInlineSources makes sure that Secrets hold the inline userData that Gardener wrote. It returns the references
// to the pieces of the archive, in order.
func (b Builder) saveInlineSources(ctx context.Context) ([]secretpack.Ref, error) {
	pools := decide.PoolsWithInlineSource(b.State)
	if len(pools) == 0 {
		return nil, nil
	}
	if decide.SavedInlineIsCurrent(b.State, b.Secrets.Existing(ctx, b.State.Record.Saved)) {
		return b.State.Record.Saved, nil
	}
	files := map[string][]byte{}
	for _, pool := range pools {
		data, err := b.Sources.Inline(ctx, pool)
		if source.IsLost(err) {
			continue
		}
		if err != nil {
			return nil, err
		}
		files[pool.Name] = data
	}
	return b.writeArchive(ctx, files)
}

func (b Builder) writeArchive(ctx context.Context, files map[string][]byte) ([]secretpack.Ref, error) {
	pieces, err := secretpack.PackArchive(files)
	if err != nil {
		return nil, fmt.Errorf("compressing the inline userData: %w", err)
	}
	var keys []string
	values := map[string][]byte{}
	for _, piece := range pieces {
		key := secretpack.Key(digest.Of(piece))
		keys = append(keys, key)
		values[key] = piece
	}
	refsByKey, err := b.Secrets.Write(ctx, values)
	if err != nil {
		return nil, err
	}
	var refs []secretpack.Ref
	for _, key := range keys {
		refs = append(refs, refsByKey[key])
	}
	return refs, nil
}
