//go:build integration

package gardener_test

import (
	"cmp"
	"net/http"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/bootstore/bootstore/clients/gardener/test/seed"
	bootstorev1 "github.com/bootstore/bootstore/gen/bootstore/v1"
	"github.com/bootstore/bootstore/test/fleet"
	"github.com/bootstore/bootstore/test/rig"
)

// withoutUserData returns a spec without the two fields that bootstore owns.
func withoutUserData(spec any) any {
	for _, pool := range spec.(map[string]any)["pools"].([]any) {
		delete(pool.(map[string]any), "userData")
		delete(pool.(map[string]any), "userDataSecretRef")
	}
	return spec
}

// Gardener's components would take too long to write this many pools.
func TestThreeHundredPoolsLiveInTheStore(t *testing.T) {
	t.Parallel()
	store := rig.StartServer(t)
	kube := seed.Start(t, seed.RefOnly)
	shoot := kube.NewShoot("shoot", fleet.New(fleet.Bash, 300, 1))
	outsider := kube.NewShoot("outsider", fleet.New(fleet.Bash, 1, 1))
	outsider.Label(false)
	original := shoot.Deploy("")
	untouched := outsider.Deploy("")
	reconciler := kube.StartReconciler(store, "--cleanup-delay", "2s")
	want := contentOf(shoot.Pools)
	awaitPool(t, store, poolPath(shoot, shoot.Pools[7]), delivered(1))
	assert.Equal(t, original.Object["spec"], shoot.Worker().Object["spec"])
	assert.Empty(t, shoot.Worker().GetAnnotations()[seed.Operation])
	assert.Empty(t, shoot.SecretNames(ownSecrets))

	name := shoot.Pools[7].Name
	want[name] = "#!/bin/sh\necho changed\n"
	store.REST(http.MethodPut, "/v1/clusters/shoot/pools/"+name+"/userdata", want[name]).JSON(t)
	awaitDelivery(t, shoot, want)
	assert.Equal(t, "reconcile", shoot.Worker().GetAnnotations()[seed.Operation])
	secret, err := shoot.Secrets.Get(t.Context(), seed.PoolsOf(shoot.Worker())[7].Ref.Name, metav1.GetOptions{})
	require.NoError(t, err)
	assert.Equal(t, new(true), secret.Immutable)
	assert.Equal(t, original.GetUID(), secret.OwnerReferences[0].UID)
	shoot.Finish("Error")
	store.REST(http.MethodPost, "/v1/clusters/shoot/pools/"+name+":rollback", `{"revision":1}`).JSON(t)
	awaitDelivery(t, shoot, contentOf(shoot.Pools))
	shoot.Finish("Succeeded")
	assert.Equal(t, withoutUserData(original.Object["spec"]), withoutUserData(shoot.Worker().Object["spec"]))
	assert.Equal(t, untouched, outsider.Worker())

	awaitNoUnusedSecrets(t, shoot)
	reconciler.AwaitRest()
	reconciler.Stop()
	writes := kube.Writes()
	storeLog := store.Log()
	reconciler.Start()
	reconciler.AwaitRest()
	assert.Equal(t, writes, kube.Writes(), "at rest, nothing is written to Kubernetes")
	assert.Equal(t, storeLog, store.Log(), "nor to the store")
}

// stubsOf returns what each pool of a cluster should get with --deliver stub.
func stubsOf(t testing.TB, store *rig.Server, cluster string) map[string]string {
	reply, err := store.API.ResolvePools(t.Context(), &bootstorev1.ResolvePoolsRequest{
		Cluster:         cluster,
		IncludeStub:     true,
		IncludeUserData: true,
	})
	require.NoError(t, err)
	stubs := map[string]string{}
	for _, pool := range reply.GetPools() {
		stubs[pool.GetName()] = cmp.Or(string(pool.GetStub()), string(pool.GetUserData()))
	}
	return stubs
}

func TestStubsFollowRevocationsAndTheBootURL(t *testing.T) {
	eachSchema(t, func(t *testing.T, schema seed.Schema) {
		store := rig.StartServer(t)
		kube := seed.Start(t, schema)
		withoutStub := fleet.Pool{Name: "talos", Data: []byte("machine: {}")}
		shoot := kube.NewShoot("shoot", append(fleet.New(fleet.Archive, 3, 1), withoutStub))
		name := shoot.Pools[0].Name
		shoot.Deploy("")
		reconciler := kube.StartReconciler(store, "--deliver", "stub", "--cleanup-delay", "2s")
		reconciler.AwaitRest()
		previous := ""
		for _, change := range []func(){
			func() {},
			func() { store.CLI("revoke", "-c", "shoot", name).Output(t) },
			func() {
				store.Stop()
				store.Args = append(store.Args, "--boot-url", "http://localhost:1")
				store.Start()
			},
			func() {
				store.CLI("key", "replace-link", "--yes", filepath.Join(store.Dir, "master.key")).Output(t)
				store.Await(func() bool { return stubsOf(t, store, "shoot")[name] != previous })
			},
		} {
			change()
			want := stubsOf(t, store, "shoot")
			require.NotEqual(t, previous, want[name])
			require.Less(t, len(want[name]), 2048, "the size of any stub for cloud-init")
			require.Equal(t, "machine: {}", want["talos"])
			awaitDelivery(t, shoot, want)
			previous = want[name]
			if schema.HasInline {
				assert.Equal(t, previous, string(seed.PoolsOf(shoot.Worker())[0].UserData))
			}
			shoot.Finish("Succeeded")
		}

		shoot.AwaitEvent(`(?s)(UserDataPushed.*){4}`)

		reconciler.Stop()
		shoot.Patch(`{"metadata":{"annotations":null}}`)
		reconciler.Start()
		reconciler.AwaitRest()
		stored := store.CLI("get", "-c", "shoot", name).Output(t)
		assert.Equal(t, string(shoot.Pools[0].Data), stored, "a stub is never adopted")
	}, seed.InlineOnly, seed.Both)
}
