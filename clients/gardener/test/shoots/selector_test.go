//go:build integration

package shoots_test

import (
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/bootstore/bootstore/clients/gardener/test/gardenlet"
	"github.com/bootstore/bootstore/clients/gardener/test/seed"
	bootstorev1 "github.com/bootstore/bootstore/gen/bootstore/v1"
	"github.com/bootstore/bootstore/internal/roles"
	"github.com/bootstore/bootstore/test/rig"
)

// Each subtest starts reconcilers of its own, which select only its Shoots.
func TestASeedWithoutTheExtensionCRD(t *testing.T) {
	t.Parallel()
	shared := gardenlet.StartSeed(t, "plain", seed.CurrentWithoutExtensions)
	together(t, map[string]func(*testing.T){
		"two reconcilers":    func(t *testing.T) { testTwoReconcilers(t, shared) },
		"a new boot URL":     func(t *testing.T) { testNewBootURL(t, shared) },
		"a refused region":   func(t *testing.T) { testRefusedRegion(t, shared) },
		"a change of leader": func(t *testing.T) { testChangeOfLeader(t, shared) },
	})
	t.Run("takeover of copies", func(t *testing.T) { testTakeover(t, shared, copies) })
	t.Run("takeover of stubs", func(t *testing.T) { testTakeover(t, shared, stubs) })
	t.Run("uninstall of a released Worker", func(t *testing.T) { testUninstallOfReleasedWorker(t, shared) })
}

// selecting returns the flag that selects the namespaces of these Shoots.
func selecting(shoots ...string) string {
	return "--namespace-selector=kubernetes.io/metadata.name in (shoot--dev--" + strings.Join(shoots, ",shoot--dev--") + ")"
}

// apart returns flags that keep a subtest's reconcilers from taking those of other subtests for their predecessors.
// The chart gives no rights outside its own namespace, so they run as an administrator.
func apart(t *testing.T, shared *gardenlet.Seed, namespace string) []string {
	shared.NewControlPlane(t, namespace, "", nil)
	return []string{"--leader-election-namespace", namespace, "--kubeconfig", shared.AdminKubeconfig, "--cleanup-delay", "1s"}
}

// createShoots creates Shoots that no reconciler has seen.
func (s *site) createShoots(t *testing.T, mode string, names ...string) map[string]*shoot {
	shoots := map[string]*shoot{}
	for _, name := range names {
		shoots[name] = s.newShoot(t, name, mode)
		shoots[name].Object.Spec.Provider.Workers = shoots[name].Object.Spec.Provider.Workers[:1]
		shoots[name].Reconcile()
	}
	return shoots
}

func testTwoReconcilers(t *testing.T, shared *gardenlet.Seed) {
	site := &site{Seed: shared, store: rig.StartServer(t)}
	flags := append(apart(t, shared, "two"), "--deliver", stubs, "--pace", "0")
	start := func(names ...string) *seed.Reconciler {
		return shared.For(t).StartReconciler(site.store, append(flags, selecting(names...))...)
	}
	shoots := site.createShoots(t, stubs, "kept", "dropped", "unclaimed", "other")
	first := start("kept", "dropped", "unclaimed")
	shoots["kept"].awaitDelivered(nil)
	second := start("other")
	for _, s := range shoots {
		s.awaitDelivered(nil)
	}
	// Once the first has answered the second, it may be down without being taken for an earlier selector.
	gardenlet.Eventually(t, func(c *assert.CollectT) {
		leases, err := shared.Kube.CoordinationV1().Leases("two").List(t.Context(), metav1.ListOptions{})
		require.NoError(c, err)
		require.Len(c, leases.Items, 2)
		assert.Equal(c, leases.Items[0].Spec.RenewTime, leases.Items[1].Spec.RenewTime)
	})

	first.Stop()
	second.Stop()
	shoots["unclaimed"].Patch(`{"metadata":{"finalizers":["extensions.gardener.cloud/worker"],` +
		`"annotations":{"bootstore.extensions.gardener.cloud/reconciler":null}}}`)
	unclaimed := shoots["unclaimed"].Worker()
	second.Start()
	second.AwaitRest()
	assert.Equal(t, unclaimed, shoots["unclaimed"].Worker())
	first.Start()
	shoots["unclaimed"].AwaitClaimed()
	first.AwaitRest()
	second.AwaitRest()
	first.Stop()

	t.Log("The first reconciler comes back with a narrower selector.")
	start("kept", "unclaimed")
	shoots["dropped"].awaitRestored()
	for _, name := range []string{"kept", "unclaimed", "other"} {
		assert.EqualValues(t, 2, shoots[name].Worker().GetGeneration(), "%s was pushed once", name)
	}
	shoots["kept"].write(rolling, hotfix)
	shoots["kept"].awaitDelivered(map[string]string{rolling: hotfix})
}

func testNewBootURL(t *testing.T, shared *gardenlet.Seed) {
	store := rig.StartServer(t)
	site := &site{Seed: shared, store: store}
	names := []string{"paced-a", "paced-b", "paced-revoked"}
	shoots := site.createShoots(t, stubs, names...)
	flags := append(apart(t, shared, "paced"), "--deliver", stubs, "--pace", "0", selecting(names...))
	site.reconciler = shared.For(t).StartReconciler(store, flags...)
	gardener := func(name string) string {
		command := site.command(name)
		command.Args = append(command.Args, "--leader-election-namespace", "paced", selecting(names...))
		return command.Output(t)
	}
	awaitStatus := func(pattern string, times int) {
		t.Helper()
		gardenlet.Eventually(t, func(t *assert.CollectT) {
			status := gardener("status")
			assert.Len(t, regexp.MustCompile("--paced-.*"+pattern).FindAllString(status, -1), times, status)
		})
	}
	for _, s := range shoots {
		s.awaitDelivered(nil)
	}
	oldStubs := shoots["paced-a"].Classes(t)
	awaitStatus(` +stub +1 of 1 +0 +settled`, 3)
	statusAs := func(role bootstorev1.Role) rig.Result {
		command := site.command("status")
		token := store.NewToken(roles.Name(role), role, "")
		command.Args = append(command.Args, "--token-file", rig.WriteFile(t, "token", token))
		return command.Run(t)
	}
	assert.Contains(t, statusAs(bootstorev1.Role_ROLE_READ).Stdout, "1 of 1")
	assert.Contains(t, statusAs(bootstorev1.Role_ROLE_VIEW).Stderr, "use one with the role read")

	gardener("pause")
	site.reconciler.Stop()
	store.Stop()
	store.Args = append(store.Args, "--boot-url", "http://localhost:1")
	store.Start()
	site.reconciler.Args = append(site.reconciler.Args, "--pace", "1h")
	site.reconciler.Start()
	awaitStatus("run bootstore-gardener resume", 3)
	requireSame(t, oldStubs, shoots["paced-a"].Classes(t), "the machine classes")

	revoked := shoots["paced-revoked"]
	revoked.revoke(rolling)
	gardenlet.Eventually(t, func(t *assert.CollectT) {
		assert.Contains(t, revoked.Classes(t)[rolling], "localhost:1")
		assert.Contains(t, revoked.InWorker(t)[rolling], "localhost:1")
	})

	gardener("resume")
	awaitStatus("has yet to reach this one", 1)
	awaitStatus("1 of 1", 2)
}

func testRefusedRegion(t *testing.T, shared *gardenlet.Seed) {
	const rules = "allowedTolerations: [{key: regulated}]\nregions: {strict: {tolerations: [{key: regulated}]}}\n"
	site := &site{Seed: shared, store: rig.StartServer(t, "--policy", rig.WriteFile(t, "policy", rules))}
	s := site.newShoot(t, "regulated", stubs)
	s.Object.Spec.Region = "strict"
	s.Reconcile()
	written := s.Worker()
	shared.For(t).StartReconciler(site.store, append(apart(t, shared, "rules"), "--deliver", stubs, selecting("regulated"))...)
	s.AwaitEvent("RefusedByStore: .*calls for the toleration regulated")
	assert.Equal(t, written, s.Worker())
	s.requireNoCluster()
}

// This is the subtest whose reconcilers have the chart's rights and the webhook.
func testChangeOfLeader(t *testing.T, shared *gardenlet.Seed) {
	site := &site{Seed: shared, store: rig.StartServer(t)}
	flags := []string{"--leader-elect", "--deliver", stubs, "--pace", "0", "--cleanup-delay", "1s"}
	leader := shared.For(t).StartReconciler(site.store, flags...)
	first := site.createLabelledShoot(t, "first", stubs)

	standby := shared.For(t).StartWithWebhook(site.store, flags...)
	second := site.createLabelledShoot(t, "second", stubs)
	assert.EqualValues(t, 1, second.Worker().GetGeneration(), "a replica that does not lead still admits")
	assert.Zero(t, seed.Metric(standby.Metrics(), "controller_runtime_reconcile_total"))

	leader.Stop()
	first.write(rolling, hotfix)
	first.awaitDelivered(map[string]string{rolling: hotfix})
	first.Label(false)
	first.awaitRestored()
	second.Delete()
	second.requireNoCluster()
	assert.Equal(t, http.StatusOK, site.store.REST(http.MethodGet, first.clusterPath(), "").Code)
}
