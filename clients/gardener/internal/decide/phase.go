package decide

import (
	"fmt"
	"strconv"
	"time"

	"github.com/bootstore/bootstore/clients/gardener/internal/worker"
)

// Action is what the controller does with a Worker that exists.
type Action int

const (
	// ActionSync adopts the Worker's sources, and delivers its pools.
	ActionSync Action = iota
	// ActionOptOut gives the Worker back what Gardener wrote.
	ActionOptOut
	// ActionRecreateSecrets leaves the Worker alone, and only keeps the Secrets that it refers to in existence.
	ActionRecreateSecrets
	// ActionFinalize lets a deleted Worker go, now that its provider has.
	ActionFinalize
	// ActionReportMigration leaves the Worker alone, and tells bootstore that its Shoot has left the seed.
	ActionReportMigration
	// ActionNone leaves the Worker and its Secrets alone.
	ActionNone
)

// ActionFor chooses what a reconciler in this role does with a Worker.
func ActionFor(w *worker.Head, role Role) Action {
	switch {
	case role == RoleNone:
		return ActionNone
	case w.DeletionTimestamp != nil && w.HasFinalizer() && !w.HasProviderFinalizer():
		return ActionFinalize
	case IsMigrating(w) && role == RoleManage:
		return ActionReportMigration
	case IsMigrating(w):
		return ActionNone
	case isBeingDeleted(w):
		return ActionRecreateSecrets
	case role == RoleOptOut:
		return ActionOptOut
	default:
		return ActionSync
	}
}

// IsMigrating reports whether a Worker is moving from this seed to another.
func IsMigrating(w *worker.Head) bool {
	switch w.Operation() {
	case worker.OperationMigrate:
		return true
	case worker.OperationRestore, worker.OperationWaitForState:
		return false
	default:
		return w.Status.LastOperation.Type == worker.TypeMigrate
	}
}

func isBeingDeleted(w *worker.Head) bool {
	return w.DeletionTimestamp != nil || w.Status.LastOperation.Type == worker.TypeDelete
}

func isProviderRunning(w *worker.Head) bool {
	return w.Status.LastOperation.State == worker.StateProcessing
}

// frozenReason returns why nothing may be pushed to a Worker, not even a rollback. It returns "" if something may.
func frozenReason(w *worker.Head) string {
	last := w.Status.LastOperation
	switch {
	case isBeingDeleted(w):
		return "the Worker is being deleted"
	case IsMigrating(w):
		return "the Worker is migrating to another seed"
	case w.Operation() != "" && w.Operation() != worker.OperationReconcile:
		return fmt.Sprintf("the Worker waits for the operation %.40q", w.Operation())
	case last.Type == worker.TypeRestore && last.State != worker.StateSucceeded:
		return "the Worker is being restored"
	default:
		return ""
	}
}

// busyReason returns why a Worker is not idle, or "" if it is.
func busyReason(w *worker.Head) string {
	if reason := frozenReason(w); reason != "" {
		return reason
	}
	last := w.Status.LastOperation
	switch {
	case w.Operation() != "":
		return "the provider has yet to start on the Worker"
	case w.Status == worker.Status{}:
		return ""
	case last != worker.LastOperation{} && last.State != worker.StateSucceeded:
		return fmt.Sprintf("the Worker's last operation is in the state %.40q", last.State)
	case w.Status.ObservedGeneration != w.Generation:
		return "the provider has yet to finish the Worker's latest generation"
	default:
		return ""
	}
}

// pickupTime is how long an operation annotation must have stayed on a Worker before a patch may be added to it.
// A provider that is just picking the operation up would remove the annotation, and act on the unpatched spec.
const pickupTime = 500 * time.Millisecond

// MayPatch reports whether a Worker may get an urgent patch now. It may unless it is frozen, or a provider could
// be picking up its operation at this moment. The timer measures the age of the operation.
func MayPatch(w *worker.Head, operation Timer, now time.Time) (bool, Timer) {
	if frozenReason(w) != "" {
		return false, operation.withoutWait()
	}
	if w.Operation() == "" {
		return true, operation.withoutWait()
	}
	key := func(generation int64) string { return strconv.FormatInt(generation, 10) }
	old, timer := expired(operation, now, pickupTime, []int64{w.Generation}, key)
	return len(old) > 0, timer
}
