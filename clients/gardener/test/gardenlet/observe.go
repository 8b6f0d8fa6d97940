package gardenlet

import (
	"context"
	"errors"
	"fmt"
	"strings"

	v1beta1helper "github.com/gardener/gardener/pkg/api/core/v1beta1/helper"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"github.com/gardener/gardener/pkg/utils/kubernetes/health"
	gardenerretry "github.com/gardener/gardener/pkg/utils/retry"
	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/bootstore/bootstore/test/rig"
)

// The methods that take a t can be called within Eventually.

// Deployments returns the Shoot's MachineDeployments.
func (s *Shoot) Deployments(t require.TestingT) []machinev1alpha1.MachineDeployment {
	var list machinev1alpha1.MachineDeploymentList
	require.NoError(t, s.Seed.Client.List(s.t.Context(), &list, client.InNamespace(s.Namespace)))
	return list.Items
}

// Machines returns the replicas of each MachineDeployment, by the name of its class without the namespace. That
// name is "POOL-ZONE-HASH", so the results of two Shoots can be compared.
func (s *Shoot) Machines(t require.TestingT) map[string]int32 {
	machines := map[string]int32{}
	for _, deployment := range s.Deployments(t) {
		class := strings.TrimPrefix(deployment.Spec.Template.Spec.Class.Name, s.Namespace+"-")
		machines[class] = deployment.Spec.Replicas
	}
	return machines
}

// Classes returns the userData that new machines get, by pool. All zones of a pool must agree.
func (s *Shoot) Classes(t require.TestingT) map[string]string {
	userData := map[string]string{}
	for _, deployment := range s.Deployments(t) {
		secret, err := s.Secrets.Get(s.t.Context(), deployment.Spec.Template.Spec.Class.Name, metav1.GetOptions{})
		require.NoError(t, err)
		pool := deployment.Labels[v1beta1constants.LabelWorkerPool]
		data := string(secret.Data["userData"])
		other, seen := userData[pool]
		require.False(t, seen && other != data, "the zones of pool %s have different userData", pool)
		userData[pool] = data
	}
	return userData
}

// InWorker returns the userData that the provider would read, by pool.
func (s *Shoot) InWorker(t require.TestingT) map[string]string {
	userData, err := s.Read(s.t.Context(), s.Worker())
	require.NoError(t, err)
	return userData
}

// Sources returns the userData that Gardener wrote, by pool.
func (s *Shoot) Sources(t require.TestingT) map[string]string {
	sources := map[string]string{}
	for _, pool := range s.typedWorker(t).Spec.Pools {
		secret, err := s.Secrets.Get(s.t.Context(), "osc-result-"+*pool.NodeAgentSecretName+"-init", metav1.GetOptions{})
		require.NoError(t, err)
		sources[pool.Name] = string(secret.Data[extensionsv1alpha1.OperatingSystemConfigSecretDataKey])
	}
	return sources
}

func (s *Shoot) typedWorker(t require.TestingT) *extensionsv1alpha1.Worker {
	worker := &extensionsv1alpha1.Worker{}
	require.NoError(t, s.Seed.Client.Get(s.t.Context(), client.ObjectKey{Namespace: s.Namespace, Name: s.WorkerName}, worker))
	return worker
}

// Extension returns the Extension by which the Shoot has opted in.
func (s *Shoot) Extension(t require.TestingT) *extensionsv1alpha1.Extension {
	extension := &extensionsv1alpha1.Extension{}
	key := client.ObjectKey{Namespace: s.Namespace, Name: ExtensionType}
	require.NoError(t, s.Seed.Client.Get(s.t.Context(), key, extension))
	return extension
}

// AwaitProvider waits until the provider has done all that it was asked for, with success.
func (s *Shoot) AwaitProvider() {
	s.t.Helper()
	require.NoError(s.t, s.awaitProvider(s.t.Context()))
}

func (s *Shoot) awaitProvider(ctx context.Context) error {
	return gardenerretry.UntilTimeout(ctx, pollInterval, rig.Patience, func(context.Context) (bool, error) {
		if err := health.CheckExtensionObject(s.typedWorker(s.t)); err != nil {
			return gardenerretry.MinorError(err)
		}
		if s.Seed.providerRuns.isRunningIn(s.Namespace) {
			return gardenerretry.MinorError(errors.New("the provider is running"))
		}
		return gardenerretry.Ok()
	})
}

// Autoscale sets the replicas of every MachineDeployment, as the cluster-autoscaler does.
func (s *Shoot) Autoscale(replicas int) {
	s.t.Helper()
	s.patchDeployments(fmt.Sprintf(`{"spec":{"replicas":%d}}`, replicas))
}

// BreakMachines makes all machines unavailable, or available again. A provider's run waits for them.
func (s *Shoot) BreakMachines(broken bool) {
	s.t.Helper()
	s.patchDeployments(fmt.Sprintf(`{"metadata":{"annotations":{%q:"%t"}}}`, unreadyAnnotation, broken))
	Eventually(s.t, func(t *assert.CollectT) {
		for _, deployment := range s.Deployments(t) {
			assert.Equal(t, broken, deployment.Status.UnavailableReplicas > 0)
		}
	})
}

func (s *Shoot) patchDeployments(patch string) {
	for _, deployment := range s.Deployments(s.t) {
		require.NoError(s.t, s.Seed.Client.Patch(s.t.Context(), &deployment, client.RawPatch(types.MergePatchType, []byte(patch))))
	}
}

// HasExtension reports whether the namespace has an Extension of bootstore's.
func (s *Shoot) HasExtension() bool {
	key := client.ObjectKey{Namespace: s.Namespace, Name: ExtensionType}
	err := s.Seed.Client.Get(s.t.Context(), key, &extensionsv1alpha1.Extension{})
	require.NoError(s.t, client.IgnoreNotFound(err))
	return err == nil
}

// IsSettled reports, between two flows, whether neither a hibernation nor a CA rotation is still to be applied.
func (s *Shoot) IsSettled() bool {
	isRotating := v1beta1helper.GetShootCARotationPhase(s.Object.Status.Credentials) == gardencorev1beta1.RotationPrepared
	return !isRotating && v1beta1helper.HibernationIsEnabled(s.Object) == s.Object.Status.IsHibernated
}
