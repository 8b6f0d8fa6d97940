package kube

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/bootstore/bootstore/clients/gardener/internal/worker"
)

// NewScheme returns the types in use. A Worker decodes as a worker.Head, so that no cache holds its spec.
func NewScheme() *runtime.Scheme {
	scheme := runtime.NewScheme()
	_ = corev1.AddToScheme(scheme) // Registering known types cannot fail.
	scheme.AddKnownTypeWithName(worker.Kind, &worker.Head{})
	scheme.AddKnownTypeWithName(worker.Kind.GroupVersion().WithKind("WorkerList"), &worker.HeadList{})
	metav1.AddToGroupVersion(scheme, worker.Kind.GroupVersion())
	return scheme
}

// NewMapper knows the few kinds in use. Discovery would cost more with each CRD of the seed.
func NewMapper() *meta.DefaultRESTMapper {
	mapper := meta.NewDefaultRESTMapper([]schema.GroupVersion{corev1.SchemeGroupVersion, worker.Kind.GroupVersion()})
	mapper.Add(worker.Kind, meta.RESTScopeNamespace)
	mapper.Add(corev1.SchemeGroupVersion.WithKind("Secret"), meta.RESTScopeNamespace)
	mapper.Add(corev1.SchemeGroupVersion.WithKind("Namespace"), meta.RESTScopeRoot)
	return mapper
}

// MetadataOf returns an empty object that stands for the metadata of a core kind, such as "Secret".
func MetadataOf(kind string) *metav1.PartialObjectMetadata {
	return &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: kind}}
}
