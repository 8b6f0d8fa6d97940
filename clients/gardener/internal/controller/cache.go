package controller

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/bootstore/bootstore/clients/gardener/internal/decide"
	"github.com/bootstore/bootstore/clients/gardener/internal/kube"
	"github.com/bootstore/bootstore/clients/gardener/internal/ownsecrets"
	"github.com/bootstore/bootstore/clients/gardener/internal/secretpack"
	"github.com/bootstore/bootstore/clients/gardener/internal/worker"
)

// CacheOptions keep the cache small, and free of userData.
func CacheOptions() cache.Options {
	return cache.Options{
		SyncPeriod:       new(resyncPeriod),
		DefaultTransform: dropUnusedMetadata,
		ByObject: map[ctrlclient.Object]cache.ByObject{
			kube.MetadataOf("Secret"): {Label: ownsecrets.Selector()},
		},
	}
}

// dropUnusedMetadata removes what nothing reads from the cache. Other annotations can be large, and the last
// applied configuration may hold userData.
func dropUnusedMetadata(cached any) (any, error) {
	object, isObject := cached.(ctrlclient.Object)
	if !isObject {
		return cached, nil
	}
	kept := map[string]string{}
	for key, value := range object.GetAnnotations() {
		switch key {
		case worker.OperationAnnotation, worker.ClaimAnnotation, worker.ShootUIDAnnotation, secretpack.WorkerAnnotation:
			kept[key] = value
		case worker.SourcesAnnotation:
			kept[key] = "" // Only its presence matters.
		}
	}
	object.SetAnnotations(kept)
	object.SetManagedFields(nil)
	return object, nil
}

// matchesSelector reports from the cache whether the namespace selector matches a namespace.
func (c *controller) matchesSelector(ctx context.Context, name string) (bool, error) {
	namespace := kube.MetadataOf("Namespace")
	err := c.cache.Get(ctx, types.NamespacedName{Name: name}, namespace)
	if apierrors.IsNotFound(err) {
		return false, nil
	}
	if err != nil {
		return false, fmt.Errorf("reading the namespace: %w", err)
	}
	return c.NamespaceSelector.Matches(labels.Set(namespace.Labels)), nil
}

// wasManaged reports from the cache whether a Worker may still have marks or Secrets of bootstore's.
func (c *controller) wasManaged(ctx context.Context, key types.NamespacedName) bool {
	secrets, err := c.cachedSecrets(ctx, key)
	if err != nil || len(secrets) > 0 {
		return true
	}
	if deleted := c.workers.get(key).deleted.Load(); deleted != nil && deleted.IsMarked() {
		return true
	}
	var head worker.Head
	err = c.cache.Get(ctx, key, &head)
	return err == nil && head.IsMarked()
}

// cachedSecrets returns the Secrets that bootstore made for a Worker. The caller must not change them.
func (c *controller) cachedSecrets(ctx context.Context, key types.NamespacedName) ([]decide.Secret, error) {
	list := &metav1.PartialObjectMetadataList{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "SecretList"}}
	err := c.cache.List(ctx, list, ctrlclient.InNamespace(key.Namespace), ctrlclient.UnsafeDisableDeepCopy)
	if err != nil {
		return nil, fmt.Errorf("listing Secrets: %w", err)
	}
	return decide.SecretsOf(key.Name, list.Items), nil
}
