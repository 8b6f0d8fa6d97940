// Package seedsetup makes what a chart that gardenlet renders cannot: keys, certificates and the store's volume.
//
// It creates what is missing, and never replaces anything. Any number of replicas may run it at once, since the API
// server lets only one of them create an object, and the others then read that.
package seedsetup

import (
	"context"
	"fmt"
	"log/slog"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
)

// The names that the chart uses in a registration.
const (
	namespace      = "bootstore"
	claimName      = "bootstore"
	internalSecret = "bootstore-internal"
	serverHost     = "bootstore." + namespace + ".svc"
	reconcilerHost = "bootstore-gardener." + namespace + ".svc"
)

// Setup says what a seed needs.
type Setup struct {
	Kube kubernetes.Interface
	Log  *slog.Logger
	// CredentialsDir gets the reconciler's files: ca.crt, token, tls.crt and tls.key.
	CredentialsDir string
	// WebhookConfiguration names the MutatingWebhookConfiguration that gets the CA.
	WebhookConfiguration string
	// KeySecret names the Secret of the key file. If it is empty, neither the key nor the volume is made.
	KeySecret   string
	VolumeSize  resource.Quantity
	VolumeClass string
	// BootSecret names the Secret with the certificate for BootHost. If it is empty, none is made.
	BootSecret string
	BootHost   string
}

// Run makes what is missing.
func (s *Setup) Run(ctx context.Context) error {
	internal, err := s.ensureSecret(ctx, internalSecret, newInternalData)
	if err != nil {
		return err
	}
	if err := writeCredentials(internal, s.CredentialsDir); err != nil {
		return err
	}
	if s.BootSecret != "" {
		_, err := s.ensureSecret(ctx, s.BootSecret, func() (secretData, error) { return newBootData(s.BootHost) })
		if err != nil {
			return err
		}
	}
	if s.KeySecret != "" {
		if err := s.ensureStore(ctx); err != nil {
			return err
		}
	}
	return s.setWebhookCA(ctx, internal[caFile])
}

// secretData is the files of a Secret, by name.
type secretData = map[string][]byte

// ensureSecret returns the data of a Secret, which it creates if there is none.
func (s *Setup) ensureSecret(ctx context.Context, name string, generate func() (secretData, error)) (secretData, error) {
	secrets := s.Kube.CoreV1().Secrets(namespace)
	secret, err := secrets.Get(ctx, name, metav1.GetOptions{})
	if err == nil {
		return secret.Data, nil
	}
	if !apierrors.IsNotFound(err) {
		return nil, fmt.Errorf("reading Secret %s/%s: %w", namespace, name, err)
	}

	data, err := generate()
	if err != nil {
		return nil, fmt.Errorf("making the content of Secret %s/%s: %w", namespace, name, err)
	}
	_, err = secrets.Create(ctx, &corev1.Secret{ObjectMeta: objectMeta(name), Data: data}, metav1.CreateOptions{})
	if apierrors.IsAlreadyExists(err) {
		return s.ensureSecret(ctx, name, generate) // Another replica was faster.
	}
	if err != nil {
		return nil, fmt.Errorf("creating Secret %s/%s: %w", namespace, name, err)
	}
	s.Log.Info("created a Secret", "secret", namespace+"/"+name)
	return data, nil
}

func objectMeta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Name: name, Labels: map[string]string{"app.kubernetes.io/name": "bootstore"}}
}
