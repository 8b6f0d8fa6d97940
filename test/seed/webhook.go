package seed

import (
	"strings"

	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/bootstore/bootstore/test/rig"
)

// StartWithWebhook starts bootstore-gardener, and returns once the API server calls its Worker webhook.
func (s *Seed) StartWithWebhook(store *rig.Server, flags ...string) *Reconciler {
	s.t.Helper()
	certificate, address := rig.NewCertificate(s.t), rig.Address(s.t)
	r := s.StartReconciler(store, append([]string{"--webhook-cert-dir", certificate.Dir, "--webhook-addr", address, "--webhook-store-timeout", "25s"}, flags...)...)
	s.RegisterWebhook(Resource("workers"), "https://"+address+"/mutate-worker", certificate)
	probe := s.NewShoot("probe-"+strings.Split(address, ":")[1], nil)
	r.Await(func() bool {
		_, err := probe.WriteWorker("", metav1.DryRunAll)
		return err == nil && Metric(r.Metrics(), "bootstore_gardener_admissions_total") > 0
	})
	return r
}

// RegisterWebhook makes the API server call url for a resource.
func (s *Seed) RegisterWebhook(resource schema.GroupVersionResource, url string, certificate *rig.Certificate) {
	_, err := s.Kube.AdmissionregistrationV1().MutatingWebhookConfigurations().Create(s.t.Context(), &admissionv1.MutatingWebhookConfiguration{
		ObjectMeta: metav1.ObjectMeta{GenerateName: "bootstore-"},
		Webhooks: []admissionv1.MutatingWebhook{{
			Name: "test.bootstore.extensions.gardener.cloud", AdmissionReviewVersions: []string{"v1"}, TimeoutSeconds: new(int32(30)),
			FailurePolicy: new(admissionv1.Ignore), SideEffects: new(admissionv1.SideEffectClassNoneOnDryRun),
			ClientConfig: admissionv1.WebhookClientConfig{URL: &url, CABundle: []byte(rig.ReadFile(s.t, certificate.CA))},
			Rules: []admissionv1.RuleWithOperations{{
				Operations: []admissionv1.OperationType{admissionv1.Create, admissionv1.Update},
				Rule:       admissionv1.Rule{APIGroups: []string{resource.Group}, APIVersions: []string{"*"}, Resources: []string{resource.Resource}},
			}},
		}},
	}, metav1.CreateOptions{})
	require.NoError(s.t, err)
}
