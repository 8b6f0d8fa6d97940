package authn_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/bootstore/bootstore/internal/errdefs"
	"github.com/bootstore/bootstore/server/internal/authn"
	"github.com/bootstore/bootstore/storage"
)

// tamperedStore changes each token as someone with write access to the backend could.
type tamperedStore struct {
	authn.TokenStore
	change func(*storage.Token)
}

func (s tamperedStore) Get(ctx context.Context, id storage.TokenID, matches func(storage.Token) bool) (storage.Token, error) {
	return s.TokenStore.Get(ctx, id, func(token storage.Token) bool {
		s.change(&token)
		return matches(token)
	})
}

func TestTheProofCoversTheExpiryAndTheRole(t *testing.T) {
	authority := newAuthority(t)
	id := identity("shoot", read)
	id.ExpireTime = time.Now().Add(time.Hour)
	header := "Bearer " + issue(t, authority, id)
	caller, err := authority.Authenticate(t.Context(), header)
	require.NoError(t, err)
	assert.Equal(t, id.ExpireTime.UnixMilli(), caller.ExpireTime.UnixMilli())

	for name, change := range map[string]func(*storage.Token){
		"no expiry":      func(token *storage.Token) { token.ExpireTime = time.Time{} },
		"a later expiry": func(token *storage.Token) { token.ExpireTime = token.ExpireTime.Add(time.Millisecond) },
		"another role":   func(token *storage.Token) { token.Role = int32(admin) },
	} {
		tampered := authority
		tampered.Store = tamperedStore{TokenStore: authority.Store, change: change}
		_, err := tampered.Authenticate(t.Context(), header)
		require.ErrorIs(t, err, errdefs.Unauthenticated, name)
	}
}

// The proof has only the lowest byte of the role.
func TestAnUnknownRoleMayDoNothing(t *testing.T) {
	assert.False(t, identity("", read+256).Has(view, "shoot"))
}

func TestAnExpiredTokenIsRefusedAndItsNameIsFree(t *testing.T) {
	authority := newAuthority(t)
	id := identity("shoot", read)
	id.ExpireTime = time.Now().Add(-time.Second)
	expired := "Bearer " + issue(t, authority, id)
	_, err := authority.Authenticate(t.Context(), expired)
	require.ErrorIs(t, err, authn.ErrExpired)

	_, err = authority.Authenticate(t.Context(), "Bearer "+issue(t, authority, identity("shoot", read)))
	require.NoError(t, err)
	_, err = authority.Authenticate(t.Context(), expired)
	require.ErrorIs(t, err, errdefs.Unauthenticated)
}
