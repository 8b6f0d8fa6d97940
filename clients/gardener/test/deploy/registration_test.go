//go:build integration

package deploy_test

import (
	"crypto/tls"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gardener/gardener/pkg/chartrenderer"
	"github.com/gardener/gardener/pkg/extensions"
	healthutils "github.com/gardener/gardener/pkg/resourcemanager/controller/health/utils"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/version"
	"sigs.k8s.io/yaml"

	"github.com/bootstore/bootstore/clients/gardener/test/seed"
	"github.com/bootstore/bootstore/test/fleet"
	"github.com/bootstore/bootstore/test/rig"
)

const (
	bootHost = "bootstore." + ingressDomain
	stubs    = "gardener: {deliver: stub}"
)

// webhookConfiguration returns the only one in the seed.
func (l *landscape) webhookConfiguration() admissionregistrationv1.MutatingWebhookConfiguration {
	list, err := l.Kube.AdmissionregistrationV1().MutatingWebhookConfigurations().List(l.t.Context(), metav1.ListOptions{})
	require.NoError(l.t, err)
	require.Len(l.t, list.Items, 1)
	return list.Items[0]
}

func (l *landscape) claim() *corev1.PersistentVolumeClaim {
	claims := l.Kube.CoreV1().PersistentVolumeClaims(seed.ChartNamespace)
	claim, err := claims.Get(l.t.Context(), "bootstore", metav1.GetOptions{})
	require.NoError(l.t, err)
	return claim
}

// awaitRights waits until the API server's authorizer has seen each role that the init container needs.
func (l *landscape) awaitRights() {
	for _, right := range []authorizationv1.ResourceAttributes{
		{Verb: "create", Resource: "persistentvolumeclaims", Namespace: seed.ChartNamespace},
		{
			Verb:     "update",
			Group:    admissionregistrationv1.GroupName,
			Resource: "mutatingwebhookconfigurations",
			Name:     l.webhookConfiguration().Name,
		},
	} {
		review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
			User:               "system:serviceaccount:bootstore:bootstore-gardener",
			ResourceAttributes: &right,
		}}
		rig.Eventually(l.t, func(t *assert.CollectT) {
			reply, err := l.Kube.AuthorizationV1().SubjectAccessReviews().Create(l.t.Context(), review, metav1.CreateOptions{})
			require.NoError(t, err)
			require.True(t, reply.Status.Allowed, right.Resource)
		})
	}
}

// prepare runs the init containers of several reconcilers at once. It returns their pods and their logs.
func (l *landscape) prepare(n *node, replicas int) (pods []*pod, logs string) {
	l.awaitRights()
	var processes []*rig.Process
	for range replicas {
		p := n.newPod("bootstore-gardener", "KUBECONFIG="+l.Kubeconfig)
		pods = append(pods, p)
		processes = append(processes, p.launch(p.spec.InitContainers[0]))
	}
	for _, process := range processes {
		require.Zero(l.t, process.Wait(), process.Log())
		logs += process.Log()
	}
	n.secrets = l.secrets()
	return pods, logs
}

// requireTrustedWebhook checks that the seed's webhook configuration has the CA of the running reconciler.
func (l *landscape) requireTrustedWebhook(n *node) {
	for _, hook := range l.webhookConfiguration().Webhooks {
		service := hook.ClientConfig.Service
		settings := trusting(l.t, service.Name+"."+service.Namespace+".svc", string(hook.ClientConfig.CABundle))
		requireServed(n, "9443", *service.Path, settings)
	}
}

// requireServed waits for a reply, and returns it. The client's clock is a century ahead.
func requireServed(n *node, port, path string, settings *tls.Config) (body string) {
	settings.Time = func() time.Time { return time.Now().AddDate(100, 0, 0) }
	rig.Eventually(n.t, func(t *assert.CollectT) {
		var err error
		body, err = n.get(port, path, settings)
		require.NoError(t, err)
	})
	return body
}

// bootSecret returns the files of the Secret that the server has for its boot listener.
func (n *node) bootSecret() map[string]string {
	volumes := n.podOf("bootstore").Spec.Volumes
	index := slices.IndexFunc(volumes, func(volume corev1.Volume) bool { return volume.Name == "boot" })
	require.GreaterOrEqual(n.t, index, 0)
	return n.secret(volumes[index].Secret.SecretName)
}

func TestARegistrationInstallsItselfAndOutlastsItsRemoval(t *testing.T) {
	t.Parallel()
	l := newLandscape(t)
	l.register("bootstore-first", stubs)
	n := newNode(t, l.install(), nil)

	t.Log("the manifest and the chart are valid")
	l.Create(seed.ParseChart(t, extensionManifest(t))["Extension/bootstore"], metav1.DryRunAll)
	assert.Equal(t, n.chart, l.render(), "a second rendering")
	assert.Subset(t, slices.Collect(maps.Keys(n.chart)), []string{
		"Gateway/bootstore-boot", "ServiceMonitor/bootstore", "PrometheusRule/bootstore-seed", "VerticalPodAutoscaler/bootstore",
	})
	for _, object := range n.chart {
		assert.NotEqual(t, "Secret", object.GetKind())
		renamed := object.DeepCopy()
		renamed.SetName(object.GetName() + "-again")
		l.Create(renamed, metav1.DryRunAll)
	}
	server := seed.Decode[appsv1.Deployment](t, n.chart, "Deployment/bootstore")
	_, err := healthutils.CheckHealth(&server)
	require.NoError(t, err, "a server without a ready pod must not hold back Shoots")

	t.Log("replicas that start at once agree on one set of keys")
	pods, logs := l.prepare(n, 3)
	made := l.secrets()
	require.Len(t, made, 3)
	assert.Equal(t, 3, strings.Count(logs, "created a Secret"))
	for _, p := range pods {
		assert.Equal(t, made["bootstore-internal"]["token"], rig.ReadFile(t, p.dirs["internal"]+"/token"))
	}
	assert.ElementsMatch(t, []string{"ca.crt", "tls.crt", "tls.key"}, slices.Collect(maps.Keys(n.bootSecret())))
	claim := l.claim()
	assert.Equal(t, "1Gi", claim.Spec.Resources.Requests.Storage().String())
	assert.Nil(t, claim.Spec.StorageClassName, "the seed's default class")

	t.Log("a Shoot gets a stub for the seed's own name")
	payload := fleet.Script("booted", 5000, 1)
	shoot := l.NewShoot("shoot", []fleet.Pool{{Name: "a", Data: payload}})
	shoot.Deploy("")
	running := []*rig.Process{n.newPod("bootstore").run(), pods[0].run()}
	shoot.AwaitClaimed()
	shoot.AwaitPushed()
	userData, err := shoot.Read(t.Context(), shoot.Worker())
	require.NoError(t, err)
	link := regexp.MustCompile(`https://` + regexp.QuoteMeta(bootHost) + `(/[\w/.-]+)`).FindStringSubmatch(userData["a"])
	require.NotNil(t, link, userData["a"])
	ca := n.bootSecret()["ca.crt"]
	assert.Contains(t, userData["a"], strings.Split(ca, "\n")[3], "the stub must carry the CA")
	assert.Equal(t, string(payload), requireServed(n, "7442", link[1], trusting(t, bootHost, ca)))
	assert.Contains(t, n.scrape("bootstore"), "bootstore_backend_up ")

	t.Log("the heartbeat is where gardenlet looks for it")
	rig.Eventually(t, func(t *assert.CollectT) {
		leases := l.Kube.CoordinationV1().Leases("extension-bootstore-first")
		_, err := leases.Get(l.t.Context(), extensions.HeartBeatResourceName, metav1.GetOptions{})
		require.NoError(t, err)
	})

	t.Log("the webhook keeps its CA when Gardener applies the chart again")
	l.install()
	l.requireTrustedWebhook(n)

	t.Log("a removal leaves the namespace, the keys and the volume")
	for _, process := range running {
		process.Stop()
	}
	l.unregister()
	assert.False(t, l.isDeleted(seed.ChartNamespace))
	assert.Equal(t, made, l.secrets())
	assert.Equal(t, claim, l.claim())

	t.Log("the next registration serves the old stub")
	l.register("bootstore-second", stubs)
	n.chart = l.install()
	l.prepare(n, 1)
	assert.Equal(t, made, l.secrets())
	assert.Equal(t, claim, l.claim())
	n.newPod("bootstore").run()
	assert.Equal(t, string(payload), requireServed(n, "7442", link[1], trusting(t, bootHost, ca)))

	t.Log("another selector and boot URL get a webhook configuration and a certificate of their own")
	l.setValues("{gardener: {namespaceSelector: a=b}, boot: {url: 'https://other.example.com'}}")
	n.chart = l.install()
	pods, _ = l.prepare(n, 1)
	assert.Equal(t, map[string]string{"a": "b"}, l.webhookConfiguration().Webhooks[0].NamespaceSelector.MatchLabels)
	pods[0].run()
	l.requireTrustedWebhook(n)
	assert.NotEqual(t, ca, n.bootSecret()["ca.crt"])
	assert.Subset(t, l.secrets(), made)

	t.Log("a lost key is reported, and not replaced")
	err = l.Kube.CoreV1().Secrets(seed.ChartNamespace).Delete(t.Context(), "bootstore-key", metav1.DeleteOptions{})
	require.NoError(t, err)
	_, logs = l.prepare(n, 1)
	assert.Contains(t, logs, "the key is missing")
	assert.NotContains(t, l.secrets(), "bootstore-key")
}

func TestEachSeedGetsTheBootURLThatItCanServe(t *testing.T) {
	t.Parallel()
	const (
		fromGardenlet = "gardener: {deliver: stub, version: v1, seed: {name: a, ingressDomain: a.example}, aLaterKey: 1}\n"
		noURL         = "--boot-url=https://localhost:7442"
	)
	archive := packageChart(t)
	renderer := chartrenderer.NewWithServerVersion(&version.Info{GitVersion: "v1.34.0", Major: "1", Minor: "34"})
	for name, c := range map[string]struct {
		values        string
		want, wantNot []string
	}{
		"by default, under its ingress domain": {
			values: fromGardenlet + "boot: {istio: {enabled: true}, exceptSeeds: [b]}",
			want:   []string{"--boot-url=https://bootstore.a.example", "--boot-host=bootstore.a.example", "--copies-only=false"},
		},
		"none if machines cannot reach it": {
			values:  fromGardenlet + "boot: {istio: {enabled: true}, exceptSeeds: [a]}",
			want:    []string{noURL, "--copies-only=true"},
			wantNot: []string{"kind: Gateway", "--boot-host", "--boot-ca"},
		},
		"none without a gateway": {
			values: fromGardenlet,
			want:   []string{noURL, "--copies-only=true"},
		},
		"none without an ingress domain": {
			values:  "gardener: {deliver: stub, version: v1}\nboot: {istio: {enabled: true}}",
			want:    []string{noURL, "--copies-only=true"},
			wantNot: []string{"kind: Gateway"},
		},
		"with the operator's certificate": {
			values:  fromGardenlet + "boot: {istio: {enabled: true}, tlsSecretName: own}",
			want:    []string{`secretName: "own"`},
			wantNot: []string{"--boot-host", "--boot-ca"},
		},
		"and with Redis no key of its own": {
			values:  fromGardenlet + "server: {redis: {secretName: redis}}",
			want:    []string{"prepare-seed"},
			wantNot: []string{"--key-secret"},
		},
	} {
		var values map[string]any
		require.NoError(t, yaml.Unmarshal([]byte(c.values), &values))
		release, err := renderer.RenderArchive(archive, "bootstore", "extension-bootstore-abcde", values)
		require.NoError(t, err, name)
		for _, text := range c.want {
			assert.Contains(t, string(release.Manifest()), text, name)
		}
		for _, text := range c.wantNot {
			assert.NotContains(t, string(release.Manifest()), text, name)
		}
	}
}
