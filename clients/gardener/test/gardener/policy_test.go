//go:build integration

package gardener_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/bootstore/bootstore/clients/gardener/test/seed"
	"github.com/bootstore/bootstore/test/rig"
)

const regionRules = `
allowedTolerations: [{key: ksa-assured-workload}, {key: b, value: c}]
regions:
  me-central2: {tolerations: [{key: ksa-assured-workload}]}
`

func testTheShootWebhookAppliesTheRegionRules(t *testing.T, kube *seed.Seed) {
	resource := schema.GroupVersionResource{Group: "core.gardener.cloud", Version: "v1alpha1", Resource: "shoots"}
	anySpec := apiextensionsv1.JSONSchemaProps{Type: "object", XPreserveUnknownFields: new(true)}
	kube.Install(seed.NewCRD(resource.Group, "Shoot", apiextensionsv1.NamespaceScoped, anySpec))
	shoots := kube.Dynamic.Resource(resource).Namespace("default")
	create := func(region string, tolerations ...any) (*unstructured.Unstructured, error) {
		return shoots.Create(t.Context(), &unstructured.Unstructured{Object: map[string]any{
			"apiVersion": resource.GroupVersion().String(), "kind": "Shoot", "metadata": map[string]any{"generateName": "s"},
			"spec": map[string]any{"region": region, "tolerations": tolerations},
		}}, metav1.CreateOptions{})
	}
	tolerationsOf := func(shoot *unstructured.Unstructured, err error) []any {
		require.NoError(t, err)
		found, _, _ := unstructured.NestedSlice(shoot.Object, "spec", "tolerations")
		return found
	}
	old := map[string]any{"key": "old"}
	ksa := map[string]any{"key": "ksa-assured-workload"}
	allowed := map[string]any{"key": "b", "value": "c"}
	existing, err := create("me-central2", old)
	require.NoError(t, err)

	certificate := rig.NewCertificate(t)
	address := rig.Address(t)
	webhook := rig.NewProcess(t, rig.Binary(t, "bootstore-gardener"), "shoot-webhook",
		"--policy", rig.WriteFile(t, "policy", regionRules), "--webhook-cert-dir", certificate.Dir, "--webhook-addr", address)
	webhook.Launch()
	kube.RegisterWebhook(resource, "https://"+address+"/mutate-shoot", certificate)
	webhook.Await(func() bool { return len(tolerationsOf(create("me-central2"))) > 0 })

	assert.Equal(t, []any{ksa}, tolerationsOf(create("me-central2")))
	assert.Equal(t, []any{allowed, ksa}, tolerationsOf(create("me-central2", allowed)))
	assert.Empty(t, tolerationsOf(create("eu-1")))
	protected := map[string]any{"key": "seed.gardener.cloud/protected"}
	assert.Equal(t, []any{protected, ksa}, tolerationsOf(create("me-central2", protected)))
	patch := []byte(`{"spec":{"purpose":"production"}}`)
	patched, err := shoots.Patch(t.Context(), existing.GetName(), types.MergePatchType, patch, metav1.PatchOptions{})
	assert.Equal(t, []any{old}, tolerationsOf(patched, err))
	_, err = create("eu-1", allowed, map[string]any{"key": "b", "value": "d"})
	require.ErrorContains(t, err,
		"spec.tolerations[1]: Forbidden: only the following tolerations are allowed: [ksa-assured-workload b=c]")
}
