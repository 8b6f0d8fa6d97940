//go:build integration

package shoots_test

import (
	"net/http"
	"testing"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/bootstore/bootstore/clients/gardener/test/gardenlet"
	"github.com/bootstore/bootstore/clients/gardener/test/seed"
	"github.com/bootstore/bootstore/test/rig"
)

// The subtests stop programs, so they run one after the other.
func TestTwoSeedsWithSeparateStores(t *testing.T) {
	t.Parallel()
	first := startSite(t, "first", seed.Current, rig.StartServer(t, "--grace-period", "1s"))
	second := startSite(t, "second", seed.Current, rig.StartServer(t))

	testHeartbeat := watchHeartbeat(t, first)
	t.Run("a migration", func(t *testing.T) { testMigration(t, first, second) })
	t.Run("a migration while the old store is down", func(t *testing.T) { testMigrationWithoutStore(t, first, second) })
	t.Run("a migration there and back", func(t *testing.T) { testReturn(t, second, first) })
	t.Run("reconciles while the store is down", func(t *testing.T) { testReconcileWithoutStore(t, first) })
	t.Run("deletions while the reconciler is down", func(t *testing.T) { testDeletionWithoutReconciler(t, second) })
	t.Run("the heartbeat", testHeartbeat)
}

// watchHeartbeat waits for the heartbeat's Lease. It returns a test that the Lease has been renewed since.
func watchHeartbeat(t *testing.T, site *site) func(*testing.T) {
	const heartbeatLease = "gardener-extension-heartbeat"
	var first *metav1.MicroTime
	leases := site.Kube.CoordinationV1().Leases(seed.ChartNamespace)
	gardenlet.Eventually(t, func(c *assert.CollectT) {
		lease, err := leases.Get(t.Context(), heartbeatLease, metav1.GetOptions{})
		require.NoError(c, err)
		assert.Equal(c, gardenlet.ExtensionType, *lease.Spec.HolderIdentity)
		first = lease.Spec.RenewTime
	})
	return func(t *testing.T) {
		gardenlet.Eventually(t, func(c *assert.CollectT) {
			lease, err := leases.Get(t.Context(), heartbeatLease, metav1.GetOptions{})
			require.NoError(c, err)
			assert.True(c, first.Before(lease.Spec.RenewTime))
		})
	}
}

// createShootToMigrate returns a Shoot with a hotfix that its Extension has saved, and the link of that hotfix.
func createShootToMigrate(t *testing.T, site *site, name, mode string) (s *shoot, link string) {
	s = site.createShoot(t, name, mode)
	s.write(rolling, hotfix)
	s.awaitDelivered(map[string]string{rolling: hotfix})
	gardenlet.Eventually(t, func(t *assert.CollectT) { assert.NotEmpty(t, s.Extension(t).Status.Resources) })
	return s, linkIn(site.store, string(s.stored(t)[rolling].GetStub()))
}

// migrateWithHotfix checks that the first machine classes in the new seed already have the hotfix.
func migrateWithHotfix(s *shoot, destination *site) {
	hotfixes := map[string]string{rolling: hotfix}
	machines := s.Machines(s.t)
	s.AfterStep = func(step gardenlet.Step) {
		if step == gardenlet.WorkerReady {
			s.requireBoots(s.t, hotfixes)
		}
	}
	s.migrate(destination)
	s.AfterStep = nil
	s.awaitDelivered(hotfixes)
	s.awaitHealth(gardencorev1beta1.ConditionTrue, "")
	assert.Equal(s.t, machines, s.Machines(s.t))
}

// awaitEndOfLink checks that a link works until the store collects what is past its grace period.
func awaitEndOfLink(t *testing.T, store *rig.Server, cluster, link string) {
	assert.Equal(t, hotfix, store.Fetch(link).Body)
	gardenlet.Eventually(t, func(c *assert.CollectT) {
		store.CLI("collect", "-c", cluster).Output(t)
		assert.Equal(c, http.StatusNotFound, store.Fetch(link).Code)
	})
}

func testMigration(t *testing.T, origin, destination *site) {
	s, oldLink := createShootToMigrate(t, origin, "moving", copies)
	migrateWithHotfix(s, destination)
	awaitEndOfLink(t, origin.store, s.Namespace, oldLink)
}

// testReturn rolls a hotfix back, while both the ShootState and the store at home still have it.
func testReturn(t *testing.T, home, away *site) {
	s, _ := createShootToMigrate(t, home, "returning", copies)
	migrateWithHotfix(s, away)
	s.BackUpState()
	s.rollBack(rolling, 1, false).JSON(t)
	s.awaitDelivered(nil)
	gardenlet.Eventually(t, func(t *assert.CollectT) { assert.Empty(t, s.Extension(t).Status.Resources) })
	s.migrate(home)
	s.awaitDelivered(nil)
}

func testMigrationWithoutStore(t *testing.T, origin, destination *site) {
	s, oldLink := createShootToMigrate(t, origin, "fleeing", stubs)
	origin.store.Kill()
	migrateWithHotfix(s, destination)
	origin.store.Start()
	awaitEndOfLink(t, origin.store, s.Namespace, oldLink)
}

func testReconcileWithoutStore(t *testing.T, site *site) {
	existing := site.createShoot(t, "existing", stubs)
	existing.awaitHealth(gardencorev1beta1.ConditionTrue, "")
	site.store.Kill()
	existing.awaitHealth(gardencorev1beta1.ConditionFalse, "new machines wait for their userData")

	created := site.newShoot(t, "created", stubs)
	created.OptIn(gardenlet.Config(stubs))
	created.Reconcile()
	existing.UpgradeGardenlet()
	for _, s := range []*shoot{existing, created} {
		requireSame(t, s.Sources(t), s.Classes(t), "the machine classes")
		s.awaitHealth(gardencorev1beta1.ConditionFalse, "New machines boot without it")
	}

	site.store.Start()
	for _, s := range []*shoot{existing, created} {
		s.awaitDelivered(nil)
		s.awaitHealth(gardencorev1beta1.ConditionTrue, "")
	}

	t.Log("A revoked stub that may not be replaced is unhealthy too.")
	existing.Ignore(true)
	existing.revoke(rolling)
	existing.awaitHealth(gardencorev1beta1.ConditionFalse, `pool "rolling": new machines cannot boot`)
}

// These Shoots have no Extension, since gardenlet would wait for the reconciler to answer for that.
func testDeletionWithoutReconciler(t *testing.T, site *site) {
	deleted := site.createLabelledShoot(t, "deleted", copies)
	deleted.AfterStep = func(step gardenlet.Step) {
		if step == gardenlet.WorkerDeleted {
			gardenlet.Eventually(t, func(t *assert.CollectT) {
				assert.Equal(t, []string{"bootstore.extensions.gardener.cloud/pools"}, deleted.Worker().GetFinalizers())
			})
			site.reconciler.Start()
		}
	}
	abandoned := site.createLabelledShoot(t, "reused", copies)
	tokenWorks := abandoned.newTenantToken()
	abandoned.write(rolling, hotfix)
	abandoned.awaitDelivered(map[string]string{rolling: hotfix})

	site.reconciler.Kill()
	// An operator who cannot wait removes the finalizer.
	removal := []byte(`{"metadata":{"finalizers":["extensions.gardener.cloud/worker"]}}`)
	_, err := abandoned.Workers.Patch(t.Context(), abandoned.WorkerName, types.MergePatchType, removal, metav1.PatchOptions{})
	require.NoError(t, err)
	abandoned.Delete()
	deleted.Delete()
	deleted.requireNoCluster()

	t.Log("A new Shoot of the same name inherits nothing from the cluster that was left behind.")
	require.True(t, tokenWorks())
	reused := site.newShoot(t, "reused", copies)
	reused.Object.Spec.Region = "elsewhere"
	reused.Label(true)
	reused.Reconcile()
	reused.awaitDelivered(nil)
	reused.awaitStore(reused.clusterPath(), `"region":"elsewhere".*"shootUid":"`+string(reused.Object.UID))
	assert.False(t, tokenWorks())
}
