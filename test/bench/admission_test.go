package bench_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/bootstore/bootstore/clients/gardener/test/seed"
	"github.com/bootstore/bootstore/test/fleet"
	"github.com/bootstore/bootstore/test/rig"
)

// newWorkers is how many Workers of each kind are created. Each needs a Secret for every pool, which takes long.
const newWorkers = 3

// BenchmarkWorker times the writes of a Worker, on a seed with Gardener's own CRDs.
func BenchmarkWorker(b *testing.B) {
	w := workerBench{b: b, server: rig.StartServer(b), kube: seed.Start(b, seed.Current)}
	w.reconciler = w.kube.StartWithWebhook(w.server)
	w.noOp = w.kube.StartNoOpWebhook()
	// AwaitIdle needs the reconciler to have reconciled something.
	w.kube.NewShoot("first", fleet.New(fleet.Bash, 1, 1)).Deploy("")

	printHeader("Worker, ms", "Admit a new one", "Admit it unchanged", "The same with a webhook that does nothing", "Ratio",
		"From a write by REST to the Worker")
	for _, deliver := range []string{"copy", "stub"} {
		for _, count := range []int{10, 100, 1000} {
			var shoot *seed.Shoot
			var creations []float64
			for range newWorkers {
				shoot = w.newShoot(deliver, count)
				creations = append(creations, w.timeCreation(shoot, deliver))
			}
			unchanged, baseline := w.timeUnchanged(shoot, deliver)
			push := medians(func() float64 { return w.timePush(shoot) })[0]
			printRow(fmt.Sprintf("%d pools, %s", count, deliver), percentile(creations, 0.5),
				unchanged, baseline, fmt.Sprintf("%.2fx", unchanged/baseline), push)
		}
	}
	require.Zero(b, seed.Metric(w.reconciler.Metrics(), `bootstore_gardener_admissions_total\{result="failed"`))
}

type workerBench struct {
	b          *testing.B
	server     *rig.Server
	kube       *seed.Seed
	reconciler *seed.Reconciler
	noOp       *seed.NoOpWebhook
	// serial makes names and contents unique.
	serial int
}

// newShoot returns a Shoot that has all but its Worker.
func (w *workerBench) newShoot(deliver string, pools int) *seed.Shoot {
	w.serial++
	shoot := w.kube.NewShoot(fmt.Sprint("shoot--dev--", w.serial), fleet.New(fleet.Bash, pools, uint64(w.serial)))
	shoot.LabelForExtension()
	shoot.SetCluster(seed.Cluster{})
	w.kube.Create(newExtension(shoot.Namespace, deliver))
	shoot.WriteSources()
	return shoot
}

// awaitQuiet keeps the work that an earlier write has caused out of the next measurement.
func (w *workerBench) awaitQuiet() {
	const watchDelay = 50 * time.Millisecond // The reconciler is idle until it hears of that write.
	time.Sleep(watchDelay)
	w.reconciler.AwaitIdle()
}

func (w *workerBench) timeCreation(shoot *seed.Shoot, deliver string) float64 {
	w.awaitQuiet()
	var worker *unstructured.Unstructured
	took := millis(func() { worker = shoot.Deploy("reconcile") })
	w.requireAdmitted(worker, deliver)
	shoot.Finish("Succeeded")
	return took
}

// timeUnchanged times gardenlet's write in a reconcile that changes nothing. It sends each request also to a twin of
// the Worker, in a namespace whose webhook does nothing.
func (w *workerBench) timeUnchanged(shoot *seed.Shoot, deliver string) (admitted, baseline float64) {
	twin := w.noOp.NewTwin(shoot)
	generation := shoot.Worker().GetGeneration()
	var patch []byte
	times := medians(
		func() float64 {
			patch = shoot.ReconcilePatch()
			took, worker := w.timePatch(shoot, patch)
			w.requireAdmitted(worker, deliver)
			require.Equal(w.b, generation, worker.GetGeneration(), "the spec is as it was")
			return took
		},
		func() float64 {
			before := w.noOp.Calls()
			took, _ := w.timePatch(twin, patch)
			require.Greater(w.b, w.noOp.Calls(), before)
			return took
		},
	)
	return times[0], times[1]
}

// timePatch times only the API server: the reply is decoded afterwards.
func (w *workerBench) timePatch(shoot *seed.Shoot, patch []byte) (float64, *unstructured.Unstructured) {
	path := "/apis/extensions.gardener.cloud/v1alpha1/namespaces/" + shoot.Namespace + "/workers/" + shoot.WorkerName
	request := w.kube.Kube.RESTClient().Patch(types.MergePatchType).AbsPath(path).Body(patch)
	w.awaitQuiet()
	var reply []byte
	var err error
	took := millis(func() { reply, err = request.DoRaw(w.b.Context()) })
	require.NoError(w.b, err)
	worker := &unstructured.Unstructured{}
	require.NoError(w.b, json.Unmarshal(reply, worker))
	_, err = shoot.Claim(w.b.Context())
	require.NoError(w.b, err)
	return took, worker
}

func (w *workerBench) requireAdmitted(worker *unstructured.Unstructured, deliver string) {
	require.NotEmpty(w.b, worker.GetFinalizers(), "the webhook has claimed the Worker")
	for _, pool := range seed.PoolsOf(worker) {
		require.Equal(w.b, deliver == "stub", strings.HasPrefix(pool.Ref.Name, "bootstore-"))
	}
}

// timePush times a write in bootstore until the Worker has changed.
func (w *workerBench) timePush(shoot *seed.Shoot) float64 {
	shoot.Finish("Succeeded")
	before := shoot.Worker()
	changes, err := shoot.Workers.Watch(w.b.Context(), metav1.ListOptions{ResourceVersion: before.GetResourceVersion()})
	require.NoError(w.b, err)
	defer changes.Stop()
	w.serial++
	route := "/v1/clusters/" + shoot.Namespace + "/pools/" + shoot.Pools[0].Name + "/userdata"
	w.awaitQuiet()
	var change watch.Event
	took := millis(func() {
		w.server.REST(http.MethodPut, route, fmt.Sprint("#!/bin/sh\n#", w.serial)).JSON(w.b)
		change = <-changes.ResultChan()
	})
	require.Equal(w.b, watch.Modified, change.Type)
	require.Greater(w.b, change.Object.(*unstructured.Unstructured).GetGeneration(), before.GetGeneration())
	return took
}
