package issuers

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"

	"github.com/bootstore/bootstore/internal/errdefs"
	"github.com/bootstore/bootstore/internal/visible"
	"github.com/bootstore/bootstore/server/internal/authn"
)

// maxSubjectSize has room for the longest name of a Kubernetes service account. Each revision stores it.
const maxSubjectSize = 512

// algorithms are those with a public key. With any other, whoever can check a token could also make one.
var algorithms = []jose.SignatureAlgorithm{
	jose.RS256, jose.RS384, jose.RS512, jose.PS256, jose.PS384, jose.PS512, jose.ES256, jose.ES384, jose.ES512, jose.EdDSA,
}

// These errors quote neither the token nor the configuration, since anybody can get them.
var (
	errMalformed     = errdefs.Unauthenticated.Errorf("the token is no JWT that is signed with an RSA, EC or Ed25519 key")
	errOtherIssuer   = errdefs.Unauthenticated.Errorf("the token's issuer is not in the server's --auth-config")
	errOtherAudience = errdefs.Unauthenticated.Errorf("the token is for another audience than that in the server's --auth-config")
	errNotValid      = errdefs.Unauthenticated.Errorf("no key of its issuer has signed the token, or it is not valid yet")
	errNoExpiry      = errdefs.Unauthenticated.Errorf("the token has no exp, so it would never expire")
	errBadSubject    = errdefs.Unauthenticated.Errorf("the token has no sub, or one of more than %d bytes", maxSubjectSize)
	errIssuerDown    = errdefs.Unavailable.Errorf("the server cannot get the keys of the token's issuer: its log says why")
)

// trustedIssuer is an issuer with its keys.
type trustedIssuer struct {
	Issuer
	// remote is nil if the keys come from a file.
	remote *remoteKeys
}

// keys returns nil while there are none.
func (i *trustedIssuer) keys() *keySet {
	if i.remote == nil {
		return i.fileKeys
	}
	return i.remote.keys.Load()
}

// accept checks a token in full.
func (c *activeConfig) accept(ctx context.Context, text string) (acceptedToken, error) {
	parsed, err := jwt.ParseSigned(text, algorithms)
	if err != nil {
		return acceptedToken{}, errMalformed
	}
	var claimed jwt.Claims
	if err := parsed.UnsafeClaimsWithoutVerification(&claimed); err != nil {
		return acceptedToken{}, errMalformed
	}
	if claimed.Expiry == nil {
		return acceptedToken{}, errNoExpiry
	}
	issuer, err := c.issuerFor(claimed)
	if err != nil {
		return acceptedToken{}, err
	}
	token, keys, err := issuer.verify(ctx, text, parsed.Headers[0])
	if err != nil {
		return acceptedToken{}, err
	}
	subject, err := issuer.subjectOf(token)
	if err != nil {
		return acceptedToken{}, err
	}
	return acceptedToken{caller: subject.Identity(token.Expiry), issuer: issuer, keys: keys}, nil
}

// issuerFor picks the issuer whose keys must have signed a token. The claims are not verified yet.
func (c *activeConfig) issuerFor(claimed jwt.Claims) (*trustedIssuer, error) {
	refusal := errOtherIssuer
	for _, issuer := range c.issuers {
		if issuer.URL != claimed.Issuer {
			continue
		}
		if claimed.Audience.Contains(issuer.Audience) {
			return issuer, nil
		}
		refusal = errOtherAudience
	}
	return nil, refusal
}

// verify returns a valid token, and the keys that showed it to be so. If the known ones do not, it asks for new ones.
func (i *trustedIssuer) verify(ctx context.Context, text string, header jose.Header) (*oidc.IDToken, *keySet, error) {
	keys := i.keys()
	token, err := i.verifyWith(ctx, keys, text, header)
	if !errors.Is(err, errNotValid) || i.remote == nil {
		return token, keys, err
	}
	hasAnswered := i.remote.refresh(ctx)
	if newKeys := i.keys(); newKeys != keys {
		token, err := i.verifyWith(ctx, newKeys, text, header)
		return token, newKeys, err
	}
	if !hasAnswered && len(keys.candidates(header).PublicKeys) == 0 {
		return nil, nil, errIssuerDown
	}
	return nil, nil, errNotValid
}

func (i *trustedIssuer) verifyWith(ctx context.Context, keys *keySet, text string, header jose.Header) (*oidc.IDToken, error) {
	// The header's algorithm is one of algorithms, or the token would not have been parsed.
	config := &oidc.Config{ClientID: i.Audience, SupportedSigningAlgs: []string{header.Algorithm}}
	token, err := oidc.NewVerifier(i.URL, keys.candidates(header), config).Verify(ctx, text)
	if _, hasExpired := errors.AsType[*oidc.TokenExpiredError](err); hasExpired {
		return nil, authn.ErrExpired
	}
	if err != nil {
		return nil, errNotValid
	}
	return token, nil
}

// subjectOf applies the rules to a valid token.
func (i *trustedIssuer) subjectOf(token *oidc.IDToken) (*authn.Subject, error) {
	name := visible.Line(token.Subject)
	if name == "" || len(name) > maxSubjectSize {
		return nil, errBadSubject
	}
	var claims exactClaims
	if err := token.Claims(&claims); err != nil {
		return nil, errMalformed
	}
	grants := grantsFor(i.Rules, claims)
	if len(grants) == 0 {
		return nil, errdefs.Forbidden.Errorf("the token of %q is valid, but matches no rule in the server's --auth-config", name)
	}
	return &authn.Subject{Issuer: i.URL, Name: name, Grants: grants}, nil
}

// exactClaims holds numbers as json.Number, because a float would round a long id to its neighbour's.
type exactClaims map[string]any

func (c *exactClaims) UnmarshalJSON(text []byte) error {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	return decoder.Decode((*map[string]any)(c))
}
