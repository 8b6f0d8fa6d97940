package extension

import (
	"context"

	"github.com/gardener/gardener/pkg/api/core/v1beta1/helper"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"k8s.io/utils/clock"

	"github.com/bootstore/bootstore/clients/gardener/internal/decide"
)

// healthCondition is one of the types that gardenlet carries over to the Shoot.
const healthCondition = gardencorev1beta1.ShootControlPlaneHealthy

// ReportHealth sets the Extension's condition, and writes only if that changes it. gardenlet knows from the heartbeat
// that the condition is current.
//
// Gardener's own health check controller is not used, because it updates every Extension at each check and keeps all
// Cluster objects in memory.
func (e *Extension) ReportHealth(ctx context.Context, health decide.Health) error {
	status := gardencorev1beta1.ConditionFalse
	if health.Healthy {
		status = gardencorev1beta1.ConditionTrue
	}
	old := helper.GetOrInitConditionWithClock(clock.RealClock{}, e.object.Status.Conditions, healthCondition)
	if old.Status == status && old.Reason == health.Reason && old.Message == health.Message {
		return nil
	}
	next := helper.UpdatedConditionWithClock(clock.RealClock{}, old, status, health.Reason, health.Message)
	return e.patchStatus(ctx, func(status *extensionsv1alpha1.ExtensionStatus) {
		status.Conditions = helper.MergeConditions(status.Conditions, next)
	})
}
