// Package plan works out what delivering would do to each Worker of a seed. It writes nothing, and does not need
// bootstore.
package plan

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/bootstore/bootstore/clients/gardener/internal/decide"
	"github.com/bootstore/bootstore/clients/gardener/internal/delivery"
	"github.com/bootstore/bootstore/clients/gardener/internal/extension"
	"github.com/bootstore/bootstore/clients/gardener/internal/fanout"
	"github.com/bootstore/bootstore/clients/gardener/internal/kube"
	"github.com/bootstore/bootstore/clients/gardener/internal/ownsecrets"
	"github.com/bootstore/bootstore/clients/gardener/internal/secretpack"
	"github.com/bootstore/bootstore/clients/gardener/internal/source"
	"github.com/bootstore/bootstore/clients/gardener/internal/worker"
	bootstorev1 "github.com/bootstore/bootstore/gen/bootstore/v1"
	"github.com/bootstore/bootstore/internal/stub"
	"github.com/bootstore/bootstore/internal/userdata"
)

// Worker is what delivering would do to one Worker.
type Worker struct {
	Namespace string `json:"namespace"`
	Worker    string `json:"worker"`
	// Selected says whether the Shoot has opted in yet.
	Selected bool `json:"selected"`
	Pools    int  `json:"pools"`
	// Changed is the number of pools that would be pushed.
	Changed    int `json:"changed"`
	Bytes      int `json:"bytes"`
	BytesAfter int `json:"bytesAfter"`
	// NewSecretBytes is the size of what would be added in bootstore's Secrets.
	NewSecretBytes int `json:"newSecretBytes"`
	// MachineClassBytesSaved is how much the provider's copies would shrink. It keeps one for each pool and zone.
	MachineClassBytesSaved int `json:"machineClassBytesSaved"`
	// Notes name the pools that would be left alone, or would get no stub.
	Notes []string `json:"notes"`
}

// Planner makes plans.
type Planner struct {
	Kube              *kube.Client
	Extensions        *extension.Client
	NamespaceSelector labels.Selector
	Settings          decide.Settings
}

// Plan returns a plan for each Worker of the seed.
func (p Planner) Plan(ctx context.Context) ([]Worker, error) {
	keys, err := p.Kube.WorkerKeys(ctx)
	if err != nil {
		return nil, err
	}
	plans := []Worker{}
	for _, key := range keys {
		w, err := p.Kube.Worker(ctx, key)
		if err != nil {
			return nil, fmt.Errorf("planning Worker %s: %w", key, err)
		}
		if w == nil {
			continue
		}
		plan := Worker{
			Namespace:  w.Namespace,
			Worker:     w.Name,
			Pools:      len(w.Spec.Pools),
			Bytes:      len(w.Raw),
			BytesAfter: len(w.Raw),
			Notes:      []string{},
		}
		if err := p.planWorker(ctx, w, &plan); err != nil {
			return nil, fmt.Errorf("planning Worker %s: %w", key, err)
		}
		plans = append(plans, plan)
	}
	return plans, nil
}

func (p Planner) planWorker(ctx context.Context, w *worker.Worker, plan *Worker) error {
	shootExtension, selected, err := p.Extensions.OptIn(ctx, p.Kube, w.Namespace, p.NamespaceSelector)
	if err != nil {
		return err
	}
	plan.Selected = selected
	state, damage := decide.NewState(w)
	if damage != nil {
		plan.Notes = append(plan.Notes, damage.Error())
		return nil // One damaged Worker must not hide the others.
	}
	secrets := &dryRunSecrets{Secrets: ownsecrets.New(p.Kube, nil, &w.Head), workerName: w.Name}
	builder := delivery.Builder{
		Kube:     p.Kube,
		Secrets:  secrets,
		Sources:  source.NewReader(p.Kube, state),
		Settings: shootExtension.Settings(p.Settings),
		State:    state,
	}
	if err := simulateAdoption(ctx, builder); err != nil {
		return err
	}
	for _, pool := range state.Pools {
		note := cmp.Or(pool.Problem, pool.Stored.GetNoStubReason())
		if note != "" && !pool.Pushed {
			plan.Notes = append(plan.Notes, pool.Message(note))
		}
	}
	if err := simulateDelivery(ctx, builder, plan); err != nil {
		return err
	}
	plan.NewSecretBytes = secrets.bytesWritten
	return nil
}

// simulateAdoption gives each pool the stored pool that adopting it would create.
func simulateAdoption(ctx context.Context, builder delivery.Builder) error {
	state := builder.State
	return fanout.ForEach(ctx, state.ActivePools(), func(ctx context.Context, _ int, pool *decide.Pool) error {
		if pool.Pushed {
			// Only bootstore knows whether such a pool is due, so it counts as unchanged.
			pool.Problem = "it is delivered"
			return nil
		}
		data, err := builder.Sources.Latest(ctx, pool)
		if source.IsLost(err) {
			pool.Problem = err.Error()
			return nil
		}
		if err != nil {
			return err
		}
		pool.Source = decide.NewContent(data)
		pool.Stored = &bootstorev1.Pool{Digest: pool.Source.Digest.String(), Size: uint32(len(data)), Revision: 1}
		if builder.Settings.Stubs && !builder.Settings.CopiesOnly {
			link := typicalBootLink(state.Worker.Namespace, pool.Name)
			pool.Stored.Stub, err = stub.Make(data, stub.Source{URL: link, Reports: userdata.ReportResult})
			if err != nil {
				pool.Stored.NoStubReason = new(err.Error())
			}
		}
		return nil
	})
}

// typicalBootLink returns a URL as long as a real one. A link has about 50 bytes beside the names, and is in base64.
func typicalBootLink(cluster, pool string) string {
	return "https://boot.ingress.seed.example.com/" + strings.Repeat("x", (52+len(cluster)+len(pool))*4/3)
}

func simulateDelivery(ctx context.Context, builder delivery.Builder, plan *Worker) error {
	deliveries, err := builder.Deliveries(ctx)
	if err != nil {
		return err
	}
	due := decide.Due(deliveries)
	if len(due) == 0 {
		return nil
	}
	patch, err := builder.Patch(ctx, due, nil)
	if err != nil {
		return err
	}
	patched, err := applyPatch(builder.State.Worker.Raw, patch)
	if err != nil {
		return err
	}
	plan.Changed = len(due)
	plan.BytesAfter = len(patched)
	for _, d := range due {
		if d.Stored.GetStub() != nil {
			savedPerZone := int(d.Stored.GetSize()) - len(d.Stored.GetStub())
			plan.MachineClassBytesSaved += savedPerZone * max(1, len(d.Zones))
		}
	}
	return nil
}

// dryRunSecrets finds real Secrets, but only counts the bytes of those that it is asked to write.
type dryRunSecrets struct {
	delivery.Secrets
	workerName   string
	bytesWritten int
}

func (s *dryRunSecrets) Write(_ context.Context, values map[string][]byte) (decide.Refs, error) {
	for _, value := range values {
		s.bytesWritten += len(value)
	}
	return secretpack.Refs(secretpack.Pack(s.workerName, values)), nil
}

func applyPatch(object []byte, patch worker.Patch) ([]byte, error) {
	text, err := json.Marshal(patch)
	if err != nil {
		return nil, err
	}
	decoded, err := jsonpatch.DecodePatch(text)
	if err != nil {
		return nil, err
	}
	return decoded.Apply(object)
}
