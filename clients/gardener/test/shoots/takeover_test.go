//go:build integration

package shoots_test

import (
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/bootstore/bootstore/clients/gardener/test/gardenlet"
	"github.com/bootstore/bootstore/clients/gardener/test/seed"
	"github.com/bootstore/bootstore/test/fleet"
	"github.com/bootstore/bootstore/test/rig"
)

var releasedPrograms = flag.String("released-programs", "",
	"folder with the programs of version 0.1.0, with which to write testdata/0.1.0 where it is missing")

// fixtureBootURL is in the fixtures' stubs. Nothing listens there.
const fixtureBootURL = "http://localhost:1"

// fixture is a Worker that the reconciler of version 0.1.0 changed, in the folder that also has its store's files.
// Its first pool has a hotfix.
type fixture struct {
	Annotations map[string]string `json:"annotations"`
	Pools       []any             `json:"pools"`
	// PoolsBefore are the pools as Gardener wrote them.
	PoolsBefore []any `json:"poolsBefore"`
	// Secrets are Gardener's sources, and bootstore's own.
	Secrets []corev1.Secret `json:"secrets"`
}

var storeFiles = []string{"store.db", "master.key", "admin.token"}

func fixtureFolder(name string) string { return filepath.Join("testdata", "0.1.0", name) }

func poolsIn(plane *seed.ControlPlane) []any {
	return plane.Worker().Object["spec"].(map[string]any)["pools"].([]any)
}

// writeFixture runs the released programs on a Worker, if the flag names them and the fixture is missing.
func writeFixture(t *testing.T, name, mode string, plane *seed.ControlPlane) {
	if _, err := os.Stat(fixtureFolder(name)); err == nil || *releasedPrograms == "" {
		return
	}
	require.NoError(t, os.MkdirAll(fixtureFolder(name), 0o750))
	written := fixture{PoolsBefore: poolsIn(plane)}
	store := rig.NewServer(t, nil, "--boot-url", fixtureBootURL)
	store.Path = filepath.Join(*releasedPrograms, "bootstore")
	store.Start()
	plane.Label(true)
	reconciler := rig.NewProcess(t, filepath.Join(*releasedPrograms, "bootstore-gardener"), "--deliver", mode,
		"--kubeconfig", plane.AdminKubeconfig, "--server", store.GRPCAddr, "--token-file", store.TokenFile)
	reconciler.Launch()
	awaitGeneration := func(generation int) {
		gardenlet.Eventually(t, func(t *assert.CollectT) { assert.EqualValues(t, generation, plane.Worker().GetGeneration()) })
	}
	awaitGeneration(2)
	store.Put(plane.Namespace, seed.PoolsOf(plane.Worker())[0].Name, []byte(hotfix))
	awaitGeneration(3)
	reconciler.Stop()
	store.Stop()

	written.Annotations = plane.Worker().GetAnnotations()
	written.Pools = poolsIn(plane)
	secrets, err := plane.Secrets.List(t.Context(), metav1.ListOptions{})
	require.NoError(t, err)
	for _, secret := range secrets.Items {
		if strings.HasPrefix(secret.Name, "bootstore-") || strings.HasSuffix(secret.Name, "-init") {
			secret.ObjectMeta = metav1.ObjectMeta{Name: secret.Name, Labels: secret.Labels, Annotations: secret.Annotations}
			written.Secrets = append(written.Secrets, secret)
		}
	}
	text, err := json.MarshalIndent(written, "", " ")
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(filepath.Join(fixtureFolder(name), "worker.json"), text, 0o600))
	copyStoreFiles(t, store.Dir, fixtureFolder(name))
	t.Skip("The fixture is written. Run the test again without the flag.")
}

func copyStoreFiles(t *testing.T, from, to string) {
	for _, file := range storeFiles {
		require.NoError(t, os.WriteFile(filepath.Join(to, file), []byte(rig.ReadFile(t, filepath.Join(from, file))), 0o600))
	}
}

// loadFixture makes a Worker and its Secrets what the released reconciler left, and asks for a run of the provider.
func loadFixture(t *testing.T, name string, plane *seed.ControlPlane) fixture {
	var loaded fixture
	require.NoError(t, json.Unmarshal([]byte(rig.ReadFile(t, filepath.Join(fixtureFolder(name), "worker.json"))), &loaded))
	worker := plane.Worker()
	for _, secret := range loaded.Secrets {
		if strings.HasPrefix(secret.Name, "bootstore-") {
			secret.OwnerReferences = []metav1.OwnerReference{
				{APIVersion: worker.GetAPIVersion(), Kind: worker.GetKind(), Name: worker.GetName(), UID: worker.GetUID()},
			}
		}
		_, err := plane.Secrets.Create(t.Context(), &secret, metav1.CreateOptions{})
		if apierrors.IsAlreadyExists(err) {
			_, err = plane.Secrets.Update(t.Context(), &secret, metav1.UpdateOptions{})
		}
		require.NoError(t, err)
	}
	loaded.Annotations[seed.Operation] = "reconcile"
	delete(loaded.Annotations, seed.Timestamp) // Gardener compares it with this machine's clock.
	patch, err := json.Marshal(map[string]any{
		"metadata": map[string]any{"annotations": loaded.Annotations},
		"spec":     map[string]any{"pools": loaded.Pools},
	})
	require.NoError(t, err)
	plane.Patch(string(patch))
	return loaded
}

func startFixtureStore(t *testing.T, name string) *rig.Server {
	store := rig.NewServer(t, nil)
	copyStoreFiles(t, fixtureFolder(name), store.Dir)
	store.Start()
	return store
}

// awaitPoolsBefore waits until the Worker has exactly the pools that Gardener wrote.
func (f fixture) awaitPoolsBefore(t *testing.T, plane *seed.ControlPlane) {
	t.Helper()
	want, err := json.Marshal(f.PoolsBefore)
	require.NoError(t, err)
	gardenlet.Eventually(t, func(t *assert.CollectT) {
		got, err := json.Marshal(poolsIn(plane))
		require.NoError(t, err)
		assert.JSONEq(t, string(want), string(got))
	})
}

func testTakeover(t *testing.T, shared *gardenlet.Seed, mode string) {
	site := &site{Seed: shared}
	s := site.newShoot(t, "released-"+mode, mode)
	s.Reconcile()
	writeFixture(t, mode, mode, s.ControlPlane)
	old := loadFixture(t, mode, s.ControlPlane)
	s.AwaitProvider()
	machines := s.Machines(t)
	s.store = startFixtureStore(t, mode)
	oldUserData := strings.ReplaceAll(s.Classes(t)[rolling], fixtureBootURL, "http://"+s.store.BootAddr)
	assert.Equal(t, hotfix, s.boot(t, oldUserData))

	s.Label(true)
	shared.For(t).StartReconciler(s.store, "--deliver", mode, "--pace", "0", "--cleanup-delay", "1s")
	s.AwaitClaimed()
	s.awaitDelivered(map[string]string{rolling: hotfix})
	assert.EqualValues(t, 2, s.stored(t)[rolling].GetRevision())
	assert.EqualValues(t, 1, s.stored(t)[inPlace].GetRevision())
	s.awaitStore(s.clusterPath(), `"shootUid":"`+string(s.Object.UID))
	s.write(inPlace, hotfix)
	s.awaitDelivered(map[string]string{rolling: hotfix, inPlace: hotfix})

	s.Label(false)
	s.awaitRestored()
	old.awaitPoolsBefore(t, s.ControlPlane)
	assert.Equal(t, machines, s.Machines(t))
	s.Delete()
}

// Uninstall needs neither a reconciler nor a store.
func testUninstallOfReleasedWorker(t *testing.T, shared *gardenlet.Seed) {
	site := &site{Seed: shared}
	s := site.newShoot(t, "released-"+stubs, stubs)
	s.Reconcile()
	old := loadFixture(t, stubs, s.ControlPlane)
	s.AwaitProvider()
	s.Label(true)
	uninstall := rig.Command{Args: []string{rig.Binary(t, "bootstore-gardener"), "uninstall", "--kubeconfig", s.AdminKubeconfig}}
	assert.Contains(t, uninstall.Output(t), "Restored Worker "+s.Namespace)
	s.awaitRestored()
	old.awaitPoolsBefore(t, s.ControlPlane)
}

// With inline userData, the only copy of what Gardener wrote is in bootstore's archive.
func TestTakeoverOfInlineUserData(t *testing.T) {
	t.Parallel()
	const name = "inline"
	kube := seed.Start(t, seed.InlineOnly)
	standIn := kube.NewShoot(name, fleet.New(fleet.Bash, 2, 1))
	standIn.Deploy("")
	writeFixture(t, name, stubs, standIn.ControlPlane)
	old := loadFixture(t, name, standIn.ControlPlane)
	standIn.Finish("Succeeded")
	store := startFixtureStore(t, name)

	kube.StartReconciler(store, "--deliver", stubs, "--pace", "0")
	standIn.AwaitClaimed()
	gardenlet.Eventually(t, func(t *assert.CollectT) {
		link := linkIn(store, string(seed.PoolsOf(standIn.Worker())[0].UserData))
		require.NotEmpty(t, link)
		assert.Equal(t, hotfix, store.Fetch(link).Body)
	})
	standIn.Finish("Succeeded")
	store.Kill()
	standIn.Label(false)
	old.awaitPoolsBefore(t, standIn.ControlPlane)
}
