package delivery

import (
	"context"
	"log/slog"

	corev1 "k8s.io/api/core/v1"

	"github.com/bootstore/bootstore/clients/gardener/internal/decide"
	"github.com/bootstore/bootstore/clients/gardener/internal/extension"
	"github.com/bootstore/bootstore/clients/gardener/internal/kube"
	"github.com/bootstore/bootstore/clients/gardener/internal/store"
)

// EventHotfixDropped says that something replaced what an operator wrote in bootstore.
var EventHotfixDropped = kube.EventKind{Type: corev1.EventTypeWarning, Reason: "HotfixDropped"}

var eventSuspectUserData = kube.EventKind{Type: corev1.EventTypeWarning, Reason: "SuspectUserData"}

// Adopt stores the Worker's new sources, and adds the stored pools to the state. It takes and returns the timer of
// decide.Adopt, which is valid also after an error.
func (b Builder) Adopt(ctx context.Context, into store.Client, log *slog.Logger, timer decide.Timer) (decide.Timer, error) {
	timer, err := into.Adopt(ctx, b.State, b.Sources, b.Settings, timer)
	// These come before the error, because only the caller that made the write learns of them.
	if len(b.State.Findings) > 0 {
		b.Kube.RecordEvent(ctx, log, &b.State.Worker.Head, eventSuspectUserData, kube.Summarize(b.State.Findings))
	}
	if len(b.State.DroppedHotfixes) > 0 {
		b.Kube.RecordEvent(ctx, log, &b.State.Worker.Head, EventHotfixDropped, kube.Summarize(b.State.DroppedHotfixes))
	}
	return timer, err
}

// ImportHotfixes stores the hotfixes that the Shoot has brought from its last seed, or that the store has lost.
// It must follow Adopt, and may be repeated. The Extension may be nil.
func (b Builder) ImportHotfixes(
	ctx context.Context, into store.Client, from *extension.Extension,
) (decide.HotfixImport, error) {
	saved, isFromOtherSeed := from.SavedHotfixes()
	if !isFromOtherSeed {
		saved.Hotfixes = decide.LostHotfixes(b.State, saved)
		if len(saved.Hotfixes) == 0 {
			return decide.HotfixImport{}, nil
		}
	}
	contents, err := from.HotfixContents(ctx)
	if err != nil {
		return decide.HotfixImport{}, err
	}
	imported := decide.ImportHotfixes(b.State, saved, contents)
	if isFromOtherSeed {
		imported.Writes = append(imported.Writes, decide.UndoneHotfixes(b.State, saved)...)
	}
	return imported, into.WriteHotfixes(ctx, b.State, b.Settings, imported.Writes)
}
