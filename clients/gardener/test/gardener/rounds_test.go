//go:build integration

package gardener_test

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"regexp"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/bootstore/bootstore/clients/gardener/test/seed"
	"github.com/bootstore/bootstore/internal/bootlink"
	"github.com/bootstore/bootstore/internal/digest"
	"github.com/bootstore/bootstore/test/fleet"
	"github.com/bootstore/bootstore/test/rig"
)

// checkingProvider stands in for a provider extension, and checks the userData that it reads.
type checkingProvider struct {
	mu sync.Mutex
	// fresh holds for each pool the contents that are not stale.
	fresh map[string][]digest.Digest
	// read is the userData of its last run.
	read    map[string]string
	runs    int
	failing bool
}

// payloadOf returns the digest of what a machine gets from a copy or a stub.
func payloadOf(userData string) digest.Digest {
	for l := range bootlink.PinnedIn([]byte(userData)) {
		return l.Digest
	}
	return digest.Of([]byte(userData))
}

// run polls the Worker, and reconciles it whenever it asks for that, until ctx ends.
func (p *checkingProvider) run(ctx context.Context, t *testing.T, shoot *seed.Shoot) {
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		if shoot.Worker().GetAnnotations()[seed.Operation] == "reconcile" {
			p.locked(func() { p.reconcile(context.WithoutCancel(ctx), t, shoot) })
		}
	}, 15*time.Millisecond)
}

func (p *checkingProvider) reconcile(ctx context.Context, t *testing.T, shoot *seed.Shoot) {
	worker, err := shoot.PickUpOperation(ctx)
	if !assert.NoError(t, err) {
		return
	}
	if !assert.NoError(t, shoot.Report(ctx, "Reconcile", "Processing", worker.GetGeneration()-1)) {
		return
	}
	p.read, err = shoot.Read(ctx, worker)
	assert.NoError(t, err, "the provider met a missing Secret")
	for name, userData := range p.read {
		assert.Contains(t, p.fresh[name], payloadOf(userData), "the provider met stale content in pool %s", name)
	}
	p.runs++
	state := "Succeeded"
	if p.failing {
		state = "Error"
	}
	assert.NoError(t, shoot.Report(ctx, "Reconcile", state, worker.GetGeneration()))
}

func (p *checkingProvider) locked(fn func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	fn()
}

// awaitProvider waits as gardenlet does: until the provider has finished with the Worker that was written.
func awaitProvider(t *testing.T, shoot *seed.Shoot, written *unstructured.Unstructured) {
	rig.Eventually(t, func(t *assert.CollectT) {
		worker := shoot.Worker()
		observed, _, _ := unstructured.NestedInt64(worker.Object, "status", "observedGeneration")
		require.Equal(t, written.GetAnnotations()[seed.Timestamp], worker.GetAnnotations()[seed.Timestamp])
		require.Empty(t, worker.GetAnnotations()[seed.Operation])
		require.Equal(t, worker.GetGeneration(), observed)
	})
}

func TestFiftyRoundsBesideGardenletAndAProvider(t *testing.T) {
	t.Parallel()
	store := rig.StartServer(t)
	kube := seed.Start(t, seed.Both)
	controller := kube.StartWithWebhook(store, "--deliver", "stub", "--cleanup-delay", "5s")
	shoot := kube.NewShoot("shoot", fleet.New(fleet.Bash, 5, 1))
	rng := rand.New(rand.NewPCG(1, 1))
	p := &checkingProvider{fresh: map[string][]digest.Digest{}}
	want := contentOf(shoot.Pools)
	expect := func(name, content string) {
		want[name] = content
		p.locked(func() { p.fresh[name] = append(p.fresh[name], digest.Of([]byte(content))) })
	}
	for name, content := range maps.Clone(want) {
		expect(name, content)
	}
	gardenlet := func() {
		p.locked(func() { p.failing = false })
		shoot.SetCluster(seed.Cluster{State: "Processing"})
		written := shoot.Deploy("reconcile")
		shoot.SetCluster(seed.Cluster{})
		awaitProvider(t, shoot, written)
	}
	written := shoot.Deploy("reconcile")
	ctx, stop := context.WithCancel(t.Context())
	var running sync.WaitGroup
	defer running.Wait()
	defer stop()
	running.Go(func() { p.run(ctx, t, shoot) })
	awaitProvider(t, shoot, written)

	for round := range 50 {
		pool := &shoot.Pools[rng.IntN(len(shoot.Pools))]
		text := fmt.Sprintf("#!/bin/sh\necho round %d\n", round)
		path := poolPath(shoot, *pool)
		switch round % 7 {
		case 0: // a Shoot reconcile with a new source
			pool.Data = []byte(text)
			expect(pool.Name, text)
			gardenlet()
		case 1: // a write, which a reconcile with the same sources must not undo
			expect(pool.Name, text)
			store.REST(http.MethodPut, path+"/userdata", text).JSON(t)
			gardenlet()
		case 2: // a bad write, and a rollback of the Worker that it broke
			good := want[pool.Name]
			revision := store.REST(http.MethodGet, path, "").JSON(t)["revision"]
			p.locked(func() { p.failing = true })
			expect(pool.Name, text)
			store.REST(http.MethodPut, path+"/userdata", text).JSON(t)
			p.awaitContent(t, store, want)
			p.locked(func() { p.failing = false })
			expect(pool.Name, good)
			store.REST(http.MethodPost, path+":rollback", fmt.Sprintf(`{"revision":%v}`, revision)).JSON(t)
		case 3: // a revocation
			store.REST(http.MethodPost, path+":revoke", "").JSON(t)
		case 4: // a source changes in place, around a restart of the store
			store.Kill()
			pool.Data = []byte(text)
			expect(pool.Name, text)
			shoot.WriteSources()
			store.Start()
		case 5: // a write, around a restart of the reconciler
			controller.Kill()
			expect(pool.Name, text)
			store.REST(http.MethodPut, path+"/userdata", text).JSON(t)
			controller.Start()
		case 6: // a Shoot reconcile that the webhook misses, so the provider may get the sources
			controller.Kill()
			for _, pool := range shoot.Pools {
				p.locked(func() { p.fresh[pool.Name] = append(p.fresh[pool.Name], digest.Of(pool.Data)) })
			}
			gardenlet()
			controller.Start()
			shoot.AwaitPushed()
		}
		p.awaitContent(t, store, want)
		awaitProvider(t, shoot, shoot.Worker())
	}

	controller.AwaitRest()
	p.locked(func() {
		t.Logf("%d runs of the provider", p.runs)
		assert.LessOrEqual(t, p.runs, 2*50, "there is no patch loop")
	})
	assert.Equal(t, withoutUserData(shoot.Spec()), withoutUserData(shoot.Worker().Object["spec"]))
	events, err := kube.Kube.CoreV1().Events("shoot").List(t.Context(), metav1.ListOptions{})
	require.NoError(t, err)
	assert.NotRegexp(t, "echo round|"+store.BootAddr, fmt.Sprint(events.Items)+controller.Log())
}

var stubURL = regexp.MustCompile(`http://[^'"\s]+`)

// awaitContent waits until machines would get want. From then on anything else is stale.
func (p *checkingProvider) awaitContent(t *testing.T, store *rig.Server, want map[string]string) {
	rig.Eventually(t, func(t *assert.CollectT) {
		p.locked(func() {
			for name, userData := range p.read {
				if url := stubURL.FindString(userData); url != "" {
					userData = store.Fetch(url).Body
				}
				require.Equal(t, digest.Of([]byte(want[name])), digest.Of([]byte(userData)), name)
			}
			for name := range want {
				p.fresh[name] = []digest.Digest{digest.Of([]byte(want[name]))}
			}
		})
	})
}
