package seed

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
)

// PoolSpec is the part of a Worker's pool that carries userData.
type PoolSpec struct {
	Name     string
	UserData []byte
	Ref      *struct{ Name, Key string } `json:"userDataSecretRef"`
}

// PoolsOf returns the pools of a Worker.
func PoolsOf(worker *unstructured.Unstructured) []PoolSpec {
	var spec struct{ Pools []PoolSpec }
	raw, _ := json.Marshal(worker.Object["spec"]) // it came from JSON
	_ = json.Unmarshal(raw, &spec)
	return spec.Pools
}

// Read returns each pool's userData as a provider finds it: by reference, or else inline.
func (s *ControlPlane) Read(ctx context.Context, worker *unstructured.Unstructured) (map[string]string, error) {
	found := map[string]string{}
	secrets := map[string]*corev1.Secret{}
	for _, pool := range PoolsOf(worker) {
		data := pool.UserData
		if pool.Ref != nil {
			if secrets[pool.Ref.Name] == nil {
				secret, err := s.Secrets.Get(ctx, pool.Ref.Name, metav1.GetOptions{})
				if err != nil {
					return nil, fmt.Errorf("pool %s: %w", pool.Name, err)
				}
				secrets[pool.Ref.Name] = secret
			}
			data = secrets[pool.Ref.Name].Data[pool.Ref.Key]
		}
		if len(data) == 0 {
			return nil, fmt.Errorf("pool %s has no userData", pool.Name)
		}
		found[pool.Name] = string(data)
	}
	return found, nil
}

// Report writes the Worker's status, as a provider does.
func (s *Shoot) Report(ctx context.Context, operation, state string, generation int64) error {
	const format = `{"status":{"observedGeneration":%d,` +
		`"lastOperation":{"type":%q,"state":%q,"description":"-","progress":100,"lastUpdateTime":%q}}}`
	patch := fmt.Appendf(nil, format, generation, operation, state, time.Now().UTC().Format(time.RFC3339))
	_, err := s.Workers.Patch(ctx, "worker", types.MergePatchType, patch, metav1.PatchOptions{}, "status")
	return err
}

// PickUpOperation removes the operation annotation, as a provider does when it starts. It returns the Worker.
func (s *Shoot) PickUpOperation(ctx context.Context) (*unstructured.Unstructured, error) {
	patch := fmt.Appendf(nil, `{"metadata":{"annotations":{%q:null}}}`, Operation)
	return s.Workers.Patch(ctx, "worker", types.MergePatchType, patch, metav1.PatchOptions{})
}

// Finish plays one whole run of a provider that ends in state.
func (s *Shoot) Finish(state string) {
	s.t.Helper()
	require.NoError(s.t, s.Report(s.t.Context(), "Reconcile", "Processing", 0))
	worker, err := s.PickUpOperation(s.t.Context())
	require.NoError(s.t, err)
	require.NoError(s.t, s.Report(s.t.Context(), "Reconcile", state, worker.GetGeneration()))
}
