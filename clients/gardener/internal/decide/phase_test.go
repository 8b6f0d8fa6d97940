package decide

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/bootstore/bootstore/clients/gardener/internal/worker"
)

func TestWhenAWorkerMayBePatched(t *testing.T) {
	behind := idleHead()
	behind.Generation++
	deleting := idleHead()
	deleting.DeletionTimestamp = &metav1.Time{Time: start}
	for name, c := range map[string]struct {
		head         *worker.Head
		frozen, busy bool
		action       Action
	}{
		"idle":                  {head: idleHead()},
		"without a status":      {head: &worker.Head{}},
		"restored":              {head: newHead("", "Restore", "Succeeded")},
		"behind its generation": {head: behind, busy: true},
		"asked to reconcile":    {head: newHead("reconcile", "Reconcile", "Succeeded"), busy: true},
		"in error":              {head: newHead("", "Create", "Error"), busy: true},
		"waiting for its state": {head: newHead("wait-for-state", "", ""), frozen: true, busy: true},
		"being restored":        {head: newHead("", "Restore", "Processing"), frozen: true, busy: true},
		"migrating back":        {head: newHead("restore", "Migrate", "Succeeded"), frozen: true, busy: true},
		"migrated": {
			head: newHead("", "Migrate", "Succeeded"), frozen: true, busy: true, action: ActionReportMigration,
		},
		"being deleted": {head: deleting, frozen: true, busy: true, action: ActionRecreateSecrets},
		"asked to migrate": {
			head: newHead("migrate", "Reconcile", "Succeeded"), frozen: true, busy: true, action: ActionReportMigration,
		},
		"deleted by a failed provider": {
			head: newHead("", "Delete", "Error"), frozen: true, busy: true, action: ActionRecreateSecrets,
		},
	} {
		t.Run(name, func(t *testing.T) {
			assert.Equal(t, c.frozen, frozenReason(c.head) != "")
			assert.Equal(t, c.busy, busyReason(c.head) != "")
			assert.Equal(t, c.action, ActionFor(c.head, RoleManage))
		})
	}
	assert.Equal(t, ActionOptOut, ActionFor(idleHead(), RoleOptOut))
	assert.Equal(t, ActionRecreateSecrets, ActionFor(deleting, RoleOptOut))

	deleting.Finalizers = []string{worker.Finalizer, "extensions.gardener.cloud/worker"}
	assert.Equal(t, ActionRecreateSecrets, ActionFor(deleting, RoleManage), "the provider has yet to finish")
	deleting.Finalizers = []string{worker.Finalizer, "example.com/other"}
	assert.Equal(t, ActionFinalize, ActionFor(deleting, RoleManage))
	assert.Equal(t, ActionNone, ActionFor(deleting, RoleNone))
}

func TestAPatchWaitsWhileAProviderMayBePickingUpTheOperation(t *testing.T) {
	head := newHead("reconcile", "Reconcile", "Succeeded")
	var timer Timer
	for _, step := range []struct {
		at         time.Duration
		generation int64
		remaining  time.Duration
	}{
		{at: 0, generation: 2, remaining: 500 * time.Millisecond},
		{at: 200 * time.Millisecond, generation: 2, remaining: 300 * time.Millisecond},
		{at: 500 * time.Millisecond, generation: 2},
		{at: 600 * time.Millisecond, generation: 3, remaining: 500 * time.Millisecond},
	} {
		head.Generation = step.generation
		var mayPatch bool
		mayPatch, timer = MayPatch(head, timer, start.Add(step.at))
		assert.Equal(t, step.remaining == 0, mayPatch, "after %s", step.at)
		assert.Equal(t, step.remaining, timer.Remaining, "after %s", step.at)
	}
}
