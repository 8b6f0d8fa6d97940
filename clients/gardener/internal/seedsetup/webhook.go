package seedsetup

import (
	"context"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"
)

// setWebhookCA makes the API server trust the reconciler's certificate.
func (s *Setup) setWebhookCA(ctx context.Context, ca []byte) error {
	// Gardener creates the configuration after the Deployment, and another replica may be updating it.
	isTransient := func(err error) bool { return apierrors.IsNotFound(err) || apierrors.IsConflict(err) }
	backoff := wait.Backoff{Duration: 500 * time.Millisecond, Steps: 60}

	configurations := s.Kube.AdmissionregistrationV1().MutatingWebhookConfigurations()
	err := retry.OnError(backoff, isTransient, func() error {
		configuration, err := configurations.Get(ctx, s.WebhookConfiguration, metav1.GetOptions{})
		if err != nil {
			return err
		}
		for i := range configuration.Webhooks {
			configuration.Webhooks[i].ClientConfig.CABundle = ca
		}
		_, err = configurations.Update(ctx, configuration, metav1.UpdateOptions{})
		return err
	})
	if err != nil {
		return fmt.Errorf("putting the CA into MutatingWebhookConfiguration %s: %w", s.WebhookConfiguration, err)
	}
	return nil
}
