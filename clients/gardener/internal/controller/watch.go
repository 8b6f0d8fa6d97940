package controller

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"
	ctrlcontroller "sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	ctrlsource "sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/bootstore/bootstore/clients/gardener/internal/kube"
	"github.com/bootstore/bootstore/clients/gardener/internal/secretpack"
	"github.com/bootstore/bootstore/clients/gardener/internal/worker"
	bootstorev1 "github.com/bootstore/bootstore/gen/bootstore/v1"
)

// namespaceEvents carries the namespaces whose Workers need a reconcile. metav1.NamespaceAll stands for all.
type namespaceEvents chan event.TypedGenericEvent[string]

func (e namespaceEvents) send(ctx context.Context, namespace string) {
	select {
	case e <- event.TypedGenericEvent[string]{Object: namespace}:
	case <-ctx.Done():
	}
}

// addWatches connects everything that can make a Worker need a reconcile.
func (c *controller) addWatches(mgr manager.Manager, runner ctrlcontroller.Controller) error {
	workers := ctrlsource.Kind(mgr.GetCache(), &worker.Head{},
		&handler.TypedEnqueueRequestForObject[*worker.Head]{},
		predicate.TypedFuncs[*worker.Head]{UpdateFunc: isRelevantUpdate, DeleteFunc: c.noteDeletion})
	ownSecrets := ctrlsource.Kind[ctrlclient.Object](mgr.GetCache(), kube.MetadataOf("Secret"),
		handler.EnqueueRequestsFromMapFunc(workerOfSecret))
	namespaces := ctrlsource.Kind[ctrlclient.Object](mgr.GetCache(), kube.MetadataOf("Namespace"),
		handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, namespace ctrlclient.Object) []reconcile.Request {
			return c.workersIn(ctx, namespace.GetName())
		}),
		predicate.LabelChangedPredicate{})

	changed := make(namespaceEvents)
	followers := []func(context.Context, namespaceEvents){c.followSecrets, c.followClusters, c.followRegistry, c.followStore}
	if c.Extensions != nil {
		followers = append(followers, c.followExtensions, c.followStoreHealth)
	}
	for _, follow := range followers {
		err := mgr.Add(manager.RunnableFunc(func(ctx context.Context) error {
			follow(ctx, changed)
			return nil
		}))
		if err != nil {
			return err
		}
	}
	return errors.Join(
		runner.Watch(workers),
		runner.Watch(ownSecrets),
		runner.Watch(namespaces),
		runner.Watch(ctrlsource.TypedChannel(changed, handler.TypedEnqueueRequestsFromMapFunc(c.workersIn))),
	)
}

// isRelevantUpdate is false for the progress reports of a provider.
func isRelevantUpdate(update event.TypedUpdateEvent[*worker.Head]) bool {
	before := update.ObjectOld
	after := update.ObjectNew
	isResync := before.ResourceVersion == after.ResourceVersion
	return isResync ||
		before.UID != after.UID ||
		before.Generation != after.Generation ||
		before.Status != after.Status ||
		!slices.Equal(before.Finalizers, after.Finalizers) ||
		!maps.Equal(before.Annotations, after.Annotations)
}

// noteDeletion remembers the last state of a deleted Worker. It remembers none if the watch missed the deletion: the
// Worker may then have migrated, and its pools must not be deleted.
func (c *controller) noteDeletion(deletion event.TypedDeleteEvent[*worker.Head]) bool {
	last := deletion.Object
	if deletion.DeleteStateUnknown {
		last = nil
	}
	c.workers.get(deletion.Object.Key()).deleted.Store(last)
	return true
}

func workerOfSecret(_ context.Context, secret ctrlclient.Object) []reconcile.Request {
	name := secret.GetAnnotations()[secretpack.WorkerAnnotation]
	if name == "" {
		return nil
	}
	return []reconcile.Request{{NamespacedName: types.NamespacedName{Namespace: secret.GetNamespace(), Name: name}}}
}

func (c *controller) workersIn(ctx context.Context, namespace string) []reconcile.Request {
	var workers worker.HeadList
	err := c.cache.List(ctx, &workers, ctrlclient.InNamespace(namespace), ctrlclient.UnsafeDisableDeepCopy)
	if err != nil && ctx.Err() == nil {
		c.Log.Error("listing Workers", "namespace", namespace, "error", err)
	}
	requests := make([]reconcile.Request, len(workers.Items))
	for i := range workers.Items {
		requests[i].NamespacedName = workers.Items[i].Key()
	}
	return requests
}

// followSecrets reports the namespaces in which a source or a machine class changes.
func (c *controller) followSecrets(ctx context.Context, changed namespaceEvents) {
	kube.Watcher{
		Kind:     "Secrets",
		Resource: c.Kube.SecretMetadata(metav1.NamespaceAll),
		Started: func() {
			c.sourceDigests.Reset()
			changed.send(ctx, metav1.NamespaceAll)
		},
		Changed: func(secret metav1.Object) {
			isSource := c.sourceDigests.Forget(types.NamespacedName{Namespace: secret.GetNamespace(), Name: secret.GetName()})
			if isSource || secret.GetLabels()[worker.PurposeLabel] == worker.PurposeMachineClass {
				changed.send(ctx, secret.GetNamespace())
			}
		},
	}.Run(ctx, c.Log)
}

// followClusters reports the namespaces whose Cluster object changes.
func (c *controller) followClusters(ctx context.Context, changed namespaceEvents) {
	kube.Watcher{
		Kind:     "Clusters",
		Resource: c.Kube.ClusterMetadata(),
		Started:  func() { changed.send(ctx, metav1.NamespaceAll) },
		Changed:  func(cluster metav1.Object) { changed.send(ctx, cluster.GetName()) },
	}.Run(ctx, c.Log)
}

// followRegistry keeps the reconciler's Lease, and reports all namespaces when it takes on the Workers of another.
func (c *controller) followRegistry(ctx context.Context, changed namespaceEvents) {
	c.Registry.Run(ctx, c.Log, func() { changed.send(ctx, metav1.NamespaceAll) })
}

// followStore reports the clusters whose pools change. Each new connection reports all of them, because changes
// may have been missed, or the store may have lost its data.
func (c *controller) followStore(ctx context.Context, changed namespaceEvents) {
	wait.UntilWithContext(ctx, func(ctx context.Context) { c.followStoreUntilError(ctx, changed) }, 2*time.Second)
}

func (c *controller) followStoreUntilError(ctx context.Context, changed namespaceEvents) {
	for update, err := range c.Store.API.Follow(ctx, "", "") {
		needsReconcile := c.queueFailedBoots(update.Events)
		switch {
		case ctx.Err() != nil:
			return
		case err != nil:
			c.Log.Error("cannot watch bootstore, which needs a write token for all clusters", "error", err)
		case update.Connected:
			c.Log.Info("watching bootstore")
			changed.send(ctx, metav1.NamespaceAll)
		case needsReconcile:
			// The events of one update were committed together, so they are about one cluster.
			changed.send(ctx, update.Events[0].GetCluster())
		}
	}
}

// queueFailedBoots passes on the events about failed boots, and reports whether there are others. A failed boot
// changes nothing that is delivered.
func (c *controller) queueFailedBoots(events []*bootstorev1.Event) (hasOthers bool) {
	for _, e := range events {
		if e.GetType() == bootstorev1.Event_TYPE_BOOTS_FAILED {
			c.boots.queue.Add(poolKey{cluster: e.GetCluster(), name: e.GetPool()})
		} else {
			hasOthers = true
		}
	}
	return hasOthers
}
