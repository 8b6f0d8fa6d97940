package decide

import (
	"time"

	"github.com/bootstore/bootstore/clients/gardener/internal/worker"
)

// PushInput is what the controller has observed when it asks what to push.
type PushInput struct {
	Worker *worker.Head
	// Cluster is nil if the namespace has none.
	Cluster *worker.Cluster
	// Due are the deliveries that the Worker does not hold yet.
	Due []Delivery
	// Operation is the timer of the previous Push.
	Operation Timer
	Now       time.Time
}

// Push is what the controller should put into the Worker now. Every push starts the provider.
type Push struct {
	Deliveries []Delivery
	// WaitReason says why the other due deliveries wait.
	WaitReason string
	// Operation is the timer to pass in next time. It says when to decide again even if no event arrives.
	Operation Timer
}

// NewPush decides which deliveries to push. Nothing is pushed unless the Shoot is settled. A new source also waits
// until the Worker is idle. An urgent delivery does not, because it may be what repairs the Worker.
func NewPush(in PushInput) Push {
	if len(in.Due) == 0 {
		return Push{Operation: in.Operation.withoutWait()}
	}
	if reason := UnsettledReason(in.Cluster); reason != "" {
		return Push{WaitReason: reason, Operation: in.Operation.withoutWait()}
	}
	mayPatch, timer := MayPatch(in.Worker, in.Operation, in.Now)
	push := Push{WaitReason: busyReason(in.Worker), Operation: timer}
	if mayPatch {
		push.Deliveries = filter(in.Due, func(d Delivery) bool { return push.WaitReason == "" || d.isUrgent() })
	}
	return push
}

// isUrgent reports whether a delivery is caused by an operator or by damage, and not by Gardener.
func (d Delivery) isUrgent() bool {
	if !d.Pushed {
		return d.isWrittenByAPI() && !holdsSource(d.Stored)
	}
	// If the revision is the same, its stub has changed: by a revocation, a new boot URL, a new CA or a new key.
	sameRevision := d.Record.Revision == d.Stored.GetRevision()
	return d.isWrittenByAPI() || sameRevision || d.SecretMissing
}

// isWrittenByAPI reports whether a write or a rollback made the current revision, and not a new source.
func (p *Pool) isWrittenByAPI() bool {
	return p.Stored.GetRevision() != p.Stored.GetSource().GetRevision()
}
