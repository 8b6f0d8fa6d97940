//go:build integration

package shoots_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/bootstore/bootstore/clients/gardener/test/gardenlet"
	"github.com/bootstore/bootstore/clients/gardener/test/seed"
	"github.com/bootstore/bootstore/test/rig"
)

func TestTwoSeedsWithOneStore(t *testing.T) {
	t.Parallel()
	store := rig.StartServer(t)
	first := startSite(t, "first", seed.Current, store)
	second := startSite(t, "second", seed.Current, store, "--deliver", stubs)

	together(t, map[string]func(*testing.T){
		"life with copies":           func(t *testing.T) { testLife(t, first, second, copies) },
		"life with stubs":            func(t *testing.T) { testLife(t, first, second, stubs) },
		"force deletion with copies": func(t *testing.T) { testForceDeletion(t, second, copies) },
		"force deletion with stubs":  func(t *testing.T) { testForceDeletion(t, first, stubs) },
		"an unchanged Shoot":         func(t *testing.T) { testUnchangedShootCostsNoWrite(t, first) },
	})
	together(t, map[string]func(*testing.T){
		"a failed Shoot":     func(t *testing.T) { testFailedShoot(t, first) },
		"opting out":         func(t *testing.T) { testOptOutOfFailedShoot(t, first) },
		"a busy provider":    func(t *testing.T) { testBusyProvider(t, first) },
		"a Shoot on hold":    func(t *testing.T) { testShootOnHold(t, second) },
		"a removed pool":     func(t *testing.T) { testRemovedPool(t, first) },
		"a failed boot":      func(t *testing.T) { testFailedBoot(t, first) },
		"a revoked revision": func(t *testing.T) { testRevokedRevision(t, first) },
		"a missing Secret":   func(t *testing.T) { testMissingSecret(t, first) },
		"autoscaler options": func(t *testing.T) { testAutoscalerOptions(t, second) },
		"a change of mode":   func(t *testing.T) { testChangeOfMode(t, second) },
		"a bad config":       func(t *testing.T) { testBadConfig(t, second) },
	})
	t.Run("random changes", func(t *testing.T) { testRandomChanges(t, second, first) })
}

func testLife(t *testing.T, first, second *site, mode string) {
	s := first.createShoot(t, "life-"+mode, mode)
	tokenWorks := s.newTenantToken()
	s.Autoscale(2)
	machines := s.Machines(t)

	// reconcile runs a flow, and checks that the provider got the right userData in the run that gardenlet asked for.
	reconcile := func(flow func(), hotfixes map[string]string) {
		t.Helper()
		s.AfterStep = func(step gardenlet.Step) {
			if step == gardenlet.WorkerReady {
				s.requireBoots(t, hotfixes)
			}
		}
		flow()
		s.AfterStep = nil
		s.awaitDelivered(hotfixes)
	}

	t.Log("A hotfix rolls nothing, and outlasts a reconcile.")
	hotfixes := map[string]string{rolling: hotfix}
	s.write(rolling, hotfix)
	s.awaitDelivered(hotfixes)
	reconcile(s.Reconcile, hotfixes)
	assert.Equal(t, machines, s.Machines(t))

	t.Log("An upgrade of gardenlet drops it, and a rollback to it needs force.")
	reconcile(s.UpgradeGardenlet, nil)
	s.AwaitEvent(`HotfixDropped: pool "rolling": new userData from Gardener replaces revision 2`)
	assert.Equal(t, http.StatusConflict, s.rollBack(rolling, 2, false).Code)
	s.rollBack(rolling, 2, true).JSON(t)
	s.awaitDelivered(hotfixes)
	s.AwaitEvent("DiffersFromSource: .*revision 4 is not what Gardener wrote")
	assert.Equal(t, machines, s.Machines(t))

	t.Log("An upgrade of Kubernetes gives every pool new machine classes.")
	reconcile(s.UpgradeKubernetes, nil)
	for class := range s.Machines(t) {
		assert.NotContains(t, machines, class)
	}

	t.Log("During a CA rotation, a hotfix reaches only the machine classes.")
	reconcile(s.StartCARotation, nil)
	machines = s.Machines(t)
	generation := s.Worker().GetGeneration()
	s.write(inPlace, hotfix)
	s.awaitBoots(map[string]string{inPlace: hotfix})
	assert.Equal(t, generation, s.Worker().GetGeneration())
	reconcile(s.CompleteCARotation, nil)
	assert.Equal(t, machines, s.Machines(t))

	t.Log("A hibernated Shoot gets changes, and stays asleep.")
	reconcile(s.Hibernate, nil)
	hotfixes = map[string]string{inPlace: hotfix}
	s.write(inPlace, hotfix)
	s.revoke(rolling)
	s.awaitDelivered(hotfixes)
	for class, replicas := range s.Machines(t) {
		assert.Zero(t, replicas, class)
	}
	reconcile(s.WakeUp, hotfixes)

	t.Log("A migration keeps the mode, the hotfix, the history and the stubs.")
	s.Autoscale(3)
	machines = s.Machines(t)
	classes := s.Classes(t)
	readHistory := func() (revisions []string) {
		stored, err := s.store.API.Revisions(t.Context(), s.Namespace, inPlace)
		require.NoError(t, err)
		for _, revision := range stored {
			revisions = append(revisions, fmt.Sprint(revision.GetRevision(), revision.GetDigest(), revision.GetCreateTime().AsTime()))
		}
		return revisions
	}
	history := readHistory()
	reconcile(func() { s.migrate(second) }, hotfixes)
	assert.Equal(t, machines, s.Machines(t))
	requireSame(t, classes, s.Classes(t), "the new seed's machine classes")
	assert.Equal(t, history, readHistory())
	assert.True(t, tokenWorks())
	gardenlet.Eventually(t, func(t *assert.CollectT) {
		assert.Nil(t, s.store.REST(http.MethodGet, s.clusterPath(), "").JSON(t)["releaseTime"], "the cluster stays")
	})

	t.Log("A deletion takes the pools and the tokens.")
	s.Delete()
	s.requireNoCluster()
	assert.False(t, tokenWorks())
}

func testForceDeletion(t *testing.T, site *site, mode string) {
	s := site.createShoot(t, "forced-"+mode, mode)
	tokenWorks := s.newTenantToken()
	s.write(rolling, hotfix)
	s.awaitDelivered(map[string]string{rolling: hotfix})
	s.AfterStep = func(step gardenlet.Step) {
		if step == gardenlet.ExtensionsGone {
			// Whatever the reconciler makes of a Worker without an Extension, it has time for it.
			site.reconciler.AwaitIdle()
		}
	}
	s.ForceDelete()
	s.requireNoCluster()
	assert.False(t, tokenWorks())
}

func testUnchangedShootCostsNoWrite(t *testing.T, site *site) {
	s := site.newShoot(t, "unchanged", copies)
	s.OptIn("")
	for _, flow := range []func(){s.Reconcile, s.Reconcile, s.UpgradeGardenlet} {
		flow()
		s.awaitDelivered(nil)
	}
	site.reconciler.AwaitIdle()
	assert.Empty(t, s.writes("secrets", "workers"))
	assert.EqualValues(t, 2, s.stored(t)[rolling].GetRevision(), "the history is recorded all the same")

	s.write(rolling, hotfix)
	s.awaitDelivered(map[string]string{rolling: hotfix})
	assert.NotEmpty(t, s.writes("secrets"), "the audit log shows what a change costs")
	assert.NotEmpty(t, s.writes("workers"))

	s.rollBack(rolling, 2, false).JSON(t)
	s.awaitDelivered(nil)
	gardenlet.Eventually(t, func(t *assert.CollectT) { assert.Empty(t, s.SecretNames(ownSecrets)) })
}
