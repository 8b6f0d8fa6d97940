package controller

import (
	"cmp"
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
	"github.com/bootstore/bootstore/clients/gardener/internal/store"
	"github.com/bootstore/bootstore/clients/gardener/internal/worker"
)

const (
	// conflictDelay is the pause before a Worker that changed during its reconcile is read again.
	conflictDelay = 10 * time.Millisecond
	// afterPatchDelay is when a patched Worker is reconciled again, to report and clean up.
	afterPatchDelay = time.Second
	// claimDelay is how often a selected Worker that another reconciler has claimed is looked at again.
	claimDelay = time.Minute
	// refusalDelay is how often a Worker that bootstore refused is tried again.
	refusalDelay = 5 * time.Minute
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
	// These are set by observeDeliveries. Arrival stays nil unless the sources were adopted.
	classes []worker.MachineClass
	arrival *decide.Arrival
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
	if err != nil || role != decide.RoleRelease {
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
	s.recordEvent(ctx, w, eventOtherReconciler, fmt.Sprintf(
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
	case decide.ActionDepart:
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

func (s *reconcileScope) syncWithExtension(ctx context.Context) error {
	s.remembered.hasDeparted = false
	err := s.sync(ctx)
	if errors.Is(err, worker.ErrChanged) {
		return err
	}
	if store.IsFailure(err) {
		s.state.SetClasses(s.classes)
		s.health = decide.StoreUnavailable(decide.ModeOf(s.state))
	}
	return cmp.Or(s.updateExtension(ctx), err)
}

// sync brings a Worker, its machine classes and its pools in bootstore in step. A step that writes to the Worker or
// to a machine class ends the reconcile, and the next one goes on from what is there then.
func (s *reconcileScope) sync(ctx context.Context) error {
	deliveries, err := s.observeDeliveries(ctx)
	if err != nil {
		return s.handleRefusal(ctx, err)
	}
	// A step that fails does not hold up the next, which may still get a change to the machines.
	claimErr := s.claim(ctx)
	if errors.Is(claimErr, worker.ErrChanged) {
		return claimErr
	}
	push := s.choosePush(decide.Due(deliveries))
	turn := s.takeTurn(deliveries, push)
	push = push.During(turn)
	classErr := s.writeClasses(ctx, deliveries, turn)
	if errors.Is(classErr, worker.ErrChanged) {
		return classErr
	}
	if len(push.Deliveries) > 0 {
		return s.push(ctx, push.Deliveries)
	}
	if err := errors.Join(claimErr, classErr); err != nil {
		return err
	}
	if s.isOnHold() {
		return s.report(ctx, deliveries, push.WaitReason)
	}
	return errors.Join(
		s.createMissingSecrets(ctx, decide.ExactlyRecreatable(s.state, deliveries)),
		s.report(ctx, deliveries, push.WaitReason),
		s.cleanUpSecrets(ctx),
		s.cleanUpPools(ctx),
	)
}

// observeDeliveries adopts the Worker's sources, and returns what each pool should hold, with its machine classes.
func (s *reconcileScope) observeDeliveries(ctx context.Context) ([]decide.Delivery, error) {
	// The classes are read first, so that none holds anything newer than what bootstore then says.
	classes, err := s.Kube.MachineClasses(ctx, s.key.Namespace)
	if err != nil {
		return nil, err
	}
	s.classes = classes
	if err := s.adopt(ctx); err != nil {
		return nil, err
	}
	s.state.SetClasses(classes)
	deliveries, err := s.builder.Deliveries(ctx)
	if err != nil {
		return nil, err
	}
	return deliveries, s.Store.ReadHistories(ctx, s.key.Namespace, deliveries)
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

func (s *reconcileScope) adopt(ctx context.Context) error {
	timer, err := s.builder.Adopt(ctx, s.Store, s.Log, s.remembered.admission)
	s.remembered.admission = timer
	if err != nil {
		return err
	}
	s.requeueWithin(timer.Remaining)
	arrival, err := s.builder.WriteArrivedHotfixes(ctx, s.Store, s.extension)
	if err != nil {
		return err
	}
	s.arrival = &arrival
	return nil
}

// handleRefusal turns a refusal by bootstore into an event and a slow retry. It returns any other error.
func (s *reconcileScope) handleRefusal(ctx context.Context, err error) error {
	reason, refused := store.Refusal(err)
	if !refused {
		return err
	}
	s.recordEvent(ctx, s.state.Worker, eventRefused, "Leaving the Worker as it is: "+reason)
	s.health = decide.Refused(reason)
	s.requeueWithin(refusalDelay)
	return nil
}

// requeueWithin asks for another reconcile after this delay at the latest. A delay of 0 asks for none.
func (s *reconcileScope) requeueWithin(delay time.Duration) {
	s.requeueAfter = decide.Sooner(s.requeueAfter, delay)
}
