package bench_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/bootstore/bootstore/clients/gardener/test/seed"
	"github.com/bootstore/bootstore/test/fleet"
	"github.com/bootstore/bootstore/test/rig"
)

// deployHundredWorkers deploys 100 Workers with 10 pools each.
func deployHundredWorkers(kube *seed.Seed) (shoots []*seed.Shoot) {
	for i := range 100 {
		shoots = append(shoots, kube.NewShoot(fmt.Sprint("shoot", i), fleet.New(fleet.Bash, 10, uint64(i))))
		shoots[i].Deploy("")
	}
	return shoots
}

func awaitDelivered(reconciler *seed.Reconciler, pools float64) {
	reconciler.Await(func() bool {
		time.Sleep(20 * time.Millisecond)
		return seed.Metric(reconciler.Metrics(), `bootstore_gardener_pools\{state="delivered"`) == pools
	})
}

func BenchmarkCrowdedSeed(b *testing.B) {
	server := rig.StartServer(b)
	kube := seed.Start(b, seed.RefOnly)
	deployHundredWorkers(kube)
	reconciler := kube.StartReconciler(server)
	awaitDelivered(reconciler, 1000)
	printHeader("Reconciler with 100 Workers of 10 pools", "Start to rest, ms", "Peak RSS, MiB", "API requests", "Writes")
	printRow("First adoption", "", memoryMiB(b, reconciler.PID(), "VmHWM"), len(kube.Requests()), len(kube.Writes()))
	restart := func(name string) {
		var requests, writes int
		took := medians(func() float64 {
			reconciler.Stop()
			requests = len(kube.Requests())
			writes = len(kube.Writes())
			return millis(func() {
				reconciler.Start()
				awaitDelivered(reconciler, 1000)
			})
		})[0]
		reconciler.AwaitRest()
		printRow(name, took, memoryMiB(b, reconciler.PID(), "VmHWM"), len(kube.Requests())-requests, len(kube.Writes())-writes)
	}
	restart("Restart")

	var crds []*apiextensionsv1.CustomResourceDefinition
	for i := range 700 {
		group := fmt.Sprintf("g%d.example.com", i/10)
		anyObject := apiextensionsv1.JSONSchemaProps{Type: "object"}
		crds = append(crds, seed.NewCRD(group, fmt.Sprint("Thing", i), apiextensionsv1.NamespaceScoped, anyObject))
	}
	kube.Install(crds...)
	inParallel(b, 10, func(worker int) error {
		for i := worker; i < 10_000; i += 10 {
			secrets := kube.Kube.CoreV1().Secrets(fmt.Sprint("shoot", i%100))
			secret := newSecret(fmt.Sprint("other", i), thousandPools[0].Data[:2000])
			if _, err := secrets.Create(b.Context(), secret, metav1.CreateOptions{}); err != nil {
				return err
			}
		}
		return nil
	})
	restart("Restart among 700 CRDs and 10,000 Secrets")
	before := len(kube.Requests())
	time.Sleep(30 * time.Second)
	printRow("30 s at rest", "", "", len(kube.Requests())-before, "")
}

// BenchmarkEtcdBytes adds up objects in the forms that etcd holds: JSON for a Worker, protobuf for a Secret.
func BenchmarkEtcdBytes(b *testing.B) {
	// The oldest schema drops each pool's reference, with a warning that would break up the table.
	rest.SetDefaultWarningHandler(rest.NoWarnings{})
	printHeader("100 pools in 3 zones, KiB", "Worker", "Gardener's Secrets", "bootstore's", "MachineClass Secrets", "All")
	labels := map[string]string{"none": "without bootstore", "copy": "copies", "stub": "stubs"}
	for _, schema := range []seed.Schema{seed.InlineOnly, seed.Both, seed.RefOnly} {
		server := rig.StartServer(b)
		kube := seed.Start(b, schema)
		for _, mode := range []string{"none", "copy", "stub"} {
			if mode == "copy" && !schema.HasRef {
				continue // it changes nothing
			}
			shoot := kube.NewShoot(mode, fleet.New(fleet.Bash, 100, 1))
			// Gardener keeps these Secrets also where the Worker cannot refer to them.
			sources := *shoot
			sources.Seed = new(*kube)
			sources.Schema.HasRef = true
			sources.WriteSources()
			shoot.Deploy("")
			if mode != "none" {
				reconciler := kube.StartReconciler(server, "--deliver", mode, "--providers-read-refs",
					"--namespace-selector", "kubernetes.io/metadata.name="+mode)
				awaitDelivered(reconciler, 100)
				reconciler.Stop()
			}
			printEtcdBytes(b, schema.Version+", "+labels[mode], shoot)
		}
	}
}

// printEtcdBytes creates the MachineClass Secrets that a provider would, and prints the sizes of a shoot's objects.
func printEtcdBytes(b *testing.B, label string, shoot *seed.Shoot) {
	ctx := b.Context()
	worker := shoot.Worker()
	delivered, err := shoot.Read(ctx, worker)
	require.NoError(b, err)
	for pool, userData := range delivered {
		for zone := range 3 {
			secret := newSecret(fmt.Sprint("class-", pool, "-z", zone), []byte(userData))
			_, err := shoot.Secrets.Create(ctx, secret, metav1.CreateOptions{})
			require.NoError(b, err)
		}
	}

	workerJSON, err := json.Marshal(worker)
	require.NoError(b, err)
	workerKiB := float64(len(workerJSON)) / 1024
	secrets, err := shoot.Secrets.List(ctx, metav1.ListOptions{})
	require.NoError(b, err)
	totalKiB := workerKiB
	kibByPrefix := map[string]float64{}
	for _, secret := range secrets.Items {
		prefix, _, _ := strings.Cut(secret.Name, "-")
		kib := float64(secret.Size()) / 1024
		kibByPrefix[prefix] += kib
		totalKiB += kib
	}
	printRow(label, workerKiB, kibByPrefix["osc"], kibByPrefix["bootstore"], kibByPrefix["class"], totalKiB)
}

// usageSamples collects the CPU and memory use of one program.
type usageSamples struct {
	name               string
	pid                int
	lastCPUTime        time.Duration
	millicores, rssMiB []float64
}

// sample records the use in the period since the last call. The first call only starts a period.
func (u *usageSamples) sample(b *testing.B, period time.Duration) {
	now := cpuTime(b, u.pid)
	if u.lastCPUTime != 0 {
		u.millicores = append(u.millicores, millicores(now-u.lastCPUTime, period))
		u.rssMiB = append(u.rssMiB, memoryMiB(b, u.pid, "VmRSS"))
	}
	u.lastCPUTime = now
}

// BenchmarkSizing simulates a busy seed: 100 Workers, a Shoot reconcile every 5 s, a write every 10 s and five boots a second.
func BenchmarkSizing(b *testing.B) {
	certificate := rig.NewCertificate(b)
	s := startEmpty(b, embedded, certificate)
	kube := seed.Start(b, seed.RefOnly)
	shoots := deployHundredWorkers(kube)
	reconciler := kube.StartWithWebhook(s.Server, "--pace", "0", "--deliver", "stub")
	awaitDelivered(reconciler, 1000)
	var pools []fleet.Pool
	for _, shoot := range shoots {
		storedPools, err := s.API.Pools(b.Context(), shoot.Namespace)
		require.NoError(b, err)
		for _, stored := range storedPools {
			i := slices.IndexFunc(shoot.Pools, func(pool fleet.Pool) bool { return pool.Name == stored.GetName() })
			s.stored = append(s.stored, stored)
			pools = append(pools, shoot.Pools[i])
		}
	}
	boot, _ := s.links(pools, certificate).connector(newConnection)()
	programs := []*usageSamples{{name: "bootstore", pid: s.PID()}, {name: "bootstore-gardener", pid: reconciler.PID()}}

	const (
		bootEvery    = time.Second / 5
		period       = 5 * time.Second
		ticksAPeriod = int(period / bootEvery)
		lastTick     = int(2 * time.Minute / bootEvery)
	)
	ticker := time.NewTicker(bootEvery)
	defer ticker.Stop()
	for tick := 0; tick <= lastTick; tick++ {
		<-ticker.C
		require.NoError(b, boot(tick*13))
		if tick%ticksAPeriod != 0 {
			continue
		}
		for _, program := range programs {
			program.sample(b, period)
		}
		periodNumber := tick / ticksAPeriod
		shoot := shoots[periodNumber%len(shoots)]
		shoot.Deploy("reconcile")
		shoot.Finish("Succeeded")
		if periodNumber%2 == 0 {
			s.Put(shoot.Namespace, shoot.Pools[0].Name, fleet.Script("edit", 11_000, uint64(tick)))
		}
	}
	printHeader("95th percentile", "Millicores", "RSS, MiB")
	for _, program := range programs {
		printRow(program.name, percentile(program.millicores, 0.95), percentile(program.rssMiB, 0.95))
	}
}
