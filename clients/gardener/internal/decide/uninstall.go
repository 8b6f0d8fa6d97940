package decide

import (
	"errors"
	"time"

	"github.com/bootstore/bootstore/clients/gardener/internal/worker"
)

// UninstallStep is the next thing that uninstall does with a Worker.
type UninstallStep int

const (
	// StepRestore gives the Worker back what Gardener wrote.
	StepRestore UninstallStep = iota
	// StepDeleteSecrets deletes the Secrets that the Worker no longer refers to, and is the last step.
	StepDeleteSecrets
	// StepWait waits for the provider, which may still read those Secrets.
	StepWait
	// StepKeepSecrets stops waiting, and leaves the Secrets.
	StepKeepSecrets
)

// NextUninstallStep decides how to go on with a Worker. It fails if the Worker must be restored but is frozen.
func NextUninstallStep(w *worker.Head, unreferenced []Secret, now, deadline time.Time) (UninstallStep, error) {
	switch {
	case w.HasSourceRecord() && frozenReason(w) != "":
		return StepRestore, errors.New(frozenReason(w))
	case w.IsMarked():
		return StepRestore, nil
	case len(unreferenced) == 0 || !isProviderRunning(w):
		return StepDeleteSecrets, nil
	case now.After(deadline):
		return StepKeepSecrets, nil
	default:
		return StepWait, nil
	}
}
