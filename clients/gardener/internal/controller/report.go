package controller

import (
	"context"

	corev1 "k8s.io/api/core/v1"

	"github.com/bootstore/bootstore/clients/gardener/internal/decide"
	"github.com/bootstore/bootstore/clients/gardener/internal/kube"
	"github.com/bootstore/bootstore/clients/gardener/internal/worker"
)

var (
	eventPushed          = kube.EventKind{Type: corev1.EventTypeNormal, Reason: "UserDataPushed"}
	eventClassesUpdated  = kube.EventKind{Type: corev1.EventTypeNormal, Reason: "MachineClassesUpdated"}
	eventRestored        = kube.EventKind{Type: corev1.EventTypeNormal, Reason: "UserDataRestored"}
	eventRestoreWaits    = kube.EventKind{Type: corev1.EventTypeNormal, Reason: "RestoreWaiting"}
	eventNoStub          = kube.EventKind{Type: corev1.EventTypeNormal, Reason: "NoStub"}
	eventOnHold          = kube.EventKind{Type: corev1.EventTypeWarning, Reason: "DeliveryOnHold"}
	eventTooLarge        = kube.EventKind{Type: corev1.EventTypeWarning, Reason: "TooLargeForCloud"}
	eventHotfixStays     = kube.EventKind{Type: corev1.EventTypeWarning, Reason: "HotfixTooLarge"}
	eventDiffers         = kube.EventKind{Type: corev1.EventTypeWarning, Reason: "DiffersFromSource"}
	eventLeftAlone       = kube.EventKind{Type: corev1.EventTypeWarning, Reason: "PoolLeftAlone"}
	eventBadOption       = kube.EventKind{Type: corev1.EventTypeWarning, Reason: "BadAutoscalerOption"}
	eventRefused         = kube.EventKind{Type: corev1.EventTypeWarning, Reason: "RefusedByStore"}
	eventOtherReconciler = kube.EventKind{Type: corev1.EventTypeWarning, Reason: "ClaimedByOther"}
	eventNotWritten      = kube.EventKind{Type: corev1.EventTypeWarning, Reason: "UserDataNotWritten"}
)

// report shows the state of the pools in events, in metrics and in bootstore. It writes only what has changed.
func (s *reconcileScope) report(ctx context.Context, deliveries []decide.Delivery, waitReason string) error {
	report := decide.NewReport(s.state, deliveries, waitReason)

	// An earlier refusal or failure is over. If it happens again, it gets a new event.
	delete(s.remembered.lastEvents, eventRefused)
	delete(s.remembered.lastEvents, eventNotWritten)
	w := s.state.Worker
	s.recordEvent(ctx, w, eventOnHold, kube.Summarize(report.OnHold))
	s.recordEvent(ctx, w, eventTooLarge, kube.Summarize(report.TooLarge))
	s.recordEvent(ctx, w, eventLeftAlone, kube.Summarize(report.LeftAlone))
	s.recordEvent(ctx, w, eventDiffers, kube.Summarize(report.DiffersFromSource))
	s.recordEvent(ctx, w, eventNoStub, kube.Summarize(report.NoStub))
	s.recordEvent(ctx, w, eventBadOption, kube.Summarize(report.BadOptions))

	s.catchUpOnFailedBoots()

	s.health = decide.Healthy
	if len(report.CannotBoot) > 0 {
		s.health = decide.CannotBoot(kube.Summarize(report.CannotBoot))
	}
	s.remembered.setPoolCounts(poolCounts{
		poolDelivered: report.Delivered,
		poolWaiting:   report.Waiting,
		poolLeftAlone: len(report.LeftAlone),
		poolDiffers:   len(report.DiffersFromSource),
	})
	return s.Store.ReportDeliveries(ctx, s.key.Namespace, report.Changed)
}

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
