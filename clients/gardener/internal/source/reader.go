// Package source reads the userData that Gardener wrote for a Worker's pools: from Gardener's Secrets, from the
// Worker itself, or from the archive in which bootstore saved it.
package source

import (
	"context"
	"errors"
	"fmt"
	"sync"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/bootstore/bootstore/clients/gardener/internal/decide"
	"github.com/bootstore/bootstore/clients/gardener/internal/kube"
	"github.com/bootstore/bootstore/clients/gardener/internal/secretpack"
	"github.com/bootstore/bootstore/clients/gardener/internal/worker"
	"github.com/bootstore/bootstore/internal/digest"
)

// LostError says why the userData that Gardener wrote for a pool cannot be found.
type LostError string

func (e LostError) Error() string { return string(e) }

// IsLost reports whether err is a LostError.
func IsLost(err error) bool {
	_, lost := errors.AsType[LostError](err)
	return lost
}

// digestCache knows the digests of Secrets that were read before.
type digestCache interface {
	// lookUp must be called before the Secret is read.
	lookUp(ctx context.Context, secret types.NamespacedName, key string) (lookup, error)
}

// lookup is what a digestCache says about one key of a Secret.
type lookup struct {
	// digest is zero if it is not known.
	digest digest.Digest
	// remember gives the cache the digest of the Secret that was then read.
	remember func(*corev1.Secret, digest.Digest)
}

type noCache struct{}

func (noCache) lookUp(context.Context, types.NamespacedName, string) (lookup, error) {
	return lookup{remember: func(*corev1.Secret, digest.Digest) {}}, nil
}

// Reader reads the sources of one Worker, as it was observed once. It is safe for concurrent use.
type Reader struct {
	kube    *kube.Client
	state   *decide.State
	digests digestCache

	loadSaved sync.Once
	saved     map[string][]byte
	savedErr  error
}

// NewReader returns a reader that always asks the API server.
func NewReader(client *kube.Client, state *decide.State) *Reader {
	return &Reader{kube: client, state: state, digests: noCache{}}
}

// Latest returns the userData that Gardener last wrote for a pool. It returns nil if the source is unknown, and may
// return nil if bootstore has it already. A Secret comes before inline bytes, because Gardener updates it in place.
// It sets the pool's SecretDigest.
func (r *Reader) Latest(ctx context.Context, pool *decide.Pool) ([]byte, error) {
	if pool.Record.Ref != nil {
		data, err := r.secretUnlessAdopted(ctx, pool)
		if !IsLost(err) || !decide.FallsBackToInline(pool) {
			return data, err
		}
	}
	if decide.InlineIsAdopted(pool) {
		return nil, nil
	}
	return r.Inline(ctx, pool)
}

func (r *Reader) secretUnlessAdopted(ctx context.Context, pool *decide.Pool) ([]byte, error) {
	ref := *pool.Record.Ref
	cached, err := r.digests.lookUp(ctx, types.NamespacedName{Namespace: r.state.Worker.Namespace, Name: ref.Name}, ref.Key)
	if err != nil {
		return nil, err
	}
	if cached.digest.String() == pool.Stored.GetSource().GetDigest() {
		pool.SecretDigest = cached.digest
		return nil, nil
	}
	secret, err := r.secretWithKey(ctx, ref)
	if err != nil {
		return nil, err
	}
	data := secret.Data[ref.Key]
	pool.SecretDigest = digest.Of(data)
	cached.remember(secret, pool.SecretDigest)
	return data, nil
}

// Inline returns the inline userData that Gardener wrote for a pool, or nil if it wrote none.
func (r *Reader) Inline(ctx context.Context, pool *decide.Pool) ([]byte, error) {
	if pool.Record.Inline == "" {
		return nil, nil
	}
	if worker.Fingerprint(pool.UserData) == pool.Record.Inline {
		return pool.UserData, nil
	}
	r.loadSaved.Do(func() { r.saved, r.savedErr = r.readArchive(ctx) })
	if r.savedErr != nil {
		return nil, r.savedErr
	}
	if worker.Fingerprint(r.saved[pool.Name]) != pool.Record.Inline {
		return nil, LostError("its original inline userData is not among the saved ones")
	}
	return r.saved[pool.Name], nil
}

func (r *Reader) readArchive(ctx context.Context) (map[string][]byte, error) {
	var pieces [][]byte
	for _, ref := range r.state.Record.Saved {
		piece, err := r.Secret(ctx, ref)
		if err != nil {
			return nil, err
		}
		pieces = append(pieces, piece)
	}
	files, err := secretpack.UnpackArchive(pieces)
	if err != nil {
		return nil, LostError("the saved inline userData is damaged")
	}
	return files, nil
}

// Secret returns what a reference leads to. It reads from the API server, never from a cache.
func (r *Reader) Secret(ctx context.Context, ref secretpack.Ref) ([]byte, error) {
	secret, err := r.secretWithKey(ctx, ref)
	if err != nil {
		return nil, err
	}
	return secret.Data[ref.Key], nil
}

// secretWithKey returns a LostError unless the Secret exists, and has a value under the key.
func (r *Reader) secretWithKey(ctx context.Context, ref secretpack.Ref) (*corev1.Secret, error) {
	if len(validation.IsDNS1123Subdomain(ref.Name)) > 0 {
		return nil, LostError(fmt.Sprintf("%.63q is not a Secret's name", ref.Name))
	}
	secret, err := r.kube.Secrets(r.state.Worker.Namespace).Get(ctx, ref.Name, metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(err):
		return nil, LostError(fmt.Sprintf("Secret %q does not exist", ref.Name))
	case err != nil:
		return nil, fmt.Errorf("reading Secret %q: %w", ref.Name, err)
	case len(secret.Data[ref.Key]) == 0:
		return nil, LostError(fmt.Sprintf("Secret %q has nothing under the key %q", ref.Name, ref.Key))
	}
	return secret, nil
}
