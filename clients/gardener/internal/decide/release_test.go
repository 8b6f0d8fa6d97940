package decide

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/bootstore/bootstore/clients/gardener/internal/worker"
	bootstorev1 "github.com/bootstore/bootstore/gen/bootstore/v1"
)

func TestWhatGoesWithADeletedWorker(t *testing.T) {
	operation := func(kind string) *worker.Cluster {
		return newCluster(t, `{"shoot":{"status":{"lastOperation":{"type":"`+kind+`"}}}}`)
	}
	later := Release{ShootUID: "uid", AfterGracePeriod: true}
	for name, c := range map[string]struct {
		lastOperation string
		cluster       *worker.Cluster
		want          Release
	}{
		"all, with its Shoot":            {cluster: operation("Delete"), want: Release{Pools: true, ShootUID: "uid"}},
		"all, once the Cluster is gone":  {want: Release{Pools: true, ShootUID: "uid"}},
		"its pools, if the Shoot stays":  {cluster: operation("Reconcile"), want: Release{Pools: true}},
		"all but later, if it migrated":  {lastOperation: "Migrate", want: later},
		"likewise if the Shoot migrates": {cluster: operation("Migrate"), want: later},
		"nothing that a new Shoot brought": {
			cluster: newCluster(t, `{"shoot":{"metadata":{"uid":"new"}}}`), want: Release{ShootUID: "uid"},
		},
	} {
		head := newHead("", c.lastOperation, "Succeeded")
		head.Annotations = map[string]string{worker.ShootUIDAnnotation: "uid"}
		assert.Equal(t, c.want, ReleaseFor(head, c.cluster), name)
		assert.True(t, MayDeletePools(head, &bootstorev1.Cluster{ShootUid: "uid"}))
		assert.False(t, MayDeletePools(head, &bootstorev1.Cluster{ShootUid: "new"}))
	}
}

func TestAStoreThatIsDownHoldsUpADeletionButNoMigration(t *testing.T) {
	assert.True(t, ReleaseFor(newHead("", "Delete", "Succeeded"), nil).HoldsWorker())
	assert.False(t, ReleaseFor(newHead("", "Migrate", "Succeeded"), nil).HoldsWorker())
}

func TestLosingTheExtensionIsNoOptOutWhenTheShootGoes(t *testing.T) {
	operation := func(kind string) *worker.Cluster {
		return newCluster(t, `{"shoot":{"status":{"lastOperation":{"type":"`+kind+`"}}}}`)
	}
	for name, c := range map[string]struct {
		lastOperation, shootUID string
		hasFinalizer            bool
		cluster                 *worker.Cluster
		want                    bool
	}{
		"a Shoot that stays opts out":    {hasFinalizer: true, shootUID: "uid", cluster: operation("Reconcile")},
		"so does one without a Cluster":  {hasFinalizer: true},
		"a deleted Shoot":                {hasFinalizer: true, cluster: operation("Delete"), want: true},
		"one whose Cluster is gone":      {hasFinalizer: true, shootUID: "uid", want: true},
		"one that had opted out before":  {shootUID: "uid", cluster: operation("Delete")},
		"a migrating Shoot":              {hasFinalizer: true, cluster: operation("Migrate"), want: true},
		"a Worker that has migrated too": {lastOperation: "Migrate", cluster: operation("Migrate"), want: true},
	} {
		head := newHead("", c.lastOperation, "Succeeded")
		head.Annotations = map[string]string{worker.ClaimAnnotation: "a/b", worker.ShootUIDAnnotation: c.shootUID}
		if c.hasFinalizer {
			head.Finalizers = []string{worker.Finalizer}
		}
		assert.Equal(t, c.want, LeavesWithShoot(head, c.cluster), name)
	}
}
