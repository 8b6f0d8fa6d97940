package seed

import (
	"github.com/stretchr/testify/require"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/bootstore/bootstore/test/rig"
)

// StartWithWebhook starts bootstore-gardener, and returns once the API server calls its Worker webhook.
func (s *Seed) StartWithWebhook(store *rig.Server, flags ...string) *Reconciler {
	s.t.Helper()
	certificate := rig.NewCertificate(s.t)
	address := rig.Address(s.t)
	webhookFlags := []string{
		"--webhook-cert-dir", certificate.Dir,
		"--webhook-addr", address,
		// On a busy machine, one call to bootstore may take all of the 8 s that an admission has. More than that
		// would extend the admission past the chart's timeout.
		"--webhook-store-timeout", "8s",
	}
	r := s.StartReconciler(store, append(webhookFlags, flags...)...)
	s.RegisterWebhook(Resource("workers"), "https://"+address, certificate)
	probe := s.NewShoot("probe-"+portOf(address), nil)
	r.Await(func() bool {
		_, err := probe.WriteWorker("", metav1.DryRunAll)
		return err == nil && Metric(r.Metrics(), "bootstore_gardener_admissions_total") > 0
	})
	return r
}

// RegisterWebhook installs the chart's webhook configuration, timeout included, for a resource and a URL on
// loopback. For Workers it adds the chart's path to the URL.
func (s *Seed) RegisterWebhook(resource schema.GroupVersionResource, url string, certificate *rig.Certificate) {
	config := s.chartWebhooks()
	if resource == Resource("workers") {
		url += *config.Webhooks[0].ClientConfig.Service.Path
	} else {
		config.Name = resource.Resource
		config.Webhooks = config.Webhooks[:1]
		hook := &config.Webhooks[0]
		hook.NamespaceSelector = nil
		hook.Rules[0].APIGroups = []string{resource.Group}
		hook.Rules[0].Resources = []string{resource.Resource}
	}
	s.createWebhooks(config, url, certificate)
}

type webhookConfiguration = admissionregistrationv1.MutatingWebhookConfiguration

func (s *Seed) chartWebhooks() webhookConfiguration {
	return Decode[webhookConfiguration](s.t, Render(s.t, ""), "MutatingWebhookConfiguration/bootstore-gardener")
}

// createWebhooks installs a configuration whose webhooks all call this URL.
func (s *Seed) createWebhooks(config webhookConfiguration, url string, certificate *rig.Certificate) {
	for i := range config.Webhooks {
		config.Webhooks[i].ClientConfig = admissionregistrationv1.WebhookClientConfig{
			URL:      &url,
			CABundle: []byte(rig.ReadFile(s.t, certificate.CA)),
		}
	}
	configurations := s.Kube.AdmissionregistrationV1().MutatingWebhookConfigurations()
	_, err := configurations.Create(s.t.Context(), &config, metav1.CreateOptions{})
	require.NoError(s.t, err)
}
