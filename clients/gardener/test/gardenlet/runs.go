package gardenlet

import (
	"sync"

	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

type queue = workqueue.TypedRateLimitingInterface[reconcile.Request]

// activeRuns knows in which namespaces a controller is running. A Worker's status does not always tell, because a
// provider removes the operation annotation before it reports that it has begun.
type activeRuns struct {
	namespaces sync.Map
}

func (r *activeRuns) isRunningIn(namespace string) bool {
	_, running := r.namespaces.Load(namespace)
	return running
}

// newQueue returns the queue that the controller must use.
func (r *activeRuns) newQueue(_ string, limiter workqueue.TypedRateLimiter[reconcile.Request]) queue {
	return observedQueue{queue: workqueue.NewTypedRateLimitingQueue(limiter), runs: r}
}

type observedQueue struct {
	queue
	runs *activeRuns
}

func (q observedQueue) Get() (reconcile.Request, bool) {
	request, shutDown := q.queue.Get()
	q.runs.namespaces.Store(request.Namespace, true)
	return request, shutDown
}

func (q observedQueue) Done(request reconcile.Request) {
	q.runs.namespaces.Delete(request.Namespace)
	q.queue.Done(request)
}
