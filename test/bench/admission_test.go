package bench_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/bootstore/bootstore/clients/gardener/test/seed"
	"github.com/bootstore/bootstore/test/fleet"
	"github.com/bootstore/bootstore/test/rig"
)

// BenchmarkWorker times the writes of a Worker, on a seed with Gardener's own CRDs. The time for a new Worker is that of
// a single write, because each needs a new Secret for every pool, which takes long.
func BenchmarkWorker(b *testing.B) {
	w := workerBench{b: b, server: rig.StartServer(b), kube: seed.Start(b, seed.Current)}
	w.reconciler = w.kube.StartWithWebhook(w.server)
	w.noOp = w.kube.StartNoOpWebhook()

	w.timeCreation(w.newShoot("stub", 1), "stub") // This opens the connections.

	printHeader("Worker, ms", "Admit a new one", "Admit it unchanged", "The same with a webhook that does nothing", "Ratio",
		"From a write by REST to the Worker")
	for _, deliver := range []string{"copy", "stub"} {
		for _, count := range []int{10, 100, 1000} {
			shoot := w.newShoot(deliver, count)
			creation := w.timeCreation(shoot, deliver)
			unchanged, baseline := w.timeUnchanged(shoot, deliver)
			push := medians(func() float64 { return w.timePush(shoot) })[0]
			printRow(fmt.Sprintf("%d pools, %s", count, deliver), creation,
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

// timeAndSettle times one change of a Worker. It then waits until the controller has dealt with it, which keeps that
// work out of the next measurement.
func (w *workerBench) timeAndSettle(change func()) float64 {
	reconciles := func() float64 {
		return seed.Metric(w.reconciler.Metrics(), `controller_runtime_reconcile_total\{controller="worker"`)
	}
	before := reconciles()
	took := millis(change)
	rig.Eventually(w.b, func(t *assert.CollectT) { assert.Greater(t, reconciles(), before) })
	w.reconciler.AwaitIdle()
	return took
}

func (w *workerBench) timeCreation(shoot *seed.Shoot, deliver string) float64 {
	var worker *unstructured.Unstructured
	took := w.timeAndSettle(func() { worker = shoot.Deploy("reconcile") })
	w.requireAdmitted(worker, deliver)
	return took
}

// pickUp removes the operation annotation, as a provider does. A Worker without a status then counts as idle.
func (w *workerBench) pickUp(shoot *seed.Shoot) {
	w.timeAndSettle(func() {
		_, err := shoot.PickUpOperation(w.b.Context())
		require.NoError(w.b, err)
	})
}

// timeUnchanged times gardenlet's write in a reconcile that changes nothing. It sends each request also to a twin of
// the Worker, in a namespace whose webhook does nothing.
func (w *workerBench) timeUnchanged(shoot *seed.Shoot, deliver string) (admitted, baseline float64) {
	twin := w.noOp.NewTwin(shoot)
	generation := shoot.Worker().GetGeneration()
	var patch []byte
	times := medians(
		func() float64 {
			w.pickUp(shoot)
			patch = shoot.ReconcilePatch()
			took, worker := w.timePatch(shoot, patch)
			w.requireAdmitted(worker, deliver)
			require.Equal(w.b, generation, worker.GetGeneration(), "the spec is as it was")
			return took
		},
		func() float64 {
			w.pickUp(twin)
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
	var reply []byte
	took := w.timeAndSettle(func() {
		var err error
		reply, err = request.DoRaw(w.b.Context())
		require.NoError(w.b, err)
	})
	worker := &unstructured.Unstructured{}
	require.NoError(w.b, json.Unmarshal(reply, worker))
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
	w.pickUp(shoot)
	before := shoot.Worker()
	changes, err := shoot.Workers.Watch(w.b.Context(), metav1.ListOptions{ResourceVersion: before.GetResourceVersion()})
	require.NoError(w.b, err)
	defer changes.Stop()
	w.serial++
	route := "/v1/clusters/" + shoot.Namespace + "/pools/" + shoot.Pools[0].Name + "/userdata"
	var change watch.Event
	took := w.timeAndSettle(func() {
		w.server.REST(http.MethodPut, route, fmt.Sprint("#!/bin/sh\n#", w.serial)).JSON(w.b)
		change = <-changes.ResultChan()
	})
	require.Equal(w.b, watch.Modified, change.Type)
	require.Greater(w.b, change.Object.(*unstructured.Unstructured).GetGeneration(), before.GetGeneration())
	return took
}
