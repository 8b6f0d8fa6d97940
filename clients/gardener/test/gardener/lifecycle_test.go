//go:build integration

package gardener_test

import (
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/bootstore/bootstore/clients/gardener/internal/plan"
	"github.com/bootstore/bootstore/clients/gardener/test/seed"
	"github.com/bootstore/bootstore/test/fleet"
	"github.com/bootstore/bootstore/test/rig"
)

func poolPath(shoot *seed.Shoot, pool fleet.Pool) string {
	return "/v1/clusters/" + shoot.Namespace + "/pools/" + pool.Name
}

// awaitPool waits until a pool's JSON, or the error in its place, matches a regular expression.
func awaitPool(t *testing.T, store *rig.Server, path, pattern string) {
	t.Helper()
	rig.Eventually(t, func(t *assert.CollectT) {
		assert.Regexp(t, pattern, strings.ReplaceAll(store.REST(http.MethodGet, path, "").Body, ", ", ","))
	})
}

func TestOptingOutRestoresWhatGardenerWrote(t *testing.T) {
	eachSchema(t, func(t *testing.T, schema seed.Schema) {
		store := rig.StartServer(t)
		kube := seed.Start(t, schema)
		byLabel := kube.NewShoot("label", fleet.New(fleet.Bash, 20, 1))
		byCommand := kube.NewShoot("command", fleet.New(fleet.Ignition, 20, 1))
		byLabel.Deploy("")
		byCommand.Deploy("")
		gardener := func(args ...string) string {
			command := []string{rig.Binary(t, "bootstore-gardener"), "--kubeconfig", kube.Kubeconfig, "--deliver", "stub"}
			return rig.Command{Args: append(command, args...)}.Output(t)
		}
		var plans []plan.Worker
		require.NoError(t, json.Unmarshal([]byte(gardener("plan", "-o", "json")), &plans))
		const sources = "bootstore.extensions.gardener.cloud/sources"
		byCommand.Patch(`{"metadata":{"annotations":{"` + sources + `":"damaged"}}}`)
		table := gardener("plan")
		assert.Regexp(t, `label/worker +true +20 +20 +\d+ KiB \(\d+%\)`, table)
		assert.Contains(t, table, "command/worker: the annotation "+sources+" is damaged")
		byCommand.Patch(`{"metadata":{"annotations":null}}`)
		assert.Empty(t, kube.Writes())

		controller := kube.StartWithWebhook(store, "--deliver", "stub", "--cleanup-delay", "2s")
		for _, shoot := range []*seed.Shoot{byLabel, byCommand} {
			shoot.AwaitEvent("UserDataPushed")
			awaitDelivery(t, shoot, stubsOf(t, store, shoot.Namespace))
		}
		assert.InEpsilon(t, sizeOf(t, byLabel.Worker()), plans[1].BytesAfter, 0.15)

		store.Kill()
		byLabel.Label(false)
		for _, shoot := range []*seed.Shoot{byLabel, byCommand} {
			if shoot == byCommand {
				controller.Stop()
				assert.Equal(t, "Restored Worker command/worker.\n", gardener("uninstall", "--kubeconfig", kube.AdminKubeconfig))
			}
			rig.Eventually(t, func(t *assert.CollectT) {
				assert.Empty(t, shoot.SecretNames(ownSecrets))
				assert.Equal(t, map[string]string{seed.Operation: "reconcile"}, shoot.Worker().GetAnnotations())
			})
			assert.Equal(t, shoot.Spec(), shoot.Worker().Object["spec"])
			assert.Empty(t, shoot.Worker().GetFinalizers())
		}
		store.Start()
		assert.Len(t, stubsOf(t, store, "label"), 20)
	}, seed.InlineOnly, seed.Both)
}

func TestAStoreThatLostItsDataIsRefilled(t *testing.T) {
	t.Parallel()
	token := rig.WriteFile(t, "token", strings.Repeat("t", 32))
	store := rig.StartServer(t, "--writer-token-file", token)
	kube := seed.Start(t, seed.Both)
	kube.StartWithWebhook(store, "--deliver", "stub", "--token-file", token)
	byRef := kube.NewShoot("ref", fleet.New(fleet.Bash, 2, 1))
	inline := kube.NewShoot("inline", fleet.New(fleet.Bash, 2, 2))
	byRef.NoInline = true
	inline.NoRefs = true
	links := map[string]string{}
	for _, shoot := range []*seed.Shoot{byRef, inline} {
		shoot.Deploy("reconcile")
		pool := store.REST(http.MethodGet, poolPath(shoot, shoot.Pools[1]), "").JSON(t)
		links[pool["bootUrl"].(string)] = string(shoot.Pools[1].Data)
	}
	store.Kill()
	require.NoError(t, os.Remove(filepath.Join(store.Dir, "store.db")))
	store.Start()
	for link, want := range links {
		rig.Eventually(t, func(t *assert.CollectT) { assert.Equal(t, want, store.Fetch(link).Body) })
	}
}
