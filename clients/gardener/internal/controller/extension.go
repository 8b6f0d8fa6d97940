package controller

import (
	"context"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/bootstore/bootstore/clients/gardener/internal/decide"
	"github.com/bootstore/bootstore/clients/gardener/internal/delivery"
	"github.com/bootstore/bootstore/clients/gardener/internal/kube"
)

// storeCheckPeriod is how soon the Extensions show that the store has gone or come back.
const storeCheckPeriod = 5 * time.Second

// updateExtension puts what this reconcile has found into the Shoot's Extension, if it has one.
func (s *reconcileScope) updateExtension(ctx context.Context) error {
	if s.extension == nil {
		return nil
	}
	if s.health != (decide.Health{}) {
		if err := s.extension.ReportHealth(ctx, s.health); err != nil {
			return err
		}
	}
	if s.hotfixImport == nil || s.hotfixImport.Waits || s.extension.AwaitsState() || s.isOnHold() {
		return nil
	}
	w := s.state.Worker
	s.recordEvent(ctx, w, delivery.EventHotfixDropped, kube.Summarize(s.hotfixImport.Dropped))
	if err := s.extension.SaveHotfixes(ctx, decide.HotfixesOf(s.state.StoredPools()), s.Store); err != nil {
		return s.recordFailure(ctx, "Cannot save the hotfixes for a migration", err)
	}
	var tooLarge string
	if s.extension.HotfixesAreTooLarge() {
		tooLarge = "What was written in bootstore is too large for the ShootState, so a migration to a seed with " +
			"another store would drop it"
	}
	s.recordEvent(ctx, w, eventHotfixTooLarge, tooLarge)
	return nil
}

// followExtensions reports the namespaces in which an Extension changes.
func (c *controller) followExtensions(ctx context.Context, changed namespaceEvents) {
	kube.Watcher{
		Kind:     "Extensions",
		Resource: c.Kube.ExtensionMetadata(),
		Started:  func() { changed.send(ctx, metav1.NamespaceAll) },
		Changed:  func(extension metav1.Object) { changed.send(ctx, extension.GetNamespace()) },
	}.Run(ctx, c.Log)
}

// followStoreHealth reports all namespaces when the store stops or starts to answer. No change of a pool would
// bring that to their Extensions.
func (c *controller) followStoreHealth(ctx context.Context, changed namespaceEvents) {
	wasAvailable := true
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		isAvailable := c.Store.IsAvailable(ctx)
		if isAvailable != wasAvailable {
			wasAvailable = isAvailable
			changed.send(ctx, metav1.NamespaceAll)
		}
	}, storeCheckPeriod)
}
