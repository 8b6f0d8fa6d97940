// Package registry keeps the Lease by which the reconcilers of a seed know of each other. See decide.Register.
package registry

import (
	"context"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/bootstore/bootstore/clients/gardener/internal/decide"
	"github.com/bootstore/bootstore/clients/gardener/internal/kube"
	"github.com/bootstore/bootstore/clients/gardener/internal/worker"
	"github.com/bootstore/bootstore/internal/digest"
)

const (
	registrationLabel = "bootstore.extensions.gardener.cloud/registration"
	// selectorAnnotation shows an operator whose Lease it is.
	selectorAnnotation = "bootstore.extensions.gardener.cloud/namespace-selector"
	retryDelay         = 2 * time.Second
)

// Registry is one reconciler's view of the registrations.
type Registry struct {
	// Lease is the reconciler's own, with which it claims Workers.
	Lease    types.NamespacedName
	kube     *kube.Client
	selector string
	unpaused atomic.Bool
}

// New returns the registry of a reconciler that keeps its Lease in this namespace. It makes no request.
func New(client *kube.Client, namespace string, selector labels.Selector) *Registry {
	name := kube.UserAgent + "-" + digest.Of([]byte(selector.String())).Hex()[:10]
	return &Registry{
		Lease:    types.NamespacedName{Namespace: namespace, Name: name},
		kube:     client,
		selector: selector.String(),
	}
}

// Role returns what the reconciler is to a Worker. Selected says whether its selector matches the namespace.
func (r *Registry) Role(ctx context.Context, w *worker.Head, selected bool) (decide.Role, error) {
	holder, err := r.holder(ctx, w)
	if err != nil {
		return decide.RoleNone, err
	}
	return decide.RoleFor(w, r.Lease.Name, holder, selected), nil
}

func (r *Registry) holder(ctx context.Context, w *worker.Head) (string, error) {
	claimant, claimed := w.Claimant()
	if !claimed {
		return "", nil
	}
	if claimant.Name == r.Lease.Name {
		return claimant.Name, nil
	}
	lease, err := r.kube.Leases(claimant.Namespace).Get(ctx, claimant.Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return "", nil
	}
	if err != nil {
		return "", fmt.Errorf("reading the Lease of the reconciler that claimed the Worker: %w", err)
	}
	return registrationOf(lease).Holder, nil
}

// Run keeps the registration until ctx ends. It calls revisit when Workers may need another look: after a pause, or
// when the reconciler takes on those of another.
//
// Only the replica that leads may run it, so that the old replica of a rolling update does not answer the new one.
func (r *Registry) Run(ctx context.Context, log *slog.Logger, revisit func()) {
	changed := make(chan struct{}, 1)
	notify := func() {
		select {
		case changed <- struct{}{}:
		default:
		}
	}
	watcher := kube.Watcher{
		Kind:     "Leases",
		Resource: r.kube.LeaseMetadata(r.Lease.Namespace),
		Started:  notify,
		Changed: func(lease metav1.Object) {
			if lease.GetLabels()[registrationLabel] != "" {
				notify()
			}
		},
	}
	go watcher.Run(ctx, log)

	var retry <-chan time.Time
	for {
		select {
		case <-ctx.Done():
			return
		case <-changed:
		case <-retry:
		}
		retryAfter, err := r.register(ctx, revisit)
		if err != nil {
			log.Warn("cannot register the reconciler", "lease", r.Lease.String(), "error", err)
			retryAfter = retryDelay
		}
		retry = nil
		if retryAfter > 0 {
			retry = time.After(retryAfter)
		}
	}
}

func (r *Registry) register(ctx context.Context, revisit func()) (retryAfter time.Duration, err error) {
	found, err := listRegistrations(ctx, r.kube, r.Lease.Namespace)
	if err != nil {
		return 0, err
	}
	wasPaused := r.IsPaused()
	r.unpaused.Store(!anyPaused(found))
	if wasPaused && !r.IsPaused() {
		revisit()
	}
	leases := map[string]*coordinationv1.Lease{}
	var all []decide.Registration
	for _, lease := range found {
		leases[lease.Name] = &lease
		all = append(all, registrationOf(&lease))
	}
	writes, retryAfter := decide.Register(r.Lease.Name, all, time.Now())
	for _, registration := range writes {
		if err := r.write(ctx, leases[registration.Name], registration); err != nil {
			return 0, err
		}
		if registration.Name != r.Lease.Name {
			revisit()
		}
	}
	return retryAfter, nil
}

// write updates a Lease, or creates the reconciler's own if existing is nil.
func (r *Registry) write(ctx context.Context, existing *coordinationv1.Lease, registration decide.Registration) error {
	spec := coordinationv1.LeaseSpec{
		HolderIdentity: &registration.Holder,
		AcquireTime:    &metav1.MicroTime{Time: registration.Since},
		RenewTime:      &metav1.MicroTime{Time: registration.Answered},
	}
	leases := r.kube.Leases(r.Lease.Namespace)
	if existing != nil {
		existing.Spec = spec
		_, err := leases.Update(ctx, existing, metav1.UpdateOptions{})
		return err
	}
	meta := metav1.ObjectMeta{
		Name:        registration.Name,
		Labels:      map[string]string{registrationLabel: "true"},
		Annotations: map[string]string{selectorAnnotation: r.selector},
	}
	_, err := leases.Create(ctx, &coordinationv1.Lease{ObjectMeta: meta, Spec: spec}, metav1.CreateOptions{})
	return err
}

func registrationOf(lease *coordinationv1.Lease) decide.Registration {
	return decide.Registration{
		Name:     lease.Name,
		Holder:   ptr.Deref(lease.Spec.HolderIdentity, lease.Name),
		Since:    ptr.Deref(lease.Spec.AcquireTime, metav1.MicroTime{}).Time,
		Answered: ptr.Deref(lease.Spec.RenewTime, metav1.MicroTime{}).Time,
	}
}

func listRegistrations(ctx context.Context, client *kube.Client, namespace string) ([]coordinationv1.Lease, error) {
	leases, err := client.Leases(namespace).List(ctx, metav1.ListOptions{LabelSelector: registrationLabel})
	if err != nil {
		return nil, fmt.Errorf("listing the Leases of reconcilers: %w", err)
	}
	return leases.Items, nil
}
