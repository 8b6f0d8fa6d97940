package storage

import (
	"context"

	recordv1 "github.com/bootstore/bootstore/gen/bootstore/record/v1"
	"github.com/bootstore/bootstore/internal/digest"
	"github.com/bootstore/bootstore/internal/names"
	"github.com/bootstore/bootstore/storage/internal/changelog"
)

// Changes reports what happens in the store.
type Changes interface {
	// Watch calls send with the events of each commit to a cluster, or to any if cluster is "", until ctx ends or
	// an error occurs. It starts after cursor, or now if that is "". Each call carries the cursor to resume from.
	// The first call has no events. Nor do some later ones, which keep the cursor of a quiet cluster fresh.
	// A large commit takes several calls. Nothing is queued for a slow send: the watch catches up from the log,
	// and fails with errdefs.CursorExpired once that has been trimmed.
	Watch(ctx context.Context, cluster, cursor string, send func(events []Event, cursor string) error) error
}

// EventKind says what happened.
type EventKind int

// The kinds of event.
const (
	PoolChanged EventKind = iota + 1
	PoolDeleted
	LinksRevoked
	ClusterChanged
	ClusterDeleted
	RolloutStarted
	RolloutPromoted
	RolloutAborted
	BootsFailed
)

// Event is one thing that a commit did.
type Event struct {
	Kind    EventKind
	Cluster string
	// Pool is empty in an event about a cluster.
	Pool string
	// Revision and Digest are the pool's current ones. Revision is 0 if there is no such pool now.
	// In an event about a rollout or about boots, they are those of the revision concerned.
	Revision uint32
	Digest   digest.Digest
}

var eventKinds = map[recordv1.Event_Kind]EventKind{
	recordv1.Event_KIND_POOL_CHANGED:    PoolChanged,
	recordv1.Event_KIND_POOL_DELETED:    PoolDeleted,
	recordv1.Event_KIND_LINKS_REVOKED:   LinksRevoked,
	recordv1.Event_KIND_CLUSTER_CHANGED: ClusterChanged,
	recordv1.Event_KIND_CLUSTER_DELETED: ClusterDeleted,

	recordv1.Event_KIND_ROLLOUT_STARTED:  RolloutStarted,
	recordv1.Event_KIND_ROLLOUT_PROMOTED: RolloutPromoted,
	recordv1.Event_KIND_ROLLOUT_ABORTED:  RolloutAborted,
	recordv1.Event_KIND_BOOTS_FAILED:     BootsFailed,
}

type changes struct{ follower *changelog.Follower }

func (c changes) Watch(ctx context.Context, cluster, cursor string, send func([]Event, string) error) error {
	if cluster != "" {
		if err := names.CheckCluster(cluster); err != nil {
			return err
		}
	}
	return c.follower.Watch(ctx, cluster, cursor, func(space string, records []*recordv1.Event, cursor string) error {
		return send(eventsOf(space, records), cursor)
	})
}

func eventsOf(cluster string, records []*recordv1.Event) []Event {
	events := make([]Event, len(records))
	for i, record := range records {
		events[i] = Event{
			Kind:     eventKinds[record.GetKind()],
			Cluster:  cluster,
			Pool:     record.GetName(),
			Revision: record.GetRevision(),
			Digest:   digest.FromBytes(record.GetDigest()),
		}
	}
	return events
}
