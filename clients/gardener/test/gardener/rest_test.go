//go:build integration

package gardener_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/bootstore/bootstore/clients/gardener/test/seed"
	"github.com/bootstore/bootstore/test/fleet"
	"github.com/bootstore/bootstore/test/rig"
)

func testNoRestWhileACleanupIsWaiting(t *testing.T, kube *seed.Seed) {
	store := rig.StartServer(t)
	shoot := kube.NewShoot("shoot", fleet.New(fleet.Bash, 1, 1))
	shoot.Deploy("")
	reconciler := kube.StartReconciler(store, "--cleanup-delay", "3s")
	name := shoot.Pools[0].Name
	path := poolPath(shoot, shoot.Pools[0])
	awaitPool(t, store, path, delivered(1))
	store.Put("shoot", name, []byte("first"))
	awaitDelivery(t, shoot, map[string]string{name: "first"})
	first := shoot.SecretNames(ownSecrets)
	require.Len(t, first, 1)

	store.Put("shoot", name, []byte("second"))
	awaitPool(t, store, path, delivered(3))
	reconciler.AwaitRest()
	assert.NotContains(t, shoot.SecretNames(ownSecrets), first[0])
}
