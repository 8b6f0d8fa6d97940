package authn

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"strings"
	"time"

	bootstorev1 "github.com/bootstore/bootstore/gen/bootstore/v1"
	"github.com/bootstore/bootstore/internal/errdefs"
	"github.com/bootstore/bootstore/internal/keyring"
	"github.com/bootstore/bootstore/internal/roles"
	"github.com/bootstore/bootstore/storage"
)

var (
	errNoToken = errdefs.Unauthenticated.Errorf(
		"no token: send `Authorization: Bearer TOKEN`; the first is in the server's admin.token file")
	errBadToken  = errdefs.Unauthenticated.Errorf("the token is unknown, expired or revoked")
	errNoIssuers = errdefs.Unauthenticated.Errorf("the token looks like a JWT, but the server has no --auth-config")
	// ErrExpired refuses a token that has expired, and ends its streams.
	ErrExpired = errdefs.Unauthenticated.Errorf("the token has expired")
)

// TokenStore keeps the tokens that were issued.
type TokenStore interface {
	// Create stores a token under an id that is not in use.
	Create(ctx context.Context, token storage.Token) (storage.Token, error)
	// Get returns the token with this id if it matches, and else errdefs.NotFound.
	Get(ctx context.Context, id storage.TokenID, matches func(storage.Token) bool) (storage.Token, error)
	// Revoke ends a token for good.
	Revoke(ctx context.Context, id storage.TokenID) error
}

// Authority issues and checks tokens.
type Authority struct {
	Store TokenStore
	// Ready fails while the store could miss a revocation, because its backend is out of reach.
	Ready func() error
	// Keys returns the current key file.
	Keys func() *keyring.Keyring
	// CheckAdmin, if set, fails if the admin token of that file has ended.
	CheckAdmin func() error
	// WriterToken, if set, returns the bearer token of Writer.
	WriterToken func() []byte
	// VerifyJWT, if set, returns the caller that a JSON Web Token stands for.
	VerifyJWT func(ctx context.Context, token string) (Identity, error)
}

// BuiltIn returns the callers whose tokens come from files, not from the store.
func (a Authority) BuiltIn() []Identity {
	if a.WriterToken == nil {
		return []Identity{Admin}
	}
	return []Identity{Admin, Writer}
}

// Issue creates a token for an admin of its cluster. It returns it with its bearer form, which cannot be had again.
func (a Authority) Issue(ctx context.Context, creator, id Identity) (storage.Token, string, error) {
	if !roles.IsKnown(id.Role) {
		return storage.Token{}, "", errdefs.Invalid.Errorf("the role must be ROLE_VIEW, ROLE_READ, ROLE_WRITE or ROLE_ADMIN")
	}
	if err := checkLifetime(creator, id); err != nil {
		return storage.Token{}, "", err
	}
	if id.Name == Admin.Name || id.Name == Writer.Name {
		err := errdefs.Exists.Errorf("the name %q belongs to a token from a file: choose another", id.Name)
		return storage.Token{}, "", err
	}
	secret := make([]byte, secretSize)
	rand.Read(secret)
	bearer := formatToken(id.TokenID, secret)
	token := storage.Token{TokenID: id.TokenID, Role: int32(id.Role), ExpireTime: id.ExpireTime}
	token.Proof = a.proof(token, bearer)
	token, err := a.Store.Create(ctx, token)
	if err != nil {
		return storage.Token{}, "", err
	}
	return token, bearer, nil
}

// checkLifetime refuses a token that would outlive its creator, who could otherwise escape its own expiry.
func checkLifetime(creator, created Identity) error {
	if creator.ExpireTime.IsZero() {
		return nil
	}
	if created.ExpireTime.IsZero() || created.ExpireTime.After(creator.ExpireTime) {
		return errdefs.Forbidden.Errorf("a token cannot outlive the one that creates it, and yours ends in %s: give a shorter "+
			"ttl, or sign in with an admin token that does not expire, such as admin.token. A JWT always expires",
			time.Until(creator.ExpireTime).Truncate(time.Second))
	}
	return nil
}

// Revoke ends a token that was issued.
func (a Authority) Revoke(ctx context.Context, id storage.TokenID) error {
	switch id {
	case Admin.TokenID:
		return errdefs.Refused.Errorf(
			"the token in admin.token comes from the key file: end it with `bootstore key replace-admin`")
	case Writer.TokenID:
		return errdefs.Refused.Errorf("this token comes from --writer-token-file: change that file")
	default:
		return a.Store.Revoke(ctx, id)
	}
}

// Authenticate implements Authenticator. While the store is not ready, it admits nobody.
func (a Authority) Authenticate(ctx context.Context, authorization string) (Identity, error) {
	scheme, bearer, _ := strings.Cut(authorization, " ")
	bearer = strings.TrimSpace(bearer)
	if bearer == "" || !strings.EqualFold(scheme, "Bearer") {
		return Identity{}, errNoToken
	}
	if a.WriterToken != nil && hmac.Equal([]byte(bearer), a.WriterToken()) {
		return a.admitIfReady(Writer)
	}
	if looksLikeJWT(bearer) {
		return a.authenticateJWT(ctx, bearer)
	}
	id, ok := parseTokenID(bearer)
	if !ok {
		return Identity{}, errBadToken
	}
	if id != Admin.TokenID {
		return a.authenticateIssued(ctx, id, bearer)
	}
	if !hmac.Equal([]byte(bearer), []byte(AdminToken(a.Keys()))) {
		return Identity{}, errBadToken
	}
	if a.CheckAdmin != nil {
		if err := a.CheckAdmin(); err != nil {
			return Identity{}, err
		}
	}
	return a.admitIfReady(Admin)
}

func (a Authority) admitIfReady(caller Identity) (Identity, error) {
	if err := a.Ready(); err != nil {
		return Identity{}, err
	}
	return caller, nil
}

func (a Authority) authenticateJWT(ctx context.Context, bearer string) (Identity, error) {
	if a.VerifyJWT == nil {
		return Identity{}, errNoIssuers
	}
	caller, err := a.VerifyJWT(ctx, bearer)
	if err != nil {
		return Identity{}, err
	}
	return a.admitIfReady(caller)
}

func (a Authority) authenticateIssued(ctx context.Context, id storage.TokenID, bearer string) (Identity, error) {
	if err := a.Ready(); err != nil {
		return Identity{}, err
	}
	token, err := a.Store.Get(ctx, id, func(stored storage.Token) bool {
		return hmac.Equal(stored.Proof, a.proof(stored, bearer))
	})
	if errors.Is(err, errdefs.NotFound) {
		return Identity{}, errBadToken
	}
	if err != nil {
		return Identity{}, err
	}
	if !token.ExpireTime.IsZero() && !time.Now().Before(token.ExpireTime) {
		return Identity{}, ErrExpired
	}
	return Identity{TokenID: id, Role: bootstorev1.Role(token.Role), ExpireTime: token.ExpireTime}, nil
}

// proof is what the store keeps of a token. It covers the role and the expiry, so that write access to the backend
// can change neither. It is stored data.
//
// The message is the role, the expiry and the bearer token. A token that needs no expiry has none in it, unless its
// role is view: a replica that does not know that role would rank it above admin, and so must fail to match it.
func (a Authority) proof(token storage.Token, bearer string) []byte {
	message := []byte{byte(token.Role)}
	if !token.ExpireTime.IsZero() || bootstorev1.Role(token.Role) == bootstorev1.Role_ROLE_VIEW {
		message = append(message, 0) // No bearer token begins so.
		message = binary.BigEndian.AppendUint64(message, uint64(token.ExpireTime.UnixMilli()))
	}
	return a.Keys().Token.AppendMAC(nil, append(message, bearer...))
}
