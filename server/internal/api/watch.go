package api

import (
	"context"

	bootstorev1 "github.com/bootstore/bootstore/gen/bootstore/v1"
	"github.com/bootstore/bootstore/internal/errdefs"
	"github.com/bootstore/bootstore/server/internal/admission"
	"github.com/bootstore/bootstore/storage"
)

var eventTypes = map[storage.EventKind]bootstorev1.Event_Type{
	storage.PoolChanged:    bootstorev1.Event_TYPE_POOL_CHANGED,
	storage.PoolDeleted:    bootstorev1.Event_TYPE_POOL_DELETED,
	storage.LinksRevoked:   bootstorev1.Event_TYPE_LINKS_REVOKED,
	storage.ClusterChanged: bootstorev1.Event_TYPE_CLUSTER_CHANGED,
	storage.ClusterDeleted: bootstorev1.Event_TYPE_CLUSTER_DELETED,

	storage.RolloutStarted:  bootstorev1.Event_TYPE_ROLLOUT_STARTED,
	storage.RolloutPromoted: bootstorev1.Event_TYPE_ROLLOUT_PROMOTED,
	storage.RolloutAborted:  bootstorev1.Event_TYPE_ROLLOUT_ABORTED,
	storage.BootsFailed:     bootstorev1.Event_TYPE_BOOTS_FAILED,
}

// watchGeneration is the context that all watches since the last interruption end with.
type watchGeneration struct {
	ctx    context.Context
	cancel context.CancelFunc
}

// InterruptWatches ends the open watches with UNAVAILABLE, from which clients resume.
func (s *Service) InterruptWatches() {
	ctx, cancel := context.WithCancel(s.Lifetime)
	if previous := s.watches.Swap(&watchGeneration{ctx: ctx, cancel: cancel}); previous != nil {
		previous.cancel()
	}
}

// Watch implements the RPC.
func (s *Service) Watch(req *bootstorev1.WatchRequest, stream bootstorev1.BootstoreService_WatchServer) error {
	ctx, cancel := context.WithCancel(stream.Context())
	defer cancel()
	generation := s.watches.Load().ctx
	stopListening := context.AfterFunc(generation, cancel)
	defer stopListening()

	err := s.Store.Changes.Watch(ctx, req.GetCluster(), req.GetCursor(), func(events []storage.Event, cursor string) error {
		if err := callOf(ctx).lease.Add(ctx, admission.CallCost+int64(len(events))*smallItemCost); err != nil {
			return err
		}
		return stream.Send(&bootstorev1.WatchResponse{Cursor: cursor, Events: convertAll(events, eventToProto)})
	})
	if generation.Err() != nil {
		return errdefs.Unavailable.Errorf("the server is shutting down, or has reloaded a key or CA: resume from the last cursor")
	}
	return err
}

func eventToProto(e storage.Event) *bootstorev1.Event {
	event := &bootstorev1.Event{Type: eventTypes[e.Kind], Cluster: e.Cluster, Pool: e.Pool, Revision: e.Revision}
	if e.Revision != 0 {
		event.Digest = e.Digest.String()
	}
	return event
}
