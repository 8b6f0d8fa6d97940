package kube

import (
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/metadata"

	"github.com/bootstore/bootstore/clients/gardener/internal/worker"
)

const extensionResource = "extensions"

// HasExtensionCRD reports whether the seed serves Extension objects.
func (c *Client) HasExtensionCRD(ctx context.Context) (bool, error) {
	var served metav1.APIResourceList
	err := c.extensions.Get().Do(ctx).Into(&served)
	if err != nil && !apierrors.IsNotFound(err) {
		return false, fmt.Errorf("asking the API server for Gardener's resources: %w", err)
	}
	isExtension := func(resource metav1.APIResource) bool { return resource.Name == extensionResource }
	return slices.ContainsFunc(served.APIResources, isExtension), nil
}

// ExtensionMetadata gives access to the metadata of Extensions of all types, in all namespaces.
func (c *Client) ExtensionMetadata() metadata.ResourceInterface {
	return c.metadata.Resource(worker.Kind.GroupVersion().WithResource(extensionResource))
}
