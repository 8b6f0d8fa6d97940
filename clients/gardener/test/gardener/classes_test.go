//go:build integration

package gardener_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/bootstore/bootstore/clients/gardener/test/seed"
	"github.com/bootstore/bootstore/test/fleet"
	"github.com/bootstore/bootstore/test/rig"
)

const hotfix = "#!/bin/sh\necho hotfix\n"

// startShoot creates a settled Shoot whose pools are all delivered to its machine classes.
func startShoot(t *testing.T, kube *seed.Seed, store *rig.Server, name string, pools []fleet.Pool) *seed.Shoot {
	t.Helper()
	shoot := kube.NewShoot(name, pools)
	shoot.SetCluster(seed.Cluster{})
	shoot.Deploy("reconcile")
	shoot.RunProvider()
	awaitPool(t, store, poolPath(shoot, pools[0]), delivered(1))
	return shoot
}

func awaitOperation(t *testing.T, shoot *seed.Shoot) {
	t.Helper()
	rig.Eventually(t, func(t *assert.CollectT) {
		assert.Equal(t, "reconcile", shoot.Worker().GetAnnotations()[seed.Operation])
	})
}

// These cases need a provider or a gardenlet that stops halfway, which Gardener's own components cannot be made to do.
func TestMachineClassesBesideASlowProvider(t *testing.T) {
	t.Parallel()
	store := rig.StartServer(t)
	kube := seed.Start(t, seed.RefOnly)
	reconciler := kube.StartWithWebhook(store, "--deliver", "stub", "--cleanup-delay", "1s")

	t.Run("a change comes back if the provider writes the earlier bytes", func(t *testing.T) {
		shoot := startShoot(t, kube, store, "slow", fleet.New(fleet.Bash, 2, 1))
		inWorker := stubsOf(t, store, "slow")
		before := shoot.Worker()
		shoot.SetCluster(seed.Cluster{State: "Processing"})
		reconciler.Kill()
		store.Put("slow", shoot.Pools[0].Name, []byte(hotfix))
		reconciler.Start()
		shoot.AwaitClasses(stubsOf(t, store, "slow"))

		shoot.WriteClasses(inWorker)
		shoot.AwaitClasses(stubsOf(t, store, "slow"))
		assert.Equal(t, before, shoot.Worker())
	})

	t.Run("a removed pool stays while a machine class has it", func(t *testing.T) {
		shoot := startShoot(t, kube, store, "removal", fleet.New(fleet.Bash, 2, 1))
		inUse := shoot.Pools[0]
		unused := shoot.Pools[1]
		shoot.Pools = []fleet.Pool{{Name: "added", Data: []byte("#!/bin/sh\n")}}
		shoot.Deploy("reconcile")
		shoot.RunProvider()
		shoot.DeleteClasses(unused.Name)
		awaitPool(t, store, poolPath(shoot, unused), "has no pool")
		store.REST(http.MethodGet, poolPath(shoot, inUse), "").JSON(t)
		shoot.DeleteClasses(inUse.Name)
		awaitPool(t, store, poolPath(shoot, inUse), "has no pool")
	})

	t.Run("a new source waits for the Shoot, but a revocation does not", func(t *testing.T) {
		shoot := startShoot(t, kube, store, "source", fleet.New(fleet.Bash, 1, 1))
		name := shoot.Pools[0].Name
		path := poolPath(shoot, shoot.Pools[0])
		before := shoot.Worker()
		shoot.SetCluster(seed.Cluster{Hibernate: true})
		shoot.Pools[0].Data = []byte("#!/bin/sh\necho new CA\n")
		shoot.WriteSources()
		awaitPool(t, store, path,
			`"revision":2.*"delivery":{"revision":1,"waitReason":"the Shoot is changing its hibernation"`)

		store.REST(http.MethodPost, path+":revoke", "").JSON(t)
		shoot.AwaitClasses(map[string]string{name: store.CLI("stub", "-c", "source", name, "--revision", "1").Output(t)})
		assert.Equal(t, before, shoot.Worker())

		shoot.SetCluster(seed.Cluster{Hibernate: true, Hibernated: true})
		awaitOperation(t, shoot)
		awaitPool(t, store, path, `"delivery":{"revision":1,"waitReason":"the provider has yet to update`)
		shoot.RunProvider()
		awaitPool(t, store, path, delivered(2))
	})

}

// The limit is that of AWS, and provider-local has none.
func TestAPoolPastTheCloudsLimitGetsAStubOrAnEvent(t *testing.T) {
	t.Parallel()
	store := rig.StartServer(t, "--boot-url", "https://boot.example.com")
	kube := seed.Start(t, seed.RefOnly)
	kube.StartWithWebhook(store)
	shoot := startShoot(t, kube, store, "large", []fleet.Pool{
		{Name: "script", Data: fleet.Script("large", 20_000, 1)},
		{Name: "talos", Data: []byte("machine: {}\n" + strings.Repeat("# x\n", 5000))},
		{Name: "small", Data: []byte("#!/bin/sh\n")},
	})
	want := contentOf(shoot.Pools)
	want["script"] = stubsOf(t, store, "large")["script"]
	require.Less(t, len(want["script"]), 2000)
	shoot.AwaitClasses(want)
	shoot.AwaitEvent(`TooLargeForCloud: pool "talos": new machines will fail, .* the cloud allows 16384: .*no stub`)
}
