// Package extension makes bootstore a Gardener extension. A Shoot opts in with an Extension of type bootstore, which
// holds its choice of copies or stubs, shows its health, and carries its hotfixes to another seed.
//
// This is the only package that uses Gardener's libraries. The Worker controller does the work: nothing here makes
// a Shoot's reconcile depend on the store.
package extension

import (
	"context"
	"fmt"
	"slices"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/bootstore/bootstore/clients/gardener/internal/decide"
	"github.com/bootstore/bootstore/clients/gardener/internal/kube"
	"github.com/bootstore/bootstore/clients/gardener/internal/worker"
)

// Type is the spec.type of bootstore's Extensions.
const Type = "bootstore"

// NewScheme is kube.NewScheme with the types that Gardener's controllers use. It cannot take Gardener's whole
// scheme, because that has its own Go type for Workers.
func NewScheme() *runtime.Scheme {
	scheme := kube.NewScheme()
	scheme.AddKnownTypes(extensionsv1alpha1.SchemeGroupVersion,
		&extensionsv1alpha1.Extension{}, &extensionsv1alpha1.ExtensionList{}, &extensionsv1alpha1.Cluster{})
	_ = coordinationv1.AddToScheme(scheme) // Registering known types cannot fail.
	return scheme
}

// NewMapper is kube.NewMapper with the kinds that NewScheme adds.
func NewMapper() meta.RESTMapper {
	mapper := kube.NewMapper()
	mapper.Add(kindOf(extensionsv1alpha1.ExtensionResource), meta.RESTScopeNamespace)
	mapper.Add(kindOf(extensionsv1alpha1.ClusterResource), meta.RESTScopeRoot)
	mapper.Add(coordinationv1.SchemeGroupVersion.WithKind("Lease"), meta.RESTScopeNamespace)
	return mapper
}

func kindOf(name string) schema.GroupVersionKind {
	return extensionsv1alpha1.SchemeGroupVersion.WithKind(name)
}

// Client reads and writes Extensions, without a cache. A nil Client stands for a seed in which Extensions are not
// used, and finds none.
type Client struct {
	api ctrlclient.Client
}

// NewClient returns nil if the seed has no Extension CRD.
func NewClient(ctx context.Context, seed *kube.Client) (*Client, error) {
	hasCRD, err := seed.HasExtensionCRD(ctx)
	if err != nil || !hasCRD {
		return nil, err
	}
	api, err := ctrlclient.New(seed.Config, ctrlclient.Options{Scheme: NewScheme(), Mapper: NewMapper()})
	if err != nil {
		return nil, fmt.Errorf("connecting to Kubernetes: %w", err)
	}
	return &Client{api: api}, nil
}

// Extension is a Shoot's Extension of type bootstore, as it was read once.
type Extension struct {
	api    ctrlclient.Client
	object *extensionsv1alpha1.Extension
}

// Find returns the Extension of a namespace. It returns nil if there is none, or if it is being deleted.
func (c *Client) Find(ctx context.Context, namespace string) (*Extension, error) {
	if c == nil {
		return nil, nil
	}
	var list extensionsv1alpha1.ExtensionList
	if err := c.api.List(ctx, &list, ctrlclient.InNamespace(namespace)); err != nil {
		return nil, fmt.Errorf("listing Extensions: %w", err)
	}
	index := slices.IndexFunc(list.Items, func(item extensionsv1alpha1.Extension) bool {
		return item.Spec.Type == Type && item.DeletionTimestamp == nil
	})
	if index < 0 {
		return nil, nil
	}
	return &Extension{api: c.api, object: &list.Items[index]}, nil
}

// OptIn reports whether a Shoot has opted in, by its Extension or by the labels of its namespace. The Extension may
// be nil even if it has.
func (c *Client) OptIn(
	ctx context.Context, seed *kube.Client, namespace string, selector labels.Selector,
) (found *Extension, optedIn bool, err error) {
	found, err = c.Find(ctx, namespace)
	if err != nil || found != nil {
		return found, found != nil, err
	}
	optedIn, err = seed.NamespaceMatches(ctx, namespace, selector)
	return nil, optedIn, err
}

// Settings returns the seed's settings with the Shoot's own choice. The Extension may be nil. If its configuration
// is invalid, the Shoot gets copies, which always boot.
func (e *Extension) Settings(seed decide.Settings) decide.Settings {
	if e == nil {
		return seed
	}
	config, err := parseConfig(e.object.Spec.ProviderConfig)
	switch {
	case err != nil:
		seed.Stubs = false
	case config.Deliver != "":
		seed.Stubs = config.Deliver == decide.ModeStub
	}
	return seed
}

// patchStatus applies a change to the status. It returns worker.ErrChanged if the Extension has changed since it
// was read.
func (e *Extension) patchStatus(ctx context.Context, change func(*extensionsv1alpha1.ExtensionStatus)) error {
	next := e.object.DeepCopy()
	change(&next.Status)
	patch := ctrlclient.MergeFromWithOptions(e.object, ctrlclient.MergeFromWithOptimisticLock{})
	err := e.api.Status().Patch(ctx, next, patch)
	if apierrors.IsConflict(err) || apierrors.IsNotFound(err) {
		return worker.ErrChanged
	}
	if err != nil {
		return fmt.Errorf("writing the status of the Extension: %w", err)
	}
	*e.object = *next
	return nil
}
