package extension

import (
	"context"
	"errors"
	"time"

	gardenerextension "github.com/gardener/gardener/extensions/pkg/controller/extension"
	"github.com/gardener/gardener/extensions/pkg/controller/heartbeat"
	extensionspredicate "github.com/gardener/gardener/extensions/pkg/predicate"
	"github.com/gardener/gardener/pkg/api/core/v1beta1/helper"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"github.com/go-logr/logr"
	"k8s.io/utils/clock"
	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/bootstore/bootstore/clients/gardener/internal/decide"
	"github.com/bootstore/bootstore/clients/gardener/internal/worker"
)

const (
	concurrentReconciles = 4
	heartbeatSeconds     = 30
	// lastSaveTimeout is how long a migration waits for a store that hangs.
	lastSaveTimeout = 10 * time.Second
)

// Store is what the Extension controller asks of bootstore.
type Store interface {
	// IsAvailable reports whether the store is up.
	IsAvailable(ctx context.Context) bool
	// Hotfixes lists the hotfixes of a cluster.
	Hotfixes(ctx context.Context, cluster string) (decide.SavedHotfixes, error)
	// FetchHotfixes returns their contents by pool name.
	FetchHotfixes(ctx context.Context, cluster string, hotfixes decide.Hotfixes) (map[string][]byte, error)
}

// AddControllers adds Gardener's controllers for Extensions and for the heartbeat, whose Lease is in this namespace.
// The manager's client must not read from its cache.
func AddControllers(mgr manager.Manager, store Store, namespace string) error {
	return errors.Join(
		gardenerextension.Add(mgr, gardenerextension.AddArgs{
			Actuator:          actuator{api: mgr.GetClient(), store: store},
			Name:              "extension",
			FinalizerSuffix:   Type,
			Type:              Type,
			Predicates:        extensionspredicate.DefaultControllerPredicates(false),
			ControllerOptions: controller.Options{MaxConcurrentReconciles: concurrentReconciles},
		}),
		heartbeat.Add(mgr, heartbeat.AddArgs{
			ExtensionName:        Type,
			Namespace:            namespace,
			RenewIntervalSeconds: heartbeatSeconds,
			Clock:                clock.RealClock{},
		}),
	)
}

// actuator carries out gardenlet's operations on an Extension. gardenlet waits for them, so none fails because of
// the store.
type actuator struct {
	api   ctrlclient.Client
	store Store
}

// Reconcile checks the configuration, and gives a new Extension its first condition. The Worker controller sees the
// Extension by itself, and keeps the condition current once there is a Worker.
func (a actuator) Reconcile(ctx context.Context, _ logr.Logger, object *extensionsv1alpha1.Extension) error {
	if _, err := parseConfig(object.Spec.ProviderConfig); err != nil {
		return helper.NewErrorWithCodes(err, gardencorev1beta1.ErrorConfigurationProblem)
	}
	if helper.GetCondition(object.Status.Conditions, healthCondition) != nil {
		return nil
	}
	health := decide.Healthy
	if !a.store.IsAvailable(ctx) {
		health = decide.StoreUnavailable(decide.ModeUnknown)
	}
	err := (&Extension{api: a.api, object: object}).ReportHealth(ctx, health)
	if errors.Is(err, worker.ErrChanged) {
		return nil // The Worker controller was quicker.
	}
	return err
}

// Restore leaves the hotfixes where they are, until the Worker's pools are adopted.
func (a actuator) Restore(ctx context.Context, log logr.Logger, object *extensionsv1alpha1.Extension) error {
	return a.Reconcile(ctx, log, object)
}

// Migrate saves a hotfix that the Worker controller has not seen, as after a restart. gardenlet does not wait for
// this before it saves the ShootState, so it is only a last chance.
func (a actuator) Migrate(ctx context.Context, log logr.Logger, object *extensionsv1alpha1.Extension) error {
	e := &Extension{api: a.api, object: object}
	if _, isFromOtherSeed := e.SavedHotfixes(); isFromOtherSeed {
		return nil // The Shoot moves on before its hotfixes have reached this store.
	}
	if err := a.saveHotfixes(ctx, e); err != nil {
		log.Error(err, "The Shoot migrates with the hotfixes that were last saved")
	}
	return nil
}

func (a actuator) saveHotfixes(ctx context.Context, e *Extension) error {
	ctx, cancel := context.WithTimeout(ctx, lastSaveTimeout)
	defer cancel()
	hotfixes, err := a.store.Hotfixes(ctx, e.object.Namespace)
	if err != nil {
		return err
	}
	return e.SaveHotfixes(ctx, hotfixes, a.store)
}

// Delete removes the Secret with the hotfixes. The Worker controller restores or releases the Worker.
func (a actuator) Delete(ctx context.Context, _ logr.Logger, object *extensionsv1alpha1.Extension) error {
	e := &Extension{api: a.api, object: object}
	return e.deleteSecrets(ctx, e.referencedSecrets())
}

// ForceDelete is the same as Delete, which already waits for nothing.
func (a actuator) ForceDelete(ctx context.Context, log logr.Logger, object *extensionsv1alpha1.Extension) error {
	return a.Delete(ctx, log, object)
}
