package registry

import (
	"context"
	"errors"
	"fmt"
	"slices"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/bootstore/bootstore/clients/gardener/internal/kube"
)

// pausedAnnotation on any registration pauses all reconcilers in its namespace, so a pause outlasts a change of the
// selector.
const pausedAnnotation = "bootstore.extensions.gardener.cloud/paused"

// IsPaused reports whether routine changes are paused. They count as paused until Run has read the registrations.
func (r *Registry) IsPaused() bool { return !r.unpaused.Load() }

// SetPaused pauses or resumes the routine changes of all reconcilers in a seed.
func SetPaused(ctx context.Context, client *kube.Client, paused bool) error {
	leases, err := listRegistrations(ctx, client, metav1.NamespaceAll)
	if err != nil {
		return err
	}
	if len(leases) == 0 {
		return errors.New("no reconciler has registered in this seed: check --kubeconfig, and the reconciler's log")
	}
	patch := kube.FlagPatch("annotations", pausedAnnotation, paused)
	for _, lease := range leases {
		_, err := client.Leases(lease.Namespace).Patch(ctx, lease.Name, types.MergePatchType, patch, metav1.PatchOptions{})
		if err != nil {
			return fmt.Errorf("annotating Lease %s/%s: %w", lease.Namespace, lease.Name, err)
		}
	}
	return nil
}

// SeedIsPaused reports whether any reconciler in a seed is paused.
func SeedIsPaused(ctx context.Context, client *kube.Client) (bool, error) {
	leases, err := listRegistrations(ctx, client, metav1.NamespaceAll)
	return anyPaused(leases), err
}

func anyPaused(leases []coordinationv1.Lease) bool {
	return slices.ContainsFunc(leases, func(lease coordinationv1.Lease) bool {
		return lease.Annotations[pausedAnnotation] == "true"
	})
}
