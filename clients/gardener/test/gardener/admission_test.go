//go:build integration

package gardener_test

import (
	"encoding/json"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/bootstore/bootstore/clients/gardener/test/seed"
	"github.com/bootstore/bootstore/clients/provider"
	"github.com/bootstore/bootstore/internal/digest"
	"github.com/bootstore/bootstore/test/fleet"
	"github.com/bootstore/bootstore/test/rig"
)

func sizeOf(t testing.TB, object any) float64 {
	text, err := json.Marshal(object)
	require.NoError(t, err)
	return float64(len(text))
}

func TestTheWebhookMakesAWorkerFitThatEtcdRefuses(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		schema  seed.Schema
		flags   []string
		smaller float64
	}{
		"inline stubs":         {schema: seed.InlineOnly, flags: []string{"--deliver", "stub"}, smaller: 0.8},
		"stubs in both fields": {schema: seed.Both, flags: []string{"--deliver", "stub"}, smaller: 0.8},
		"references alone":     {schema: seed.Both, flags: []string{"--providers-read-refs"}, smaller: 0.9},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			store := rig.StartServer(t)
			kube := seed.Start(t, c.schema)
			shoot := kube.NewShoot("shoot", fleet.New(fleet.Bash, 150, 1))
			shoot.WriteSources()
			_, err := shoot.WriteWorker("reconcile")
			require.ErrorContains(t, err, "etcdserver: request is too large")

			reconciler := kube.StartWithWebhook(store, c.flags...)
			for range 2 { // a create, and a rewrite
				worker := shoot.DeployOversized("reconcile")
				smaller := 1 - sizeOf(t, worker)/sizeOf(t, shoot.Spec())
				t.Logf("%.1f%% smaller", 100*smaller)
				assert.Greater(t, smaller, c.smaller)
				assert.EqualValues(t, 1, worker.GetGeneration(), "the same content gives the same spec")
				got, err := shoot.Read(t.Context(), worker)
				require.NoError(t, err)
				if c.flags[0] == "--deliver" {
					require.Equal(t, stubsOf(t, store, "shoot"), got)
				} else {
					require.Equal(t, contentOf(shoot.Pools), got)
				}
				shoot.Finish("Succeeded")
			}

			result := rig.Command{Args: []string{reconciler.Path, "uninstall", "--kubeconfig", kube.AdminKubeconfig}}.Run(t)
			assert.Equal(t, 1, result.Code)
			assert.Contains(t, result.Stderr, "Worker shoot/worker: it would not fit in etcd")
			shoot.DeployOversized("reconcile")
			shoot.Label(false)
			shoot.AwaitEvent("Cannot restore Worker shoot/worker: it would not fit")
			_, err = shoot.Read(t.Context(), shoot.Worker())
			require.NoError(t, err)
		})
	}
}

// startStandby starts a replica that does not lead, so that no controller makes up for what its webhook misses.
func startStandby(t *testing.T, kube *seed.Seed, store *rig.Server, flags ...string) {
	_, err := kube.Kube.CoordinationV1().Leases(seed.ChartNamespace).Create(t.Context(), &coordinationv1.Lease{
		ObjectMeta: metav1.ObjectMeta{Name: "bootstore-gardener"},
		Spec: coordinationv1.LeaseSpec{
			HolderIdentity:       new("another replica"),
			LeaseDurationSeconds: new(int32(3600)),
			RenewTime:            new(metav1.NowMicro()),
		},
	}, metav1.CreateOptions{})
	require.NoError(t, err)
	kube.StartWithWebhook(store, append(flags, "--leader-elect")...)
}

func testTheWebhookReadsOnlyChangedSources(t *testing.T, kube *seed.Seed) {
	store := rig.StartServer(t)
	startStandby(t, kube, store, "--deliver", "stub")
	shoot := kube.NewShoot("many", fleet.New(fleet.Bash, 40, 1))
	// admit returns what a provider would get, and how many sources the webhook has read.
	admit := func() (userData map[string]string, reads int) {
		before := len(kube.Requests("get"))
		worker := shoot.Deploy("reconcile")
		for _, request := range kube.Requests("get")[before:] {
			if strings.Contains(request, "/secrets/osc-result-") {
				reads++
			}
		}
		userData, err := shoot.Read(t.Context(), worker)
		require.NoError(t, err)
		return userData, reads
	}
	first, reads := admit()
	require.Equal(t, 40, reads)
	second, reads := admit()
	assert.Equal(t, first, second)
	assert.Zero(t, reads)

	changed := &shoot.Pools[0]
	written := shoot.Pools[1].Name
	revoked := shoot.Pools[2].Name
	changed.Data = []byte("#!/bin/sh\necho a new source\n")
	store.Put("many", written, []byte(hotfix))
	store.CLI("revoke", "-c", "many", revoked).Output(t)
	third, reads := admit()
	assert.Equal(t, 1, reads)
	assert.Equal(t, stubsOf(t, store, "many"), third)
	assert.Equal(t, digest.Of(changed.Data), payloadOf(third[changed.Name]))
	assert.Equal(t, digest.Of([]byte(hotfix)), payloadOf(third[written]))
	assert.NotEqual(t, first[revoked], third[revoked])

	deleted := seed.SourceName(shoot.Pools[3].Name)
	require.NoError(t, shoot.Secrets.Delete(t.Context(), deleted, metav1.DeleteOptions{}))
	assert.Equal(t, deleted, seed.PoolsOf(shoot.Deploy("reconcile"))[3].Ref.Name, "a pool without a source is left alone")
}

func TestWithoutBootstoreAWorkerIsAdmittedAsItWasWritten(t *testing.T) {
	t.Parallel()
	store := rig.StartServer(t)
	kube := seed.Start(t, seed.Both)
	reconciler := kube.StartWithWebhook(store, "--webhook-store-timeout", "1s")
	shoot := kube.NewShoot("shoot", fleet.New(fleet.Bash, 3, 1))
	shoot.WriteSources()
	worker, err := shoot.WriteWorker("reconcile", metav1.DryRunAll)
	require.NoError(t, err)
	assert.Equal(t, shoot.Spec(), worker.Object["spec"])
	assert.Empty(t, kube.Writes())
	assert.NotContains(t, store.CLI("list").Output(t), "shoot")

	for _, outage := range []func(){func() { store.Signal(syscall.SIGSTOP) }, store.Kill} {
		outage()
		assert.Equal(t, shoot.Spec(), shoot.Deploy("reconcile").Object["spec"])
	}
	// The webhook itself answered: the API server did not have to give up on it.
	assert.InDelta(t, 2, seed.Metric(reconciler.Metrics(), `bootstore_gardener_admissions_total\{result="failed"`), 0)
	shoot.Finish("Succeeded")
	store.Start()
	awaitPool(t, store, poolPath(shoot, shoot.Pools[0]), delivered(1))
	store.Put("shoot", shoot.Pools[0].Name, []byte(hotfix))
	awaitPool(t, store, poolPath(shoot, shoot.Pools[0]), delivered(2))
	inline := seed.PoolsOf(shoot.Worker())[0].UserData
	assert.Equal(t, hotfix, string(inline), "an older provider still reads the inline bytes")
}

func TestAWriterStoresFirstToPassTheRequestLimit(t *testing.T) {
	t.Parallel()
	store := rig.StartServer(t)
	kube := seed.Start(t, seed.InlineOnly)
	reconciler := kube.StartWithWebhook(store)
	shoot := kube.NewShoot("shoot", fleet.New(fleet.Bash, 300, 1))
	userData := map[string][]byte{}
	_, err := shoot.WriteWorker("reconcile")
	require.ErrorContains(t, err, "limit is 3145728")
	for _, pool := range shoot.Pools {
		userData[pool.Name] = pool.Data
	}
	worker := provider.Worker{Namespace: "shoot", Name: "worker", Region: shoot.Region}
	stored, err := provider.Store(t.Context(), store.API, worker, userData)
	require.NoError(t, err)
	for i, pool := range shoot.Pools {
		shoot.Pools[i].Data = stored[pool.Name].UserData
	}
	shoot.Deploy("reconcile")
	shoot.Finish("Succeeded")
	reconciler.AwaitRest()
	assert.Equal(t, shoot.Spec(), shoot.Worker().Object["spec"])
	store.CLI("revoke", "-c", "shoot", shoot.Pools[0].Name).Output(t)
	awaitDelivery(t, shoot, stubsOf(t, store, "shoot"))
}
