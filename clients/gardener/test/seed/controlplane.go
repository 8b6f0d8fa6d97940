package seed

import (
	"context"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/bootstore/bootstore/test/rig"
)

// ControlPlane is a Shoot's namespace in a seed.
type ControlPlane struct {
	*Seed
	Namespace  string
	WorkerName string
	Workers    dynamic.ResourceInterface
	Secrets    corev1client.SecretInterface
}

// NewControlPlane creates a namespace for a test.
func (s *Seed) NewControlPlane(t testing.TB, namespace, workerName string, labels map[string]string) *ControlPlane {
	shared := s.For(t)
	shared.createNamespace(namespace, labels)
	return &ControlPlane{
		Seed:       shared,
		Namespace:  namespace,
		WorkerName: workerName,
		Workers:    s.Dynamic.Resource(Resource("workers")).Namespace(namespace),
		Secrets:    s.Kube.CoreV1().Secrets(namespace),
	}
}

// Worker returns the Worker.
func (s *ControlPlane) Worker() *unstructured.Unstructured {
	worker, err := s.Workers.Get(context.WithoutCancel(s.t.Context()), s.WorkerName, metav1.GetOptions{})
	assert.NoError(s.t, err)
	return worker
}

// Label sets the label by which the namespace opts in.
func (s *ControlPlane) Label(enabled bool) {
	value := "null"
	if enabled {
		value = `"true"`
	}
	s.patchLabels(fmt.Sprintf(`{%q:%s}`, Enabled, value))
}

// LabelForExtension replaces that label with the one that gardenlet sets for a Shoot with bootstore's Extension.
func (s *ControlPlane) LabelForExtension() {
	s.patchLabels(fmt.Sprintf(`{%q:null,"extensions.gardener.cloud/bootstore":"true"}`, Enabled))
}

func (s *ControlPlane) patchLabels(labels string) {
	patch := fmt.Appendf(nil, `{"metadata":{"labels":%s}}`, labels)
	namespaces := s.Kube.CoreV1().Namespaces()
	_, err := namespaces.Patch(s.t.Context(), s.Namespace, types.MergePatchType, patch, metav1.PatchOptions{})
	require.NoError(s.t, err)
}

// SecretNames lists the Secrets that match a label selector.
func (s *ControlPlane) SecretNames(selector string) (names []string) {
	list, err := s.Secrets.List(context.WithoutCancel(s.t.Context()), metav1.ListOptions{LabelSelector: selector})
	assert.NoError(s.t, err)
	for _, secret := range list.Items {
		names = append(names, secret.Name)
	}
	return names
}

// AwaitEvent waits for an event on the Worker whose reason and message match a regular expression.
func (s *ControlPlane) AwaitEvent(pattern string) {
	s.t.Helper()
	rig.Eventually(s.t, func(t *assert.CollectT) {
		events, err := s.Kube.CoreV1().Events(s.Namespace).List(s.t.Context(), metav1.ListOptions{})
		require.NoError(t, err)
		text := ""
		for _, event := range events.Items {
			text += event.Reason + ": " + event.Message + "\n"
		}
		assert.Regexp(t, pattern, text)
	})
}

// Patch applies a merge patch to the Worker.
func (s *ControlPlane) Patch(body string) {
	_, err := s.Workers.Patch(s.t.Context(), s.WorkerName, types.MergePatchType, []byte(body), metav1.PatchOptions{})
	require.NoError(s.t, err)
}

// AwaitClaimed waits until a reconciler has adopted the Worker's pools, and has given it the finalizer.
func (s *ControlPlane) AwaitClaimed() {
	s.t.Helper()
	rig.Eventually(s.t, func(t *assert.CollectT) {
		assert.Contains(t, s.Worker().GetFinalizers(), "bootstore.extensions.gardener.cloud/pools")
	})
}
