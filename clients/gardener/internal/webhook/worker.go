package webhook

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/bootstore/bootstore/clients/gardener/internal/decide"
	"github.com/bootstore/bootstore/clients/gardener/internal/delivery"
	"github.com/bootstore/bootstore/clients/gardener/internal/extension"
	"github.com/bootstore/bootstore/clients/gardener/internal/kube"
	"github.com/bootstore/bootstore/clients/gardener/internal/ownsecrets"
	"github.com/bootstore/bootstore/clients/gardener/internal/registry"
	"github.com/bootstore/bootstore/clients/gardener/internal/secretpack"
	"github.com/bootstore/bootstore/clients/gardener/internal/source"
	"github.com/bootstore/bootstore/clients/gardener/internal/store"
	"github.com/bootstore/bootstore/clients/gardener/internal/worker"
)

// admissionTimeout is below the 10 s that the API server gives a webhook by default.
const admissionTimeout = 8 * time.Second

// WorkerHandler adopts and delivers a Worker's pools while the Worker is being written.
type WorkerHandler struct {
	Kube *kube.Client
	// Cache has the metadata of bootstore's Secrets.
	Cache             ctrlclient.Reader
	SourceDigests     *source.VersionedCache
	Store             store.Client
	Registry          *registry.Registry
	Extensions        *extension.Client
	NamespaceSelector labels.Selector
	SeedSettings      decide.Settings
	Log               *slog.Logger
}

// Handle implements admission.Handler. It never refuses a Worker, because what Gardener wrote is always valid.
func (h *WorkerHandler) Handle(ctx context.Context, request admission.Request) admission.Response {
	ctx, cancel := context.WithTimeout(ctx, max(admissionTimeout, h.Store.Timeout))
	defer cancel()
	for {
		patch, err := h.patchFor(ctx, request)
		switch {
		case errors.Is(err, worker.ErrChanged):
			continue
		case err != nil:
			admissionsFailed.Inc()
			h.Log.Warn("admitting a Worker as it was written", "worker", request.Namespace+"/"+request.Name, "error", err)
			return admission.Allowed("").WithWarnings("bootstore left the userData as it is: see the log of bootstore-gardener")
		case len(patch) == 0:
			admissionsUnchanged.Inc()
			return admission.Allowed("")
		default:
			admissionsRewritten.Inc()
			return admission.Patched("", patch...)
		}
	}
}

// patchFor returns the changes to a write, or nil if it should pass as it is.
func (h *WorkerHandler) patchFor(ctx context.Context, request admission.Request) (worker.Patch, error) {
	if isExempt(request) {
		return nil, nil
	}
	old, next, err := parseWorkers(request)
	if err != nil {
		return nil, err
	}
	if !decide.MayRewrite(old, next) {
		return nil, nil
	}
	if old == nil {
		old = &worker.Worker{}
	}
	// Describe the Worker as it will be once the API server has stored it.
	next.Namespace = request.Namespace
	next.UID = old.UID
	next.Generation = old.Generation + 1

	state, err := decide.NewState(next)
	if err != nil {
		return nil, err
	}
	if !decide.BringsSources(state) {
		return nil, nil
	}
	shootExtension, selected, err := h.Extensions.OptIn(ctx, h.Kube, next.Namespace, h.NamespaceSelector)
	if err != nil || !selected {
		return nil, err
	}
	role, err := h.Registry.Role(ctx, &next.Head, selected)
	if err != nil || role != decide.RoleManage {
		return nil, err
	}
	state.Cluster, err = h.Kube.Cluster(ctx, next.Namespace)
	if err != nil {
		return nil, err
	}
	patch, err := h.adoptAndDeliver(ctx, state, old, shootExtension)
	if err != nil {
		return nil, err
	}
	patch.Claim(next, h.Registry.Lease, state.ShootUID())
	return patch, nil
}

func (h *WorkerHandler) adoptAndDeliver(
	ctx context.Context, state *decide.State, old *worker.Worker, shootExtension *extension.Extension,
) (worker.Patch, error) {
	builder := delivery.Builder{
		Kube:     h.Kube,
		Secrets:  ownsecrets.New(h.Kube, h.Cache, &state.Worker.Head),
		Sources:  h.SourceDigests.NewReader(ctx, h.Kube, state),
		Settings: shootExtension.Settings(h.SeedSettings),
		State:    state,
	}
	if _, err := builder.Adopt(ctx, h.Store, h.Log, decide.Timer{}); err != nil {
		return nil, err
	}
	if _, err := builder.ImportHotfixes(ctx, h.Store, shootExtension); err != nil {
		return nil, err
	}
	deliveries, err := builder.Deliveries(ctx)
	if err != nil {
		return nil, err
	}
	due := decide.Due(deliveries)
	if !decide.NeedsRewrite(state, due) {
		return nil, nil
	}
	return builder.FetchAndPatch(ctx, h.Store, due, old)
}

// isExempt reports whether a request is a dry run, one of bootstore's own patches, or no write of a whole Worker.
func isExempt(request admission.Request) bool {
	var options metav1.UpdateOptions
	_ = json.Unmarshal(request.Options.Raw, &options) // A request may have no options.
	isOwn := options.FieldManager == secretpack.ManagedBy
	isDryRun := request.DryRun != nil && *request.DryRun
	return isOwn || isDryRun || request.SubResource != "" || len(request.Object.Raw) == 0
}

// parseWorkers returns the Worker before and after a write. Old is nil unless the write is an update.
func parseWorkers(request admission.Request) (old, next *worker.Worker, err error) {
	next, err = worker.Parse(request.Object.Raw)
	if err != nil {
		return nil, nil, err
	}
	if request.Operation != admissionv1.Update {
		return nil, next, nil
	}
	old, err = worker.Parse(request.OldObject.Raw)
	return old, next, err
}
