package kube

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
)

const (
	enabledLabel = "bootstore.extensions.gardener.cloud/enabled"
	// OptedInSelector selects the namespaces that have opted in.
	OptedInSelector = enabledLabel + "=true"
)

// NamespaceMatches reports whether a selector matches the labels of a namespace.
func (c *Client) NamespaceMatches(ctx context.Context, name string, selector labels.Selector) (bool, error) {
	namespace, err := c.Namespaces().Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return false, fmt.Errorf("reading the namespace: %w", err)
	}
	return selector.Matches(labels.Set(namespace.Labels)), nil
}

// SetOptedIn adds or removes the label by which a namespace opts in.
func (c *Client) SetOptedIn(ctx context.Context, namespace string, optedIn bool) error {
	body := FlagPatch("labels", enabledLabel, optedIn)
	if _, err := c.Namespaces().Patch(ctx, namespace, types.MergePatchType, body, metav1.PatchOptions{}); err != nil {
		return fmt.Errorf("labelling namespace %q: %w", namespace, err)
	}
	return nil
}
