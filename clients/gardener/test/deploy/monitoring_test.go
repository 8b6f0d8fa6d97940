//go:build integration

package deploy_test

import (
	"crypto/tls"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/bootstore/bootstore/clients/gardener/test/seed"
	"github.com/bootstore/bootstore/test/rig"
)

const monitored = "monitoring: {enabled: true}"

// serviceMonitor has the fields of a ServiceMonitor that say how to scrape.
type serviceMonitor struct {
	Spec struct {
		Selector  metav1.LabelSelector `json:"selector"`
		Endpoints []struct {
			Port      string `json:"port"`
			Scheme    string `json:"scheme"`
			TLSConfig *struct {
				ServerName string `json:"serverName"`
				CA         struct {
					Secret corev1.SecretKeySelector `json:"secret"`
				} `json:"ca"`
			} `json:"tlsConfig"`
		} `json:"endpoints"`
	} `json:"spec"`
}

// ruleFile is a Prometheus rule file, and the spec of a PrometheusRule.
type ruleFile struct {
	Groups []struct {
		Name  string           `json:"name"`
		Rules []map[string]any `json:"rules"`
	} `json:"groups"`
}

// scrapedPort returns the port that the ServiceMonitor of this name leads to, through the Service of the same name.
func scrapedPort(t *testing.T, chart seed.Chart, name string) int {
	monitor := seed.Decode[serviceMonitor](t, chart, "ServiceMonitor/"+name).Spec
	service := seed.Decode[corev1.Service](t, chart, "Service/"+name)
	require.Equal(t, service.Labels, monitor.Selector.MatchLabels)
	require.Len(t, monitor.Endpoints, 1)
	for _, port := range service.Spec.Ports {
		if port.Name == monitor.Endpoints[0].Port {
			return int(port.Port)
		}
	}
	require.FailNow(t, "the Service lacks the ServiceMonitor's port", name)
	return 0
}

// scrape fetches the metrics of a running program as its ServiceMonitor says.
func (n *node) scrape(name string) string {
	endpoint := seed.Decode[serviceMonitor](n.t, n.chart, "ServiceMonitor/"+name).Spec.Endpoints[0]
	var settings *tls.Config
	if endpoint.Scheme == "https" {
		ca := endpoint.TLSConfig.CA.Secret
		settings = trusting(n.t, endpoint.TLSConfig.ServerName, n.secret(ca.Name)[ca.Key])
	}
	page, err := n.get(strconv.Itoa(scrapedPort(n.t, n.chart, name)), "/metrics", settings)
	require.NoError(n.t, err)
	return page
}

func TestTheSeedPrometheusFindsAndReachesTheDocumentedInstall(t *testing.T) {
	t.Parallel()
	manual := rig.ReadFile(t, rig.Path("docs", "operations.md"))
	assert.Regexp(t, `(?m)^helm install .* --set monitoring\.enabled=true`, manual)
	assert.Regexp(t, `(?m)^kubectl label namespace bootstore gardener\.cloud/role=extension`, manual)

	const policy = "networking.resources.gardener.cloud/"
	chart := seed.Render(t, monitored)
	for _, name := range []string{"bootstore", "bootstore-gardener"} {
		ports := fmt.Sprintf(`[{"protocol":"TCP","port":%d}]`, scrapedPort(t, chart, name))
		assert.Equal(t, "seed", chart["ServiceMonitor/"+name].GetLabels()["prometheus"])
		assert.Subset(t, chart["Service/"+name].GetAnnotations(), map[string]string{
			policy + "from-all-seed-scrape-targets-allowed-ports": ports,
			policy + "namespace-selectors":                        `[{"matchLabels":{"kubernetes.io/metadata.name":"garden"}}]`,
			policy + "pod-label-selector-namespace-alias":         "extensions",
		})
		pod := seed.Decode[appsv1.Deployment](t, chart, "Deployment/"+name).Spec.Template
		assert.NotContains(t, pod.Annotations, "prometheus.io/scrape", "a second scrape would double every sum")
	}
}

func TestBothPrometheusesGetEveryAlertAndItsMetrics(t *testing.T) {
	t.Parallel()
	var want ruleFile
	require.NoError(t, yaml.UnmarshalStrict([]byte(rig.ReadFile(t, rig.Path("deploy", "monitoring", "alerts.yaml"))), &want))
	require.Len(t, want.Groups, 1)
	for _, rule := range want.Groups[0].Rules {
		labels := rule["labels"].(map[string]any)
		labels["service"] = "bootstore"
		labels["type"] = "seed"
		labels["visibility"] = "operator"
	}
	type prometheusRule struct {
		Spec ruleFile `json:"spec"`
	}
	chart := seed.Render(t, monitored)
	for _, prometheus := range []string{"seed", "aggregate"} {
		name := "PrometheusRule/bootstore-" + prometheus
		assert.Equal(t, want, seed.Decode[prometheusRule](t, chart, name).Spec)
		assert.Equal(t, prometheus, chart[name].GetLabels()["prometheus"])
	}

	assertSpec(t, chart, "ServiceMonitor/bootstore-aggregate", `
namespaceSelector: {matchNames: [garden]}
selector: {matchLabels: {app: prometheus, role: monitoring, name: seed}}
endpoints:
  - port: web
    path: /federate
    honorLabels: true
    params: {"match[]": ['{__name__=~"bootstore_.+",__name__!~".+_bucket",namespace="bootstore"}']}
`)
	assert.Equal(t, "aggregate", chart["ServiceMonitor/bootstore-aggregate"].GetLabels()["prometheus"])
	notCopied := regexp.MustCompile(`_bucket\b|\b(?:up\b|process_|go_)`)
	for _, rule := range want.Groups[0].Rules {
		assert.NotRegexp(t, notCopied, rule["expr"], "the aggregate Prometheus lacks this metric")
	}
}

func TestAServerAloneHasNoMonitorForTheReconciler(t *testing.T) {
	t.Parallel()
	chart := seed.Render(t, monitored+"\ngardener: {enabled: false}")
	assert.Contains(t, chart, "ServiceMonitor/bootstore")
	assert.NotContains(t, chart, "ServiceMonitor/bootstore-gardener")
}

func TestTheDefaultsNeedNoCRDAndKeepTheScrapeAnnotations(t *testing.T) {
	t.Parallel()
	// `helm upgrade --reuse-values` leaves out the defaults that the installed chart did not have.
	for _, values := range []string{"", "{monitoring: null, boot: {istio: null}}"} {
		chart := seed.Render(t, values)
		for name, object := range chart {
			assert.False(t, needsCRD(object), name)
		}
		for _, name := range []string{"Deployment/bootstore", "Deployment/bootstore-gardener"} {
			pod := seed.Decode[appsv1.Deployment](t, chart, name).Spec.Template
			assert.Equal(t, "true", pod.Annotations["prometheus.io/scrape"], name)
		}
	}
}

func TestEveryMetricThatMonitoringNamesExists(t *testing.T) {
	t.Parallel()
	store := rig.StartServer(t)
	exposed := store.Fetch(store.HTTPURL+"/metrics").Body + seed.Start(t, seed.RefOnly).StartReconciler(store).Metrics()
	alerts := rig.ReadFile(t, rig.Path("deploy", "monitoring", "alerts.yaml"))
	assert.Equal(t, strings.Count(alerts, "- alert:"), strings.Count(alerts, " action:"))
	dashboard := rig.ReadFile(t, rig.Path("deploy", "monitoring", "dashboard.json"))
	names := regexp.MustCompile(`\b(?:bootstore|process|go)_[a-z_]+`).FindAllString(alerts+dashboard, -1)
	require.Greater(t, len(names), 15)
	for _, name := range names {
		assert.Regexp(t, fmt.Sprintf(`(?m)^%s[ {]`, name), exposed)
	}
}
