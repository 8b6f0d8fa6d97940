package kube

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/metadata"

	"github.com/bootstore/bootstore/clients/gardener/internal/worker"
)

// SecretMetadata gives access to Secrets without their content.
func (c *Client) SecretMetadata(namespace string) metadata.ResourceInterface {
	return c.metadata.Resource(corev1.SchemeGroupVersion.WithResource("secrets")).Namespace(namespace)
}

// SecretVersion names one state of one Secret.
type SecretVersion struct {
	UID             types.UID
	ResourceVersion string
}

// VersionOf returns the version of a Secret, or of its metadata.
func VersionOf(secret metav1.Object) SecretVersion {
	return SecretVersion{UID: secret.GetUID(), ResourceVersion: secret.GetResourceVersion()}
}

// SecretVersions returns the versions of a namespace's Secrets by name, except for those of machine classes. It is a
// consistent read, so it shows every write that was complete before the call.
func (c *Client) SecretVersions(ctx context.Context, namespace string) (map[string]SecretVersion, error) {
	options := metav1.ListOptions{LabelSelector: worker.PurposeLabel + "!=" + worker.PurposeMachineClass}
	secrets, err := c.SecretMetadata(namespace).List(ctx, options)
	if err != nil {
		return nil, fmt.Errorf("listing Secrets: %w", err)
	}
	versions := make(map[string]SecretVersion, len(secrets.Items))
	for i := range secrets.Items {
		versions[secrets.Items[i].Name] = VersionOf(&secrets.Items[i])
	}
	return versions, nil
}
