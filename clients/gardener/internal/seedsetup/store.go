package seedsetup

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/bootstore/bootstore/internal/keyring"
)

// ensureStore makes the key, and then the volume. So a volume without a key has lost it, and gets no new one.
func (s *Setup) ensureStore(ctx context.Context) error {
	claims := s.Kube.CoreV1().PersistentVolumeClaims(namespace)
	_, err := claims.Get(ctx, claimName, metav1.GetOptions{})
	if err == nil {
		return s.reportLostKey(ctx)
	}
	if !apierrors.IsNotFound(err) {
		return fmt.Errorf("reading PersistentVolumeClaim %s/%s: %w", namespace, claimName, err)
	}

	if _, err := s.ensureSecret(ctx, s.KeySecret, newKeyData); err != nil {
		return err
	}
	_, err = claims.Create(ctx, s.newClaim(), metav1.CreateOptions{})
	if err != nil && !apierrors.IsAlreadyExists(err) {
		return fmt.Errorf("creating PersistentVolumeClaim %s/%s: %w", namespace, claimName, err)
	}
	return nil
}

// reportLostKey logs a missing key. That is no error here: only the server needs the key, and every Shoot with the
// extension would fail if the reconciler did not start.
func (s *Setup) reportLostKey(ctx context.Context) error {
	_, err := s.Kube.CoreV1().Secrets(namespace).Get(ctx, s.KeySecret, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		s.Log.Error("the key is missing, and the server cannot read its volume without it: "+
			"put the Secret back; or, to begin with an empty store, delete the claim and the server's pod, "+
			"wait until the claim is gone, and restart the reconciler",
			"secret", namespace+"/"+s.KeySecret, "claim", namespace+"/"+claimName)
		return nil
	}
	if err != nil {
		return fmt.Errorf("reading Secret %s/%s: %w", namespace, s.KeySecret, err)
	}
	return nil
}

func newKeyData() (secretData, error) {
	return secretData{"master.key": keyring.Generate().Text()}, nil
}

func (s *Setup) newClaim() *corev1.PersistentVolumeClaim {
	claim := &corev1.PersistentVolumeClaim{
		ObjectMeta: objectMeta(claimName),
		Spec: corev1.PersistentVolumeClaimSpec{
			AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
			Resources: corev1.VolumeResourceRequirements{
				Requests: corev1.ResourceList{corev1.ResourceStorage: s.VolumeSize},
			},
		},
	}
	// An empty class would mean none, and not the default one.
	if s.VolumeClass != "" {
		claim.Spec.StorageClassName = &s.VolumeClass
	}
	return claim
}
