package seed

import (
	"crypto/tls"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/bootstore/bootstore/test/rig"
)

// noOpLabel is on the namespaces whose Workers go to a NoOpWebhook.
const noOpLabel = "no-op-webhook"

// NoOpWebhook is a mutating webhook that allows every Worker as it is. It shows what an admission costs the API
// server alone.
type NoOpWebhook struct {
	seed  *Seed
	calls atomic.Int64
}

// StartNoOpWebhook serves the webhook, and registers it like the chart's, but for other namespaces.
func (s *Seed) StartNoOpWebhook() *NoOpWebhook {
	s.t.Helper()
	webhook := &NoOpWebhook{seed: s}
	certificate := rig.NewCertificate(s.t)
	pair, err := tls.LoadX509KeyPair(certificate.Cert, certificate.Key)
	require.NoError(s.t, err)
	server := httptest.NewUnstartedServer(webhook)
	server.EnableHTTP2 = true
	server.TLS = &tls.Config{Certificates: []tls.Certificate{pair}}
	server.StartTLS()
	s.t.Cleanup(server.Close)

	config := s.chartWebhooks()
	config.Name = "no-op"
	config.Webhooks = config.Webhooks[:1]
	config.Webhooks[0].NamespaceSelector = &metav1.LabelSelector{MatchLabels: map[string]string{noOpLabel: "true"}}
	s.createWebhooks(config, server.URL, certificate)
	return webhook
}

// ServeHTTP decodes no more of a review than the answer needs.
func (w *NoOpWebhook) ServeHTTP(reply http.ResponseWriter, request *http.Request) {
	var review struct{ Request struct{ UID string } }
	if err := json.NewDecoder(request.Body).Decode(&review); err != nil {
		http.Error(reply, err.Error(), http.StatusBadRequest)
		return
	}
	w.calls.Add(1)
	reply.Header().Set("Content-Type", "application/json")
	fmt.Fprintf(reply, `{"apiVersion":"admission.k8s.io/v1","kind":"AdmissionReview","response":{"uid":%q,"allowed":true}}`,
		review.Request.UID)
}

// Calls returns how many reviews the webhook has answered.
func (w *NoOpWebhook) Calls() int64 { return w.calls.Load() }

// NewTwin writes a Shoot's Worker once more, in a namespace that has this webhook in place of bootstore's.
func (w *NoOpWebhook) NewTwin(shoot *Shoot) *Shoot {
	twin := *shoot
	twin.ControlPlane = w.seed.NewControlPlane(w.seed.t, shoot.Namespace+"-twin", shoot.WorkerName,
		map[string]string{noOpLabel: "true"})
	before := w.Calls()
	rig.Eventually(w.seed.t, func(t *assert.CollectT) {
		_, err := twin.WriteWorker("reconcile")
		require.NoError(t, err)
		require.Greater(t, w.Calls(), before)
	})
	return &twin
}
