// Package kube reads and writes a seed's API server, without a cache.
package kube

import (
	"fmt"

	coordinationv1 "k8s.io/api/coordination/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	coordinationv1client "k8s.io/client-go/kubernetes/typed/coordination/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"

	"github.com/bootstore/bootstore/clients/gardener/internal/worker"
)

// UserAgent is the name under which the program talks to Kubernetes.
const UserAgent = "bootstore-gardener"

// Client talks to one API server.
type Client struct {
	*corev1client.CoreV1Client
	coordinationv1client.LeasesGetter
	// Config is the configuration that the client uses.
	Config *rest.Config
	// extensions is the API group of Workers and Clusters.
	extensions *rest.RESTClient
	metadata   metadata.Interface
}

// New returns a client. It makes no request.
func New(config *rest.Config) (*Client, error) {
	client, err := newClient(config)
	if err != nil {
		return nil, fmt.Errorf("connecting to Kubernetes: %w", err)
	}
	return client, nil
}

func newClient(config *rest.Config) (*Client, error) {
	config = rest.CopyConfig(config)
	config.UserAgent = UserAgent
	// No rate limit is needed: callers bound their own requests, and the API server has its own fairness.
	config.QPS = -1

	coreConfig := rest.CopyConfig(config)
	coreConfig.ContentType = runtime.ContentTypeProtobuf
	core, err := corev1client.NewForConfig(coreConfig)
	if err != nil {
		return nil, err
	}
	coordination, err := coordinationv1client.NewForConfig(coreConfig)
	if err != nil {
		return nil, err
	}

	extensionsConfig := rest.CopyConfig(config)
	extensionsConfig.APIPath = "/apis"
	extensionsConfig.GroupVersion = new(worker.Kind.GroupVersion())
	extensionsConfig.NegotiatedSerializer = serializer.NewCodecFactory(NewScheme()).WithoutConversion()
	extensions, err := rest.RESTClientFor(extensionsConfig)
	if err != nil {
		return nil, err
	}

	metadataClient, err := metadata.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	return &Client{
		CoreV1Client: core,
		LeasesGetter: coordination,
		Config:       config,
		extensions:   extensions,
		metadata:     metadataClient,
	}, nil
}

// LeaseMetadata gives access to the metadata of Leases.
func (c *Client) LeaseMetadata(namespace string) metadata.ResourceInterface {
	return c.metadata.Resource(coordinationv1.SchemeGroupVersion.WithResource("leases")).Namespace(namespace)
}
