package seed

import (
	"context"
	"fmt"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1apply "k8s.io/client-go/applyconfigurations/core/v1"

	"github.com/bootstore/bootstore/test/rig"
)

// zones is the number of machine classes that each pool has.
const zones = 2

func (s *Shoot) className(pool string, zone int) string {
	return fmt.Sprintf("%s-%s-z%d-1a2b3", s.Namespace, pool, zone+1)
}

// WriteClasses applies the MachineClass Secrets for this userData by pool name, as a provider does in each run.
func (s *Shoot) WriteClasses(userData map[string]string) {
	s.t.Helper()
	for pool, data := range userData {
		for zone := range zones {
			secret := corev1apply.Secret(s.className(pool, zone), s.Namespace).
				WithLabels(map[string]string{"gardener.cloud/purpose": "machineclass"}).
				WithData(map[string][]byte{"userData": []byte(data)})
			_, err := s.Secrets.Apply(s.t.Context(), secret, metav1.ApplyOptions{FieldManager: "provider", Force: true})
			require.NoError(s.t, err)
		}
	}
}

// DeleteClasses deletes a pool's MachineClass Secrets.
func (s *Shoot) DeleteClasses(pool string) {
	s.t.Helper()
	for zone := range zones {
		require.NoError(s.t, s.Secrets.Delete(s.t.Context(), s.className(pool, zone), metav1.DeleteOptions{}))
	}
}

// RunProvider plays one successful run of a provider, with its machine classes. It returns the userData that it read.
func (s *Shoot) RunProvider() map[string]string {
	s.t.Helper()
	ctx := s.t.Context()
	require.NoError(s.t, s.Report(ctx, "Reconcile", "Processing", 0))
	worker, err := s.PickUpOperation(ctx)
	require.NoError(s.t, err)
	userData, err := s.Read(ctx, worker)
	require.NoError(s.t, err)
	s.WriteClasses(userData)
	require.NoError(s.t, s.Report(ctx, "Reconcile", "Succeeded", worker.GetGeneration()))
	return userData
}

// AwaitClasses waits until the machine classes of these pools hold this userData in every zone.
func (s *Shoot) AwaitClasses(want map[string]string) {
	s.t.Helper()
	rig.Eventually(s.t, func(t *assert.CollectT) {
		for pool, data := range want {
			for zone := range zones {
				secret, err := s.Secrets.Get(context.WithoutCancel(s.t.Context()), s.className(pool, zone), metav1.GetOptions{})
				require.NoError(t, err)
				got := string(secret.Data["userData"])
				same := got == data // require.Equal would print whole payloads.
				require.True(t, same, "%s has %.200q", secret.Name, got)
			}
		}
	})
}
