//go:build integration

package shoots_test

import (
	"net/http"
	"testing"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/bootstore/bootstore/clients/gardener/test/gardenlet"
	"github.com/bootstore/bootstore/clients/gardener/test/seed"
)

// A provider skips a Failed Shoot, so only the reconciler can get a change to its machines.
func testFailedShoot(t *testing.T, site *site) {
	s := site.createShoot(t, "failed", stubs)
	s.Fail()
	worker := s.Worker()
	s.revoke(rolling)
	s.awaitBoots(nil)
	s.write(inPlace, hotfix)
	s.awaitBoots(map[string]string{inPlace: hotfix})
	s.rollBack(inPlace, 1, false).JSON(t)
	s.awaitBoots(nil)
	assert.Equal(t, worker, s.Worker())

	s.Reconcile()
	s.awaitDelivered(nil)
}

func testOptOutOfFailedShoot(t *testing.T, site *site) {
	s := site.createLabelledShoot(t, "failed-out", copies)
	s.Fail()
	s.write(rolling, hotfix)
	s.awaitBoots(map[string]string{rolling: hotfix})
	s.Label(false)
	s.AwaitEvent("RestoreWaiting: .*Failed")
	s.Reconcile()
	s.awaitRestored()
}

// A provider waits up to five minutes for machines that a bad hotfix has broken.
func testBusyProvider(t *testing.T, site *site) {
	s := site.createShoot(t, "busy", copies)
	s.BreakMachines(true)
	s.write(rolling, hotfix)
	requireBusy := func(t require.TestingT) {
		require.Regexp(t, `lastOperation:map\[[^]]*state:Processing`, s.Worker().Object["status"])
	}
	gardenlet.Eventually(t, func(t *assert.CollectT) { requireBusy(t) })
	s.awaitBoots(map[string]string{rolling: hotfix})

	s.rollBack(rolling, 1, false).JSON(t)
	s.awaitBoots(nil)
	requireBusy(t)
	s.BreakMachines(false)
	s.awaitDelivered(nil)
}

// The site must deliver stubs by default.
func testShootOnHold(t *testing.T, site *site) {
	s := site.createLabelledShoot(t, "ignored", stubs)
	machines := s.Machines(t)
	revoked := s.Classes(t)
	s.EmergencyStop(true)
	s.awaitStore(s.poolPath(rolling), `"waitReason":"","holdReason":"the seed has an emergency stop"`)
	writes := s.writes("secrets", "workers")
	s.Ignore(true)
	s.EmergencyStop(false)

	// A run of the provider would now scale every pool to zero.
	s.Object.Spec.Hibernation = &gardencorev1beta1.Hibernation{Enabled: new(true)}
	s.SyncOnly()
	s.revoke(rolling)
	const consequence = "the Shoot is ignored, ?so nothing is written: new machines cannot boot"
	s.awaitStore(s.poolPath(rolling), consequence)
	s.AwaitEvent("DeliveryOnHold: .*" + consequence)
	s.Label(false)
	s.AwaitEvent("RestoreWaiting: .*the Shoot is ignored")
	requireSame(t, revoked, s.Classes(t), "the machine classes")
	assert.Equal(t, writes, s.writes("secrets", "workers"))

	s.Ignore(false)
	s.awaitBoots(nil)
	s.AwaitEvent("RestoreWaiting: .*hibernation")
	s.AwaitProvider()
	assert.Equal(t, machines, s.Machines(t))

	s.Object.Spec.Hibernation = nil
	s.SyncOnly()
	s.awaitRestored()
	assert.Equal(t, machines, s.Machines(t))
}

func testRemovedPool(t *testing.T, site *site) {
	s := site.createShoot(t, "removal", stubs)
	notAdopted := s.store.Put(s.Namespace, "not-adopted", []byte("x"))
	oldSecrets := s.SecretNames(ownSecrets)
	// The names of this pool's machine classes start like those of the rolling pool.
	s.Object.Spec.Provider.Workers[1] = gardenlet.NewPool(rolling+"-z1", "a")
	s.Reconcile()
	s.awaitStore(s.poolPath(inPlace), "has no pool")
	assert.Equal(t, "x", s.store.Fetch(notAdopted.GetBootUrl()).Body)

	s.write(rolling, hotfix)
	s.write(rolling+"-z1", hotfix+"echo again\n")
	s.awaitDelivered(map[string]string{rolling: hotfix, rolling + "-z1": hotfix + "echo again\n"})
	gardenlet.Eventually(t, func(t *assert.CollectT) { assert.NotContains(t, s.SecretNames(ownSecrets), oldSecrets[0]) })
}

func testMissingSecret(t *testing.T, site *site) {
	s := site.createShoot(t, "missing", stubs)
	deleteSecret := func() {
		name := seed.PoolsOf(s.Worker())[0].Ref.Name
		require.NoError(t, s.Secrets.Delete(t.Context(), name, metav1.DeleteOptions{}))
	}
	deleteSecret()
	s.awaitDelivered(nil)

	// The provider cannot delete the Worker without the Secret.
	s.AfterStep = func(step gardenlet.Step) {
		if step == gardenlet.ClusterSynced {
			deleteSecret()
		}
	}
	s.Delete()
	s.requireNoCluster()
}

func testAutoscalerOptions(t *testing.T, site *site) {
	s := site.newShoot(t, "options", copies)
	s.OptIn(gardenlet.Config(copies))
	s.Object.Spec.Provider.Workers[0].ClusterAutoscaler = &gardencorev1beta1.ClusterAutoscalerOptions{
		ScaleDownUtilizationThreshold: new(0.0),
		MaxNodeProvisionTime:          &metav1.Duration{Duration: 90 * time.Second},
	}
	s.Reconcile()
	s.awaitDelivered(nil)
	for _, deployment := range s.Deployments(t) {
		pool := deployment.Labels["worker.gardener.cloud/pool"]
		assert.Equal(t, deployment.Annotations, s.stored(t)[pool].GetMachineDeploymentAnnotations(), "as Gardener's")
	}
	assert.Len(t, s.stored(t)[rolling].GetMachineDeploymentAnnotations(), 2)
	reply := s.store.REST(http.MethodPatch, s.poolPath(rolling), `{"autoscaler":{"maxNodeProvisionTime":"1s"}}`)
	assert.Equal(t, http.StatusConflict, reply.Code)
	assert.Contains(t, reply.Body, "follow clusterAutoscaler")

	s.Object.Spec.Provider.Workers[0].ClusterAutoscaler = &gardencorev1beta1.ClusterAutoscalerOptions{
		ScaleDownGpuUtilizationThreshold: new(7.0),
	}
	s.Reconcile()
	s.AwaitEvent("BadAutoscalerOption: .*scaleDownGpuUtilizationThreshold")
	s.awaitStore(s.poolPath(rolling), `"machineDeploymentAnnotations":{}`)
}
