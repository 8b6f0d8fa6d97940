// Package issuers accepts JSON Web Tokens from the issuers in --auth-config, and gives each the access of its rules.
package issuers

import (
	"context"
	"crypto/sha256"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/maypok86/otter/v2"
	"golang.org/x/time/rate"

	"github.com/bootstore/bootstore/server/internal/authn"
)

// RefreshInterval is how often to call RefreshKeys. It bounds how long a key works once its issuer has withdrawn it.
const RefreshInterval = 5 * time.Minute

const maxCachedTokens = 10_000

// Verifier checks tokens. It is safe for concurrent use.
type Verifier struct {
	log      *slog.Logger
	lifetime context.Context
	fetches  sync.WaitGroup
	active   atomic.Pointer[activeConfig]
}

// activeConfig is the configuration in force, with the tokens that were accepted under it.
type activeConfig struct {
	issuers  []*trustedIssuer
	accepted *otter.Cache[[sha256.Size]byte, acceptedToken]
}

// acceptedToken holds for as long as its issuer has the same keys.
type acceptedToken struct {
	caller authn.Identity
	issuer *trustedIssuer
	keys   *keySet
}

// NewVerifier returns a Verifier that asks issuers for their keys until ctx ends. It waits for none of them.
func NewVerifier(ctx context.Context, log *slog.Logger, config *Config) *Verifier {
	v := &Verifier{log: log, lifetime: ctx}
	v.active.Store(&activeConfig{})
	v.Configure(config)
	return v
}

// Configure puts another configuration in force. Only one goroutine may call it.
func (v *Verifier) Configure(config *Config) {
	next := &activeConfig{accepted: otter.Must(&otter.Options[[sha256.Size]byte, acceptedToken]{MaximumSize: maxCachedTokens})}
	for _, issuer := range config.Issuers {
		trusted := &trustedIssuer{Issuer: issuer}
		if issuer.fileKeys == nil {
			trusted.remote = v.remoteKeysOf(issuer)
			trusted.remote.roots.Store(issuer.roots)
		}
		next.issuers = append(next.issuers, trusted)
	}
	v.active.Store(next)
	v.RefreshKeys()
}

// remoteKeysOf keeps the keys that an issuer already has, since it may be down just now.
func (v *Verifier) remoteKeysOf(issuer Issuer) *remoteKeys {
	for _, known := range v.active.Load().issuers {
		if known.id() == issuer.id() && known.remote != nil {
			return known.remote
		}
	}
	return &remoteKeys{
		url:      issuer.URL,
		log:      v.log,
		lifetime: v.lifetime,
		fetches:  &v.fetches,
		limiter:  rate.NewLimiter(rate.Every(fetchPause), fetchBurst),
	}
}

// RefreshKeys asks each issuer that has no jwksFile for its keys, in the background.
func (v *Verifier) RefreshKeys() {
	for _, issuer := range v.active.Load().issuers {
		if issuer.remote != nil {
			issuer.remote.refreshInBackground()
		}
	}
}

// Wait returns once no request to an issuer is in flight.
func (v *Verifier) Wait() { v.fetches.Wait() }

// Verify returns the caller that a token stands for. A token that is valid but matches no rule gets errdefs.Forbidden,
// one whose issuer is down and whose key is not known gets errdefs.Unavailable, and any other errdefs.Unauthenticated.
func (v *Verifier) Verify(ctx context.Context, text string) (authn.Identity, error) {
	current := v.active.Load()
	cacheKey := sha256.Sum256([]byte(text))
	accepted, isCached := current.accepted.GetIfPresent(cacheKey)
	if !isCached || accepted.keys != accepted.issuer.keys() {
		var err error
		accepted, err = current.accept(ctx, text)
		if err != nil {
			return authn.Identity{}, err
		}
		current.accepted.Set(cacheKey, accepted)
	}
	if !time.Now().Before(accepted.caller.ExpireTime) {
		return authn.Identity{}, authn.ErrExpired
	}
	return accepted.caller, nil
}
