package controller

import (
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"

	"github.com/bootstore/bootstore/clients/gardener/internal/kube"
	"github.com/bootstore/bootstore/clients/gardener/internal/worker"
)

var (
	eventPushed         = kube.EventKind{Type: corev1.EventTypeNormal, Reason: "UserDataPushed"}
	eventClassesUpdated = kube.EventKind{Type: corev1.EventTypeNormal, Reason: "MachineClassesUpdated"}
	eventRestored       = kube.EventKind{Type: corev1.EventTypeNormal, Reason: "UserDataRestored"}
	eventRestoreWaits   = kube.EventKind{Type: corev1.EventTypeNormal, Reason: "RestoreWaiting"}
	eventNoStub         = kube.EventKind{Type: corev1.EventTypeNormal, Reason: "NoStub"}
	eventOnHold         = kube.EventKind{Type: corev1.EventTypeWarning, Reason: "DeliveryOnHold"}
	eventTooLarge       = kube.EventKind{Type: corev1.EventTypeWarning, Reason: "TooLargeForCloud"}
	eventHotfixTooLarge = kube.EventKind{Type: corev1.EventTypeWarning, Reason: "HotfixTooLarge"}
	eventDiffers        = kube.EventKind{Type: corev1.EventTypeWarning, Reason: "DiffersFromSource"}
	eventLeftAlone      = kube.EventKind{Type: corev1.EventTypeWarning, Reason: "PoolLeftAlone"}
	eventBadOption      = kube.EventKind{Type: corev1.EventTypeWarning, Reason: "BadAutoscalerOption"}
	eventRefused        = kube.EventKind{Type: corev1.EventTypeWarning, Reason: "RefusedByStore"}
	eventClaimedByOther = kube.EventKind{Type: corev1.EventTypeWarning, Reason: "ClaimedByOther"}
	eventNotWritten     = kube.EventKind{Type: corev1.EventTypeWarning, Reason: "UserDataNotWritten"}
)

// recordEvent logs a message and creates an event on the Worker, unless the last event of this kind said the same.
// An empty message creates no event, and means that the condition is over.
func (s *reconcileScope) recordEvent(ctx context.Context, w *worker.Worker, kind kube.EventKind, message string) {
	previous := s.remembered.lastEvents[kind]
	s.remembered.lastEvents[kind] = message
	if message == "" || message == previous {
		return
	}
	s.Kube.RecordEvent(ctx, s.Log, &w.Head, kind, message)
}

// recordWrite logs a write that the controller has made, and creates an event on the Worker. Each write gets one, even
// if it reads like the last.
func (s *reconcileScope) recordWrite(ctx context.Context, kind kube.EventKind, message string) {
	s.Kube.RecordEvent(ctx, s.Log, &s.state.Worker.Head, kind, message)
}

// recordFailure returns err, after it has made an event of it if it is more than a conflict.
func (s *reconcileScope) recordFailure(ctx context.Context, what string, err error) error {
	if !errors.Is(err, worker.ErrChanged) && ctx.Err() == nil {
		s.recordEvent(ctx, s.state.Worker, eventNotWritten, what+": "+err.Error())
	}
	return err
}
