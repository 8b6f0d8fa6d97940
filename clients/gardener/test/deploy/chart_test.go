//go:build integration

// Package deploy_test checks what is in deploy/, as far as that goes without a container engine.
package deploy_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/yaml"

	"github.com/bootstore/bootstore/clients/gardener/test/seed"
	"github.com/bootstore/bootstore/test/fleet"
	"github.com/bootstore/bootstore/test/rig"
)

const everything = `
server:
  replicas: 3
  redis: {secretName: redis}
  policy: {regions: {me-central2: {tolerations: [{key: ksa-assured-workload}]}}}
boot:
  url: https://localhost:7442/boot
  tlsSecretName: boot-tls
  privateCA: true
  ingress: {enabled: true}
  service: {type: LoadBalancer}
gardener: {deliver: stub}
monitoring: {enabled: true}
vpa: {enabled: true}
`

// needsCRD reports whether Kubernetes itself lacks the object's kind.
func needsCRD(object *unstructured.Unstructured) bool {
	return !scheme.Scheme.Recognizes(object.GroupVersionKind())
}

func specOf(t *testing.T, chart seed.Chart, name string) map[string]any {
	t.Helper()
	require.Contains(t, chart, name)
	return chart[name].Object["spec"].(map[string]any)
}

// assertSpec compares the whole spec of an object with YAML.
func assertSpec(t *testing.T, chart seed.Chart, name, want string) {
	t.Helper()
	spec, err := yaml.Marshal(specOf(t, chart, name))
	require.NoError(t, err)
	assert.YAMLEq(t, want, string(spec), name)
}

func TestTheChartRefusesValuesThatCannotWork(t *testing.T) {
	t.Parallel()
	for values, cause := range map[string]string{
		"server: {replicas: 2}":                                   "need server.redis.secretName",
		"gardener: {deliver: stub}":                               "need boot.url",
		"boot: {url: 'https://a', service: {type: LoadBalancer}}": "boot.tlsSecretName",
		"boot: {url: 'http://a'}":                                 "/boot/url",
		"server: {replica: 2}":                                    "replica",
		"gardener: {replica: 2}":                                  "replica",
		"server: {resources: {limits: {cpu: 1}}}":                 "cpu",
		"gardener: {tokenAudience: a}":                            "needs an issuer with that audience",

		"server: {auth: {issuers: [{url: a, audience: b, jwksFile: c}]}}": "not in server.auth.files",

		"server: {auth: {issuers: [{url: a, audience: b, rules: [{claims: {id: 1}, role: read, clusters: [a]}]}]}}": "claims/id",
	} {
		assert.Contains(t, seed.Helm(t, values).Run(t).Stderr, cause)
	}
}

func TestTheChartIsValidAndItsProgramsDeliver(t *testing.T) {
	t.Parallel()
	for name, values := range map[string]string{"defaults": "", "everything": everything} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			kube := seed.Start(t, seed.RefOnly)
			boot := rig.NewCertificate(t)
			n := newNode(t, seed.Render(t, values), map[string]map[string]string{
				"bootstore-key": {"master.key": rig.ReadFile(t, rig.SharedStore(t, "")[3])},
				"boot-tls": {
					"tls.crt": rig.ReadFile(t, boot.Cert),
					"tls.key": rig.ReadFile(t, boot.Key),
					"ca.crt":  rig.ReadFile(t, boot.CA),
				},
				"redis": {"url": rig.StartRedis(t, "redis-8").URL()},
			})
			assert.NotContains(t, n.chart, "Secret/bootstore-key", "Helm must not own the key")
			if name == "everything" {
				installCRDs(t, kube)
			}
			for _, object := range n.chart {
				renamed := object.DeepCopy()
				renamed.SetName(object.GetName() + "-again") // The seed has the roles already.
				kube.Create(renamed, metav1.DryRunAll)
			}
			for _, deployment := range []string{"bootstore", "bootstore-gardener"} {
				pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: deployment}, Spec: n.podOf(deployment).Spec}
				dryRun := metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}}
				_, err := kube.Kube.CoreV1().Pods(seed.ChartNamespace).Create(t.Context(), pod, dryRun)
				require.NoError(t, err, "the namespace enforces the restricted Pod Security Standard")
			}

			shoot := kube.NewShoot("shoot", []fleet.Pool{{Name: "a", Data: fleet.Script("booted", 5000, 1)}})
			shoot.Deploy("")
			server := n.newPod("bootstore").run()
			n.newPod("bootstore-gardener", "KUBECONFIG="+kube.Kubeconfig).run()
			shoot.AwaitClaimed()
			if name == "everything" {
				shoot.AwaitPushed()
			}
			userData, err := shoot.Read(t.Context(), shoot.Worker())
			require.NoError(t, err)
			assert.Equal(t, name == "everything", len(userData["a"]) < 2000)
			assert.Equal(t, "booted\n", rig.Command{Args: []string{"sh"}, Stdin: []byte(userData["a"])}.Output(t))
			list := rig.Command{Args: []string{server.Path, "list", "--server", n.ports["7440"]}, Env: server.Env}
			assert.Contains(t, list.Output(t), "shoot", "as by kubectl exec")
			if name == "everything" {
				assert.Contains(t, n.scrape("bootstore"), "bootstore_backend_up ")
				assert.Contains(t, n.scrape("bootstore-gardener"), "bootstore_gardener_")
			}
		})
	}
}

func TestAnUpgradeKeepsTheSecretsAndAnUninstallTheData(t *testing.T) {
	t.Parallel()
	kube := seed.Start(t, seed.RefOnly)
	helm := func(args ...string) string {
		command := []string{rig.Tool(t, "helm"), "--kubeconfig", kube.AdminKubeconfig, "--namespace", "default"}
		return rig.Command{Args: append(command, args...), Env: []string{"HOME=" + t.TempDir()}}.Output(t)
	}
	internal := func() map[string][]byte {
		secret, err := kube.Kube.CoreV1().Secrets("default").Get(t.Context(), "store-internal", metav1.GetOptions{})
		require.NoError(t, err)
		return secret.Data
	}
	chart := rig.Path("deploy", "helm", "bootstore")
	assert.Contains(t, helm("install", "store", chart), "bootstore keygen")
	first := internal()
	helm("upgrade", "store", chart, "--reuse-values", "--set", "gardener.replicas=1")
	assert.Equal(t, first, internal())
	helm("uninstall", "store")
	claim, err := kube.Kube.CoreV1().PersistentVolumeClaims("default").Get(t.Context(), "store", metav1.GetOptions{})
	require.NoError(t, err)
	assert.Nil(t, claim.DeletionTimestamp)
}

func TestEachWorkerMeetsTheWebhookOnceAtMost(t *testing.T) {
	t.Parallel()
	const extension = "extensions.gardener.cloud/bootstore"
	for name, c := range map[string]struct {
		selector  string
		namespace labels.Set
		calls     int
	}{
		"not chosen":         {selector: "a=b", namespace: labels.Set{"a": "c"}, calls: 0},
		"by the selector":    {selector: "a=b", namespace: labels.Set{"a": "b"}, calls: 1},
		"by the extension":   {selector: "a=b", namespace: labels.Set{extension: "true"}, calls: 1},
		"with another value": {selector: "a=b", namespace: labels.Set{extension: "true", "a": "c"}, calls: 1},
		"by both":            {selector: "a=b", namespace: labels.Set{extension: "true", "a": "b"}, calls: 1},
		"by one label":       {selector: extension + "=true", namespace: labels.Set{extension: "true"}, calls: 1},
	} {
		chart := seed.Render(t, "gardener: {namespaceSelector: "+c.selector+"}")
		const object = "MutatingWebhookConfiguration/bootstore-gardener"
		calls := 0
		for _, hook := range seed.Decode[admissionregistrationv1.MutatingWebhookConfiguration](t, chart, object).Webhooks {
			selector, err := metav1.LabelSelectorAsSelector(hook.NamespaceSelector)
			require.NoError(t, err)
			if selector.Matches(c.namespace) {
				calls++
			}
		}
		assert.Equal(t, c.calls, calls, name)
	}
}
