package controller

import (
	"context"
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/bootstore/bootstore/clients/gardener/internal/decide"
	"github.com/bootstore/bootstore/clients/gardener/internal/delivery"
	"github.com/bootstore/bootstore/clients/gardener/internal/extension"
	"github.com/bootstore/bootstore/clients/gardener/internal/ownsecrets"
	"github.com/bootstore/bootstore/clients/gardener/internal/worker"
)

const (
	// conflictDelay is the pause before a Worker that changed during its reconcile is read again.
	conflictDelay = 10 * time.Millisecond
	// afterPatchDelay is when a patched Worker is reconciled again, to report and clean up.
	afterPatchDelay = time.Second
	// claimDelay is how often a selected Worker that another reconciler has claimed is looked at again.
	claimDelay = time.Minute
)

// reconcileScope is one reconcile of one Worker.
type reconcileScope struct {
	*controller
	key        types.NamespacedName
	remembered *workerState
	// requeueAfter is when to reconcile again even if no event arrives, or 0.
	requeueAfter time.Duration

	// extension is the Shoot's, or nil, and settings are the seed's with the Shoot's own choice.
	extension *extension.Extension
	settings  decide.Settings

	// These are set by observe.
	state   *decide.State
	secrets *ownsecrets.Client
	builder delivery.Builder
	// These are set by observeDeliveries. The import stays nil unless the sources were adopted.
	classes      []worker.MachineClass
	hotfixImport *decide.HotfixImport
	// health stays empty if the reconcile ends before it is known.
	health decide.Health
}

// Reconcile implements reconcile.Reconciler.
func (c *controller) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	key := request.NamespacedName
	scope := &reconcileScope{controller: c, key: key, remembered: c.workers.get(key)}
	err := scope.reconcile(ctx)
	var result reconcile.Result
	switch {
	case errors.Is(err, worker.ErrChanged):
		result.RequeueAfter = conflictDelay
		err = nil
	case err == nil:
		result.RequeueAfter = scope.requeueAfter
	}
	// No metric shows a requeue that is still waiting, so the test rig reads this line.
	c.Log.Debug("reconciled a Worker", "worker", key.String(), "requeued", err != nil || result.RequeueAfter > 0)
	return result, err
}

func (s *reconcileScope) reconcile(ctx context.Context) error {
	selected, err := s.observeSelection(ctx)
	if err != nil {
		return err
	}
	if !selected && !s.wasManaged(ctx, s.key) {
		s.workers.forget(s.key)
		return nil
	}
	w, err := s.Kube.Worker(ctx, s.key)
	if err != nil {
		return err
	}
	if w == nil {
		return s.cleanUpAfterWorker(ctx, selected)
	}
	role, err := s.roleFor(ctx, &w.Head, selected)
	if err != nil {
		return err
	}
	if role == decide.RoleNone && selected {
		s.leaveToClaimant(ctx, w)
	}
	return s.act(ctx, w, role)
}

// observeSelection reports whether the Shoot has opted in, by its Extension or by the labels of its namespace.
func (s *reconcileScope) observeSelection(ctx context.Context) (bool, error) {
	found, err := s.Extensions.Find(ctx, s.key.Namespace)
	if err != nil {
		return false, err
	}
	s.extension = found
	s.settings = found.Settings(s.SeedSettings)
	if found != nil {
		return true, nil
	}
	return s.matchesSelector(ctx, s.key.Namespace)
}

func (s *reconcileScope) roleFor(ctx context.Context, w *worker.Head, selected bool) (decide.Role, error) {
	role, err := s.Registry.Role(ctx, w, selected)
	if err != nil || role != decide.RoleOptOut {
		return role, err
	}
	cluster, err := s.Kube.Cluster(ctx, w.Namespace)
	if err != nil {
		return decide.RoleNone, err
	}
	if decide.LeavesWithShoot(w, cluster) {
		return decide.RoleManage, nil
	}
	return role, nil
}

func (s *reconcileScope) leaveToClaimant(ctx context.Context, w *worker.Worker) {
	claimant, _ := w.Claimant()
	s.recordEvent(ctx, w, eventClaimedByOther, fmt.Sprintf(
		"Two reconcilers select this Worker. It stays with the one of Lease %s; if that one is gone, delete the Lease",
		claimant))
	s.requeueWithin(claimDelay)
}

func (s *reconcileScope) act(ctx context.Context, w *worker.Worker, role decide.Role) error {
	action := decide.ActionFor(&w.Head, role)
	if action != decide.ActionSync {
		s.remembered.setPoolCounts(nil)
	}
	switch action {
	case decide.ActionNone:
		return nil
	case decide.ActionReportMigration:
		return s.release(ctx, &w.Head)
	case decide.ActionFinalize:
		return s.finalize(ctx, w, role)
	default:
	}

	cluster, err := s.Kube.Cluster(ctx, s.key.Namespace)
	if err != nil {
		return err
	}
	if err := s.observe(w, cluster); err != nil {
		s.recordEvent(ctx, w, eventNotWritten, err.Error())
		return nil
	}
	switch action {
	case decide.ActionOptOut:
		return s.optOut(ctx)
	case decide.ActionRecreateSecrets:
		return s.recreateSecrets(ctx)
	default:
		return s.syncWithExtension(ctx)
	}
}

// isOnHold reports whether nothing but events may be written to the namespace.
func (s *reconcileScope) isOnHold() bool { return decide.HoldReason(s.state.Cluster) != "" }

// observe fills in the scope for a Worker. It fails if the Worker's source record is damaged.
func (s *reconcileScope) observe(w *worker.Worker, cluster *worker.Cluster) error {
	state, err := decide.NewState(w)
	if err != nil {
		return err
	}
	state.Cluster = cluster
	s.state = state
	s.secrets = ownsecrets.New(s.Kube, s.cache, &w.Head)
	s.builder = delivery.Builder{
		Kube:     s.Kube,
		Secrets:  s.secrets,
		Sources:  s.sourceDigests.NewReader(s.Kube, state),
		Settings: s.settings,
		State:    state,
	}
	return nil
}

// requeueWithin asks for another reconcile after this delay at the latest. A delay of 0 asks for none.
func (s *reconcileScope) requeueWithin(delay time.Duration) {
	s.requeueAfter = decide.Sooner(s.requeueAfter, delay)
}
