package gardener_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/bootstore/bootstore/test/fleet"
	"github.com/bootstore/bootstore/test/rig"
	"github.com/bootstore/bootstore/test/seed"
)

// withoutUserData returns a spec less the two fields that bootstore owns.
func withoutUserData(spec any) any {
	for _, pool := range spec.(map[string]any)["pools"].([]any) {
		delete(pool.(map[string]any), "userData")
		delete(pool.(map[string]any), "userDataSecretRef")
	}
	return spec
}

func TestThreeHundredPoolsLiveInTheStore(t *testing.T) {
	eachVariant(t, func(t *testing.T, schema seed.Schema) {
		store, kube := rig.StartServer(t), seed.Start(t, schema)
		shoot, outsider := kube.NewShoot("shoot", fleet.New(fleet.Bash, 300, 1)), kube.NewShoot("outsider", fleet.New(fleet.Bash, 1, 1))
		outsider.Label(false)
		original, untouched := shoot.Deploy(""), outsider.Deploy("")
		reconciler := kube.StartReconciler(store)
		want := contentOf(shoot.Pools)
		awaitDelivery(t, shoot, want)
		assert.Equal(t, "reconcile", shoot.Worker().GetAnnotations()[seed.Operation])
		secret, err := shoot.Secrets.Get(t.Context(), seed.PoolsOf(shoot.Worker())[0].Ref.Name, metav1.GetOptions{})
		require.NoError(t, err)
		assert.Equal(t, new(true), secret.Immutable)
		assert.Equal(t, original.GetUID(), secret.OwnerReferences[0].UID)
		shoot.Finish("Succeeded")

		name := shoot.Pools[7].Name
		want[name] = "#!/bin/sh\necho changed\n"
		store.REST(http.MethodPut, "/v1/clusters/shoot/pools/"+name+"/userdata", want[name]).JSON(t)
		awaitDelivery(t, shoot, want)
		shoot.Finish("Error")
		store.REST(http.MethodPost, "/v1/clusters/shoot/pools/"+name+":rollback", `{"revision":1}`).JSON(t)
		awaitDelivery(t, shoot, contentOf(shoot.Pools))
		shoot.Finish("Succeeded")
		assert.Equal(t, withoutUserData(original.Object["spec"]), withoutUserData(shoot.Worker().Object["spec"]))
		assert.Equal(t, untouched, outsider.Worker())

		reconciler.AwaitRest()
		reconciler.Stop()
		writes, audited := kube.Writes(), store.Log()
		reconciler.Start()
		reconciler.AwaitRest()
		assert.Equal(t, writes, kube.Writes(), "at rest, nothing is written to Kubernetes")
		assert.Equal(t, audited, store.Log(), "nor to the store")
	}, seed.RefOnly)
}
