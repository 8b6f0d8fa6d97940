package controller

import (
	"context"

	"github.com/bootstore/bootstore/clients/gardener/internal/decide"
	"github.com/bootstore/bootstore/clients/gardener/internal/kube"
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
