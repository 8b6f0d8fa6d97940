package source

import (
	"context"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/lru"

	"github.com/bootstore/bootstore/clients/gardener/internal/decide"
	"github.com/bootstore/bootstore/clients/gardener/internal/kube"
	"github.com/bootstore/bootstore/internal/digest"
)

const (
	// minSecretsToList is about where one list of a Shoot's namespace, which has many other Secrets too, begins to
	// cost less than a request for each source.
	minSecretsToList = 32
	// maxVersionedDigests keeps a VersionedCache within about 5 MiB.
	maxVersionedDigests = 16_000
)

// VersionedCache remembers the digests of Gardener's Secrets by their UID and resourceVersion, and its readers ask the
// API server for the current ones. So it never lags, which the webhook needs: Gardener has just written those Secrets.
// It holds no content.
type VersionedCache struct {
	// digests holds a digest.Digest for each versionedKey.
	digests *lru.Cache
}

// versionedKey names a key of one version of a Secret, whose value can never change.
type versionedKey struct {
	version kube.SecretVersion
	key     string
}

// NewVersionedCache returns an empty cache.
func NewVersionedCache() *VersionedCache {
	return &VersionedCache{digests: lru.New(maxVersionedDigests)}
}

// NewReader returns a reader that sees every change that was made before this call. For a Worker with many sources,
// it lists their versions, and skips a Secret if bootstore has the content of that version.
func (c *VersionedCache) NewReader(ctx context.Context, client *kube.Client, state *decide.State) *Reader {
	if decide.CountSourceSecrets(state) < minSecretsToList {
		return NewReader(client, state)
	}
	listVersions := sync.OnceValues(func() (map[string]kube.SecretVersion, error) {
		return client.SecretVersions(ctx, state.Worker.Namespace)
	})
	// The list may run while the caller reads bootstore. It only spares reads: what is adopted is read afterwards.
	go func() { _, _ = listVersions() }()
	return &Reader{kube: client, state: state, digests: listedDigests{cache: c, listVersions: listVersions}}
}

// listedDigests is a VersionedCache with the current versions of one namespace's Secrets.
type listedDigests struct {
	cache        *VersionedCache
	listVersions func() (map[string]kube.SecretVersion, error)
}

func (l listedDigests) lookUp(_ context.Context, secret types.NamespacedName, key string) (lookup, error) {
	versions, err := l.listVersions()
	if err != nil {
		return lookup{}, err
	}
	result := lookup{remember: func(read *corev1.Secret, value digest.Digest) {
		l.cache.digests.Add(versionedKey{version: kube.VersionOf(read), key: key}, value)
	}}
	if cached, found := l.cache.digests.Get(versionedKey{version: versions[secret.Name], key: key}); found {
		result.digest = cached.(digest.Digest)
	}
	return result, nil
}
