//go:build integration

// Package gardener_test runs the built reconciler on a real kube-apiserver, beside stand-ins for gardenlet and a
// provider. It covers the older Worker schemas, and what Gardener's real components in ../shoots cannot be made to do.
package gardener_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/bootstore/bootstore/clients/gardener/internal/secretpack"
	"github.com/bootstore/bootstore/clients/gardener/test/seed"
	"github.com/bootstore/bootstore/test/fleet"
	"github.com/bootstore/bootstore/test/rig"
)

// ownSecrets selects the Secrets that bootstore makes.
const ownSecrets = "app.kubernetes.io/managed-by=bootstore"

func contentOf(pools []fleet.Pool) map[string]string {
	content := map[string]string{}
	for _, pool := range pools {
		content[pool.Name] = string(pool.Data)
	}
	return content
}

// delivered matches a pool's JSON once new machines get this revision.
func delivered(revision int) string {
	return fmt.Sprintf(`"delivery":{"revision":%d,"waitReason":""`, revision)
}

// awaitDelivery waits until a provider would read want.
func awaitDelivery(t testing.TB, shoot *seed.Shoot, want map[string]string) {
	t.Helper()
	rig.Eventually(t, func(t *assert.CollectT) {
		worker := shoot.Worker()
		got, err := shoot.Read(context.Background(), worker)
		require.NoError(t, err)
		require.Len(t, got, len(want))
		for name := range want {
			same := want[name] == got[name] // require.Equal would print whole payloads.
			require.True(t, same, "pool %s has %.200q", name, got[name])
		}
	})
}

// awaitNoUnusedSecrets waits until bootstore has only the Secrets that the Worker's pools refer to.
func awaitNoUnusedSecrets(t testing.TB, shoot *seed.Shoot) {
	t.Helper()
	rig.Eventually(t, func(t *assert.CollectT) {
		used := sets.New[string]()
		for _, pool := range seed.PoolsOf(shoot.Worker()) {
			if secretpack.IsOwn(pool.Ref.Name) {
				used.Insert(pool.Ref.Name)
			}
		}
		assert.ElementsMatch(t, sets.List(used), shoot.SecretNames(ownSecrets))
	})
}

// eachSchema runs a test on each of these schemas.
func eachSchema(t *testing.T, test func(*testing.T, seed.Schema), schemas ...seed.Schema) {
	t.Parallel()
	for _, schema := range schemas {
		t.Run(schema.String(), func(t *testing.T) {
			t.Parallel()
			test(t, schema)
		})
	}
}

// These tests take less time than the start of an API server, so they share one.
func TestOnOneSeed(t *testing.T) {
	t.Parallel()
	kube := seed.Start(t, seed.RefOnly)
	run := func(name string, test func(*testing.T, *seed.Seed)) {
		t.Run(name, func(t *testing.T) { test(t, kube.For(t)) })
	}
	run("the reconciler is not at rest while a cleanup is waiting", testNoRestWhileACleanupIsWaiting)
	run("the webhook reads only changed sources, and sees every change", testTheWebhookReadsOnlyChangedSources)
	run("the Shoot webhook applies the region rules", testTheShootWebhookAppliesTheRegionRules)
}
