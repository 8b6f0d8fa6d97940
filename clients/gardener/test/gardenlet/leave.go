package gardenlet

import (
	"context"
	"fmt"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"github.com/gardener/gardener/pkg/client/kubernetes"
	"github.com/gardener/gardener/pkg/utils/gardener/shootstate"
	gardenerclient "github.com/gardener/gardener/pkg/utils/kubernetes/client"
	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
)

// The further steps of the flows in which a Shoot leaves a seed.
const (
	WorkerMigrated     Step = "the Worker is migrated"
	ExtensionsMigrated Step = "the Extensions are migrated"
	StateSaved         Step = "the ShootState is saved"
	WorkerDeleted      Step = "the Worker has a deletion timestamp"
	WorkerGone         Step = "the Worker is gone"
	ExtensionsGone     Step = "the Extensions are gone"
	NamespaceGone      Step = "the namespace is gone"
)

// Migrate moves the Shoot's control plane to another seed.
func (s *Shoot) Migrate(destination *Seed) {
	s.t.Helper()
	s.Object.Spec.SeedName = new(destination.Name)
	s.begin(gardencorev1beta1.LastOperationTypeMigrate)
	extension := s.extensionComponent()
	system := s.operatingSystemComponent()
	worker := s.workerComponent()
	saveState := func(ctx context.Context) error { return s.saveState(ctx, false) }
	require.NoError(s.t, s.run(
		stage{step: ClusterSynced, tasks: []task{s.syncCluster}},
		stage{step: WorkerMigrated, tasks: []task{system.Migrate, worker.Migrate, system.WaitMigrate, worker.WaitMigrate}},
		// gardenlet does not wait for the Extensions to be migrated before it saves their state.
		stage{step: StateSaved, tasks: []task{saveState}},
		stage{step: ExtensionsMigrated, tasks: []task{
			extension.MigrateBeforeKubeAPIServer, extension.WaitMigrateBeforeKubeAPIServer,
		}},
		stage{step: WorkerGone, tasks: []task{system.Destroy, worker.Destroy, system.WaitCleanup, worker.WaitCleanup}},
		stage{step: ExtensionsGone, tasks: []task{extension.Destroy, extension.WaitCleanup}},
		stage{step: NamespaceGone, tasks: []task{s.deleteNamespace, s.deleteCluster}},
	))

	state := &gardencorev1beta1.ShootState{}
	require.NoError(s.t, s.garden.Get(s.t.Context(), client.ObjectKeyFromObject(s.Object), state))
	s.moveTo(destination)
	s.begin(gardencorev1beta1.LastOperationTypeRestore)
	require.NoError(s.t, s.reconcile(state))
}

// BackUpState saves the ShootState, as gardenlet does every few hours.
func (s *Shoot) BackUpState() {
	s.t.Helper()
	require.NoError(s.t, s.saveState(s.t.Context(), true))
}

// saveState writes the ShootState. A migration does not overwrite it, so what an earlier backup had stays.
func (s *Shoot) saveState(ctx context.Context, overwrite bool) error {
	if s.garden == nil {
		s.garden = fake.NewClientBuilder().WithScheme(kubernetes.GardenScheme).Build()
	}
	return shootstate.Deploy(ctx, clock.RealClock{}, s.garden, s.Seed.Client, s.Object, s.Namespace, overwrite)
}

// moveTo gives the Shoot a namespace in a seed. No label of an earlier namespace travels.
func (s *Shoot) moveTo(seed *Seed) {
	s.Seed = seed
	labels := map[string]string{v1beta1constants.GardenRole: v1beta1constants.GardenRoleShoot}
	s.ControlPlane = seed.NewControlPlane(s.t, s.Object.Status.TechnicalID, s.Object.Name, labels)
}

// Delete deletes the Shoot. The provider reads userData once more for that.
func (s *Shoot) Delete() {
	s.t.Helper()
	s.Object.DeletionTimestamp = new(metav1.Now())
	s.begin(gardencorev1beta1.LastOperationTypeDelete)
	system := s.operatingSystemComponent()
	worker := s.workerComponent()
	require.NoError(s.t, s.run(
		stage{step: ClusterSynced, tasks: []task{s.syncCluster}},
		stage{step: WorkerDeleted, tasks: []task{worker.Destroy}},
		stage{step: WorkerGone, tasks: []task{worker.WaitCleanup, system.Destroy, system.WaitCleanup}},
		stage{step: ExtensionsGone, tasks: []task{s.deleteExtensions}},
		stage{step: NamespaceGone, tasks: []task{s.deleteNamespace, s.deleteCluster}},
	))
}

// ForceDelete deletes the Shoot and leaves its machines behind. gardenlet deletes all extension objects at once,
// so they can go in any order. Here the Extension and the sources are gone before the Worker.
func (s *Shoot) ForceDelete() {
	s.t.Helper()
	s.Object.DeletionTimestamp = new(metav1.Now())
	metav1.SetMetaDataAnnotation(&s.Object.ObjectMeta, v1beta1constants.AnnotationConfirmationForceDeletion, "true")
	s.begin(gardencorev1beta1.LastOperationTypeDelete)
	system := s.operatingSystemComponent()
	worker := s.workerComponent()
	require.NoError(s.t, s.run(
		stage{step: ClusterSynced, tasks: []task{s.syncCluster}},
		stage{step: ExtensionsGone, tasks: []task{s.deleteExtensions, system.Destroy, system.WaitCleanup}},
		stage{step: WorkerGone, tasks: []task{worker.Destroy, worker.WaitCleanup}},
		stage{step: NamespaceGone, tasks: []task{s.deleteCluster, s.deleteNamespace}},
	))
}

func (s *Shoot) deleteExtensions(ctx context.Context) error {
	if !s.Seed.hasExtensions {
		return nil
	}
	extension := s.extensionComponent()
	if err := extension.Destroy(ctx); err != nil {
		return err
	}
	return extension.WaitCleanup(ctx)
}

func (s *Shoot) deleteCluster(ctx context.Context) error {
	return s.Seed.Client.Delete(ctx, &extensionsv1alpha1.Cluster{ObjectMeta: metav1.ObjectMeta{Name: s.Namespace}})
}

// deleteNamespace also does the work of Kubernetes' namespace controller, which does not run here.
func (s *Shoot) deleteNamespace(ctx context.Context) error {
	namespaces := s.Kube.CoreV1().Namespaces()
	if err := namespaces.Delete(ctx, s.Namespace, metav1.DeleteOptions{}); err != nil {
		return err
	}
	for _, list := range []client.ObjectList{
		&machinev1alpha1.MachineDeploymentList{},
		&machinev1alpha1.MachineSetList{},
		&machinev1alpha1.MachineClassList{},
		&corev1.SecretList{},
		&corev1.EventList{},
	} {
		if err := gardenerclient.ForceDeleteObjects(s.Seed.Client, s.Namespace, list)(ctx); err != nil {
			return fmt.Errorf("deleting the %T: %w", list, err)
		}
	}
	namespace, err := namespaces.Get(ctx, s.Namespace, metav1.GetOptions{})
	if err != nil {
		return err
	}
	namespace.Spec.Finalizers = nil
	_, err = namespaces.Finalize(ctx, namespace, metav1.UpdateOptions{})
	return err
}
