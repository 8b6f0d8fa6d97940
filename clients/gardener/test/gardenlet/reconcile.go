package gardenlet

import (
	"context"
	"fmt"
	"strings"
	"time"

	v1beta1helper "github.com/gardener/gardener/pkg/api/core/v1beta1/helper"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	"github.com/gardener/gardener/pkg/controllerutils"
	"github.com/gardener/gardener/pkg/extensions"
	secretsutils "github.com/gardener/gardener/pkg/utils/secrets"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Step names a point that a flow has reached.
type Step string

// The steps of a reconcile, and of the restore that ends a migration.
const (
	ClusterSynced     Step = "the Cluster is synced"
	ExtensionsReady   Step = "the Extensions are ready"
	UserDataWritten   Step = "the OperatingSystemConfigs are ready"
	WorkerDeployed    Step = "the Worker is deployed"
	WorkerReady       Step = "the Worker is ready"
	StaleObjectsGone  Step = "stale objects are deleted"
	OperationFinished Step = "the operation has succeeded"
)

type task func(context.Context) error

// stage is the tasks that lead to a step.
type stage struct {
	step  Step
	tasks []task
}

func (s *Shoot) run(stages ...stage) error {
	for _, stage := range stages {
		for _, task := range stage.tasks {
			if err := task(s.t.Context()); err != nil {
				return fmt.Errorf("before %s: %w", stage.step, err)
			}
		}
		if s.AfterStep != nil {
			s.AfterStep(stage.step)
		}
	}
	return nil
}

// Reconcile creates the Shoot, or applies its spec.
func (s *Shoot) Reconcile() {
	s.t.Helper()
	require.NoError(s.t, s.TryReconcile())
}

// TryReconcile is Reconcile for a flow that may fail.
func (s *Shoot) TryReconcile() error {
	operation := gardencorev1beta1.LastOperationTypeReconcile
	if s.Object.Status.LastOperation == nil {
		operation = gardencorev1beta1.LastOperationTypeCreate
	}
	s.begin(operation)
	return s.reconcile(nil)
}

// reconcile runs the flow of a reconcile. With a state it restores the Shoot from that.
func (s *Shoot) reconcile(state *gardencorev1beta1.ShootState) error {
	extension := s.extensionComponent()
	system := s.operatingSystemComponent()
	worker := s.workerComponent()
	worker.SetWorkerPoolNameToOperatingSystemConfigsMap(system.WorkerPoolNameToOperatingSystemConfigsMap())
	deploy := func(anew task, restore func(context.Context, *gardencorev1beta1.ShootState) error) task {
		if state == nil {
			return anew
		}
		return func(ctx context.Context) error { return restore(ctx, state) }
	}
	deployExtensions := deploy(extension.DeployAfterKubeAPIServer, extension.RestoreAfterKubeAPIServer)
	cleanUp := []task{system.DeleteStaleResources, system.WaitCleanupStaleResources}
	if s.Seed.hasExtensions {
		cleanUp = append(cleanUp, extension.DeleteStaleResources, extension.WaitCleanupStaleResources)
	}
	return s.run(
		stage{step: ClusterSynced, tasks: []task{s.syncCluster, s.labelNamespace, s.writeSecrets}},
		stage{step: ExtensionsReady, tasks: []task{deployExtensions, extension.WaitAfterKubeAPIServer}},
		stage{step: UserDataWritten, tasks: []task{deploy(system.Deploy, system.Restore), system.Wait}},
		stage{step: WorkerDeployed, tasks: []task{deploy(worker.Deploy, worker.Restore)}},
		stage{step: WorkerReady, tasks: []task{worker.Wait, s.awaitProvider}},
		stage{step: StaleObjectsGone, tasks: cleanUp},
		stage{step: OperationFinished, tasks: []task{s.succeed, s.syncCluster}},
	)
}

// begin sets the Shoot's status as gardenlet does at the start of an operation.
func (s *Shoot) begin(operation gardencorev1beta1.LastOperationType) {
	s.Object.Generation++
	s.Object.Status.ObservedGeneration = s.Object.Generation
	s.Object.Status.SeedName = new(s.Seed.Name)
	s.Object.Status.LastOperation = &gardencorev1beta1.LastOperation{
		Type:           operation,
		State:          gardencorev1beta1.LastOperationStateProcessing,
		LastUpdateTime: metav1.Now(),
	}
}

func (s *Shoot) succeed(context.Context) error {
	s.Object.Status.LastOperation.State = gardencorev1beta1.LastOperationStateSucceeded
	s.Object.Status.IsHibernated = v1beta1helper.HibernationIsEnabled(s.Object)
	v1beta1helper.MutateShootCARotation(s.Object, func(rotation *gardencorev1beta1.CARotation) {
		switch rotation.Phase {
		case gardencorev1beta1.RotationPreparing:
			rotation.Phase = gardencorev1beta1.RotationPrepared
		case gardencorev1beta1.RotationCompleting:
			rotation.Phase = gardencorev1beta1.RotationCompleted
		default:
		}
	})
	return nil
}

func (s *Shoot) syncCluster(ctx context.Context) error {
	seed := &gardencorev1beta1.Seed{ObjectMeta: metav1.ObjectMeta{Name: s.Seed.Name, Annotations: s.seedAnnotations}}
	return extensions.SyncClusterResourceToSeed(ctx, s.Seed.Client, s.Namespace, s.Object, cloudProfile, seed)
}

// labelNamespace names the Shoot's extension on its namespace, which is how a webhook selects it.
func (s *Shoot) labelNamespace(ctx context.Context) error {
	const label = v1beta1constants.LabelExtensionPrefix + ExtensionType
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: s.Namespace}}
	_, err := controllerutils.GetAndCreateOrMergePatch(ctx, s.Seed.Client, namespace, func() error {
		delete(namespace.Labels, label)
		if len(s.Object.Spec.Extensions) > 0 {
			metav1.SetMetaDataLabel(&namespace.ObjectMeta, label, "true")
		}
		return nil
	})
	return err
}

// writeSecrets writes the Secrets that the components and the provider read.
func (s *Shoot) writeSecrets(ctx context.Context) error {
	bundle := map[string][]byte{secretsutils.DataKeyCertificateBundle: []byte(strings.Join(s.authorities, ""))}
	for name, data := range map[string]map[string][]byte{
		v1beta1constants.SecretNameCloudProvider: nil,
		v1beta1constants.SecretNameCACluster:     bundle,
		v1beta1constants.SecretNameCAKubelet:     bundle,
	} {
		secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: s.Namespace, Name: name}}
		_, err := controllerutils.CreateOrGetAndMergePatch(ctx, s.Seed.Client, secret, func() error {
			secret.Data = data
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// UpgradeGardenlet reconciles with a new release of gardenlet. That changes userData in place, and rolls nothing.
func (s *Shoot) UpgradeGardenlet() {
	s.t.Helper()
	s.gardenletRelease++
	s.Reconcile()
}

// UpgradeKubernetes reconciles with the next minor version, which changes the hash of every pool.
func (s *Shoot) UpgradeKubernetes() {
	s.t.Helper()
	s.Object.Spec.Kubernetes.Version = "1.34.0"
	s.Reconcile()
}

// StartCARotation adds a second CA, which changes the hash of every pool. The rotation then waits for the user.
func (s *Shoot) StartCARotation() {
	s.t.Helper()
	s.authorities = append(s.authorities, newAuthority(s.t))
	// The time enters the pools' hashes, so it must be the same for Shoots with the same history.
	started := metav1.NewTime(time.Unix(s.Object.Generation, 0))
	v1beta1helper.MutateShootCARotation(s.Object, func(rotation *gardencorev1beta1.CARotation) {
		rotation.Phase = gardencorev1beta1.RotationPreparing
		rotation.LastInitiationTime = &started
	})
	s.Reconcile()
}

// CompleteCARotation drops the old CA.
func (s *Shoot) CompleteCARotation() {
	s.t.Helper()
	s.authorities = s.authorities[1:]
	v1beta1helper.MutateShootCARotation(s.Object, func(rotation *gardencorev1beta1.CARotation) {
		rotation.Phase = gardencorev1beta1.RotationCompleting
	})
	s.Reconcile()
}

// Hibernate scales every pool to zero.
func (s *Shoot) Hibernate() {
	s.t.Helper()
	s.Object.Spec.Hibernation = &gardencorev1beta1.Hibernation{Enabled: new(true)}
	s.Reconcile()
}

// WakeUp ends a hibernation.
func (s *Shoot) WakeUp() {
	s.t.Helper()
	s.Object.Spec.Hibernation = nil
	s.Reconcile()
}

// SyncOnly copies the Shoot into the Cluster and applies nothing, as gardenlet does for a Shoot that it skips.
func (s *Shoot) SyncOnly() {
	s.t.Helper()
	require.NoError(s.t, s.run(stage{step: ClusterSynced, tasks: []task{s.syncCluster}}))
}

// Ignore sets or removes the annotation that keeps gardenlet from reconciling the Shoot.
func (s *Shoot) Ignore(ignored bool) {
	s.t.Helper()
	metav1.SetMetaDataAnnotation(&s.Object.ObjectMeta, v1beta1constants.ShootIgnore, fmt.Sprint(ignored))
	s.SyncOnly()
}

// EmergencyStop sets or removes the Seed's emergency stop, in this Shoot's Cluster.
func (s *Shoot) EmergencyStop(stopped bool) {
	s.t.Helper()
	s.seedAnnotations = map[string]string{v1beta1constants.AnnotationEmergencyStopShootReconciliations: fmt.Sprint(stopped)}
	s.SyncOnly()
}

// Fail makes gardenlet give up on the Shoot. Providers skip it until the next Reconcile.
func (s *Shoot) Fail() {
	s.t.Helper()
	s.Object.Status.LastOperation.State = gardencorev1beta1.LastOperationStateFailed
	s.SyncOnly()
}
