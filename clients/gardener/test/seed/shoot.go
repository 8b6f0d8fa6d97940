package seed

import (
	"encoding/base64"
	"maps"
	"strings"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"
	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/bootstore/bootstore/test/fleet"
	"github.com/bootstore/bootstore/test/rig"
)

// The names that Gardener and bootstore agree on.
const (
	Operation = "gardener.cloud/operation"
	Timestamp = "gardener.cloud/timestamp"
	Enabled   = "bootstore.extensions.gardener.cloud/enabled"
)

// Shoot stands in for gardenlet and a provider in one namespace. Package gardenlet has the real ones.
type Shoot struct {
	*ControlPlane
	Region string
	Pools  []fleet.Pool
	// Extra holds further fields of pools, by pool name.
	Extra map[string]map[string]any
	// NoRefs and NoInline leave out a field that the schema has.
	NoRefs, NoInline bool

	// written is what each source Secret holds.
	written map[string]string
	created time.Time
}

// NewShoot creates a namespace that has opted in.
func (s *Seed) NewShoot(namespace string, pools []fleet.Pool) *Shoot {
	return &Shoot{
		ControlPlane: s.NewControlPlane(s.t, namespace, "worker", map[string]string{Enabled: "true"}),
		Region:       "eu-1",
		Pools:        pools,
		written:      map[string]string{},
		created:      time.Now(),
	}
}

// SourceName returns the name of the Secret that Gardener writes for a pool.
func SourceName(pool string) string {
	return "osc-result-gardener-node-agent-" + pool + "-0123456789abcdef-init"
}

func (s *Shoot) hasRefs() bool { return s.Schema.HasRef && !s.NoRefs }

// WriteSources creates the pools' Secrets, or updates them in place.
func (s *Shoot) WriteSources() {
	group := errgroup.Group{}
	group.SetLimit(8)
	for _, pool := range s.Pools {
		old, exists := s.written[pool.Name]
		if !s.hasRefs() || old == string(pool.Data) {
			continue
		}
		s.written[pool.Name] = string(pool.Data)
		group.Go(func() (err error) {
			secret := &corev1.Secret{
				ObjectMeta: metav1.ObjectMeta{Name: SourceName(pool.Name)},
				Data:       map[string][]byte{"cloud_config": pool.Data},
			}
			if exists {
				_, err = s.Secrets.Update(s.t.Context(), secret, metav1.UpdateOptions{})
			} else {
				_, err = s.Secrets.Create(s.t.Context(), secret, metav1.CreateOptions{})
			}
			return err
		})
	}
	require.NoError(s.t, group.Wait())
}

// Spec returns the spec that Gardener writes.
func (s *Shoot) Spec() map[string]any {
	pools := make([]any, len(s.Pools))
	for i, p := range s.Pools {
		pool := map[string]any{
			"name": p.Name, "machineType": "m5.large",
			"minimum": int64(1), "maximum": int64(3), "maxSurge": int64(1), "maxUnavailable": int64(0),
			"providerConfig": map[string]any{"onlyTheProviderKnows": int64(1<<53 + 1)},
		}
		if s.Schema.HasInline && !s.NoInline {
			pool["userData"] = base64.StdEncoding.EncodeToString(p.Data)
		}
		if s.hasRefs() {
			pool["userDataSecretRef"] = map[string]any{"name": SourceName(p.Name), "key": "cloud_config"}
		}
		maps.Copy(pool, s.Extra[p.Name])
		pools[i] = pool
	}
	return map[string]any{
		"type":      "aws",
		"region":    s.Region,
		"secretRef": map[string]any{"name": "cloudprovider"},
		"pools":     pools,
	}
}

// WriteWorker rewrites the whole spec and asks for an operation, or for none if that is "".
func (s *Shoot) WriteWorker(operation string, dryRun ...string) (written *unstructured.Unstructured, err error) {
	ctx := s.t.Context()
	err = retry.RetryOnConflict(conflictBackoff, func() error {
		worker, err := s.Workers.Get(ctx, "worker", metav1.GetOptions{})
		create := apierrors.IsNotFound(err)
		if create {
			worker = &unstructured.Unstructured{Object: map[string]any{
				"apiVersion": group + "/v1alpha1", "kind": "Worker", "metadata": map[string]any{"name": "worker"},
			}}
		} else if err != nil {
			return err
		}
		s.rewrite(worker, operation)
		if create {
			written, err = s.Workers.Create(ctx, worker, metav1.CreateOptions{DryRun: dryRun})
		} else {
			written, err = s.Workers.Update(ctx, worker, metav1.UpdateOptions{DryRun: dryRun})
		}
		return err
	})
	return written, err
}

func (s *Shoot) rewrite(worker *unstructured.Unstructured, operation string) {
	worker.Object["spec"] = s.Spec()
	if operation == "" {
		return
	}
	annotations := map[string]string{}
	maps.Copy(annotations, worker.GetAnnotations())
	annotations[Operation] = operation
	annotations[Timestamp] = time.Now().UTC().Format(time.RFC3339Nano)
	worker.SetAnnotations(annotations)
}

// ReconcilePatch returns the merge patch by which gardenlet rewrites the Worker in a reconcile. It has the two
// annotations, and all pools if any of them is not what Gardener wrote.
func (s *Shoot) ReconcilePatch() []byte {
	s.t.Helper()
	stored := s.Worker()
	next := stored.DeepCopy()
	s.rewrite(next, "reconcile")
	patch, err := ctrlclient.MergeFrom(stored).Data(next)
	require.NoError(s.t, err)
	return patch
}

// Deploy writes the sources and then the Worker.
func (s *Shoot) Deploy(operation string) *unstructured.Unstructured {
	s.t.Helper()
	s.WriteSources()
	worker, err := s.WriteWorker(operation)
	require.NoError(s.t, err)
	return worker
}

// DeployOversized is Deploy for a Worker that fits in etcd only once the webhook has rewritten it. If a busy
// machine makes the webhook run out of time, etcd refuses the write. This then tries again, as gardenlet does.
func (s *Shoot) DeployOversized(operation string) *unstructured.Unstructured {
	s.t.Helper()
	s.WriteSources()
	deadline := time.Now().Add(rig.Patience)
	for {
		worker, err := s.WriteWorker(operation)
		tooLarge := err != nil && strings.Contains(err.Error(), "too large")
		if !tooLarge || time.Now().After(deadline) {
			require.NoError(s.t, err)
			return worker
		}
		s.t.Log("The webhook did not shrink the Worker in time, so it is written again.")
	}
}

var conflictBackoff = wait.Backoff{Steps: 200, Duration: 10 * time.Millisecond, Jitter: 1}

// AwaitPushed waits until no pool refers to a Secret of Gardener's.
func (s *Shoot) AwaitPushed() {
	s.t.Helper()
	rig.Eventually(s.t, func(t *assert.CollectT) {
		for _, pool := range PoolsOf(s.Worker()) {
			require.NotEqual(t, SourceName(pool.Name), pool.Ref.Name)
		}
	})
}
