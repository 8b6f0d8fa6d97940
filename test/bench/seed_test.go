package bench_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/bootstore/bootstore/clients/gardener/test/seed"
	"github.com/bootstore/bootstore/test/fleet"
	"github.com/bootstore/bootstore/test/rig"
)

// BenchmarkFullSeed fails if the reconciler needs 100 MiB for 250 Shoots, or writes more than its Leases at rest.
func BenchmarkFullSeed(b *testing.B) {
	const (
		shoots       = 250
		shootsAtOnce = 10
		poolsEach    = 4
		machineTypes = 2000 // These make a Cluster of 200 KB.
		restTime     = 65 * time.Second
		limitMiB     = 100.0
	)
	server := rig.StartServer(b)
	kube := seed.Start(b, seed.Current)
	reconciler := kube.StartWithWebhook(server, "--leader-elect")
	printHeader("Reconciler with 250 Shoots", "Peak RSS, MiB", "RSS at the end, MiB", "Writes but Leases")
	measure := func(name string, phase func()) (writes []string) {
		before := len(kube.Writes())
		phase()
		peak := memoryMiB(b, reconciler.PID(), "VmHWM")
		writes = kube.Writes()[before:]
		printRow(name, peak, memoryMiB(b, reconciler.PID(), "VmRSS"), len(writes))
		assert.Less(b, peak, limitMiB)
		return writes
	}

	measure("Creation", func() {
		inParallel(b, shootsAtOnce, func(first int) error {
			for i := first; i < shoots; i += shootsAtOnce {
				shoot := kube.NewShoot(fmt.Sprint("shoot--dev--", i), fleet.New(fleet.Bash, poolsEach, uint64(i)))
				shoot.LabelForExtension()
				shoot.SetCluster(seed.Cluster{MachineTypes: machineTypes})
				kube.Create(newExtension(shoot.Namespace, []string{"copy", "stub"}[i%2]))
				shoot.Deploy("reconcile")
				shoot.RunProvider()
			}
			return nil
		})
		awaitEveryPool(b, reconciler, shoots*poolsEach)
		awaitHealthyExtensions(b, kube, shoots)
		reconciler.AwaitRest()
	})
	assert.Empty(b, measure("65 s at rest", func() { time.Sleep(restTime) }))
	writes := measure("Restart", func() {
		reconciler.Stop()
		reconciler.Start()
		awaitEveryPool(b, reconciler, shoots*poolsEach)
		reconciler.AwaitRest()
	})
	for _, write := range writes {
		assert.Equal(b, "create /api/v1/namespaces/bootstore/events", write, "only the leader election may record events")
	}
}

// awaitEveryPool is awaitDelivered with time for a whole seed.
func awaitEveryPool(b *testing.B, reconciler *seed.Reconciler, pools float64) {
	require.Eventually(b, func() bool {
		return seed.Metric(reconciler.Metrics(), `bootstore_gardener_pools\{state="delivered"`) == pools
	}, 10*time.Minute, time.Second)
}

// newExtension returns the Extension that gardenlet makes for a Shoot with this choice.
func newExtension(namespace, deliver string) *unstructured.Unstructured {
	type object = map[string]any
	return &unstructured.Unstructured{Object: object{
		"apiVersion": "extensions.gardener.cloud/v1alpha1",
		"kind":       "Extension",
		"metadata":   object{"namespace": namespace, "name": "bootstore", "annotations": object{seed.Operation: "reconcile"}},
		"spec": object{
			"type":           "bootstore",
			"providerConfig": object{"apiVersion": "bootstore.extensions.gardener.cloud/v1alpha1", "kind": "Config", "deliver": deliver},
		},
	}}
}

func awaitHealthyExtensions(b *testing.B, kube *seed.Seed, count int) {
	rig.Eventually(b, func(t *assert.CollectT) {
		list, err := kube.Dynamic.Resource(seed.Resource("extensions")).List(b.Context(), metav1.ListOptions{})
		require.NoError(t, err)
		text := fmt.Sprint(list.Items)
		assert.Equal(t, count, strings.Count(text, "reason:MachinesCanBoot"))
		assert.Equal(t, count, strings.Count(text, "state:Succeeded"))
	})
}
