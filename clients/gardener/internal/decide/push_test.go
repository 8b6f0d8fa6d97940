package decide

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/bootstore/bootstore/clients/gardener/internal/secretpack"
	"github.com/bootstore/bootstore/clients/gardener/internal/worker"
	bootstorev1 "github.com/bootstore/bootstore/gen/bootstore/v1"
)

// dueDelivery returns the delivery for a pool whose spec has ref. If that is bootstore's, revision 1 was pushed.
func dueDelivery(t *testing.T, ref *secretpack.Ref, stored *bootstorev1.Pool, secrets ...string) Delivery {
	t.Helper()
	record := recordOfA(worker.PoolRecord{Ref: gardenerRef, Revision: 1})
	pool := newState(t, record, worker.PoolSpec{Name: "a", Ref: ref}).Pools[0]
	pool.Stored = stored
	d, err := NewDelivery(pool, Settings{Stubs: true}, SeedState{Secrets: sets.New(secrets...)})
	require.NoError(t, err)
	require.True(t, d.IsDue())
	return d
}

func TestWhatIsPushedWhen(t *testing.T) {
	revoked := adopted(oldData, 1)
	revoked.Stub = stubOf(cluster, "a")
	changes := map[string]struct {
		delivery Delivery
		urgent   bool
	}{
		"a first adoption": {delivery: dueDelivery(t, gardenerRef, adopted(oldData, 1))},
		"a new source":     {delivery: dueDelivery(t, refTo(oldData), adopted(newData, 2), ownSecret)},
		"a write": {
			delivery: dueDelivery(t, refTo(oldData), overwritten(newData), ownSecret), urgent: true,
		},
		"a write that Gardener undid": {delivery: dueDelivery(t, gardenerRef, overwritten(newData)), urgent: true},
		"a rollback to the source":    {delivery: dueDelivery(t, gardenerRef, overwritten(oldData))},
		"a revocation":                {delivery: dueDelivery(t, refTo(stubOfA), revoked, ownSecret), urgent: true},
		"a missing Secret":            {delivery: dueDelivery(t, refTo(oldData), adopted(newData, 2)), urgent: true},
	}
	situations := map[string]struct {
		head        *worker.Head
		cluster     *worker.Cluster
		waitReason  string
		retryAfter  time.Duration
		urgentWaits bool
	}{
		"no Cluster":      {head: idleHead()},
		"a settled Shoot": {head: idleHead(), cluster: newCluster(t, `{}`)},
		"a failed Shoot": {
			head: idleHead(), cluster: newCluster(t, failedShoot),
			waitReason: "the Shoot's last operation is in the state Failed", urgentWaits: true,
		},
		"an ignored Shoot": {
			head: idleHead(), cluster: newCluster(t, ignoredShoot), waitReason: "the Shoot is ignored", urgentWaits: true,
		},
		"a Worker in error": {
			head:       newHead("", "Reconcile", "Error"),
			waitReason: `the Worker's last operation is in the state "Error"`,
		},
		"a fresh operation": {
			head:       newHead("reconcile", "Reconcile", "Succeeded"),
			waitReason: "the provider has yet to start on the Worker", retryAfter: 500 * time.Millisecond, urgentWaits: true,
		},
		"a Worker being restored": {
			head:       newHead("", "Restore", "Processing"),
			waitReason: "the Worker is being restored", urgentWaits: true,
		},
	}
	for changeName, change := range changes {
		for name, c := range situations {
			t.Run(changeName+" with "+name, func(t *testing.T) {
				push := NewPush(PushInput{Worker: c.head, Due: []Delivery{change.delivery}, Cluster: c.cluster, Now: start})
				if c.waitReason == "" || (change.urgent && !c.urgentWaits) {
					assert.Len(t, push.Deliveries, 1)
					return
				}
				assert.Empty(t, push.Deliveries)
				assert.Equal(t, c.waitReason, push.WaitReason)
				assert.Equal(t, c.retryAfter, push.Operation.Remaining)
			})
		}
	}
}

func TestWithNothingDueNothingIsRetried(t *testing.T) {
	assert.Zero(t, NewPush(PushInput{Worker: newHead("reconcile", "Reconcile", "Succeeded"), Now: start}))
}
