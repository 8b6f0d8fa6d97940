package authn_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	bootstorev1 "github.com/bootstore/bootstore/gen/bootstore/v1"
	"github.com/bootstore/bootstore/internal/errdefs"
	"github.com/bootstore/bootstore/internal/keyring"
	"github.com/bootstore/bootstore/server/internal/authn"
	"github.com/bootstore/bootstore/storage"
	"github.com/bootstore/bootstore/storage/backend/bolt"
)

const (
	view  = bootstorev1.Role_ROLE_VIEW
	read  = bootstorev1.Role_ROLE_READ
	write = bootstorev1.Role_ROLE_WRITE
	admin = bootstorev1.Role_ROLE_ADMIN

	writerToken = "0123456789abcdef0123456789abcdef"
)

func newAuthority(t *testing.T) authn.Authority {
	keys := keyring.Generate()
	getKeys := func() *keyring.Keyring { return keys }
	backend, err := bolt.Open(filepath.Join(t.TempDir(), "store.db"))
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, backend.Close()) })
	store, err := storage.Open(t.Context(), backend, storage.Options{Keys: getKeys})
	require.NoError(t, err)
	t.Cleanup(store.Close)
	return authn.Authority{
		Store:       store.Tokens,
		Ready:       store.Ready,
		Keys:        getKeys,
		WriterToken: func() []byte { return []byte(writerToken) },
	}
}

// identity returns a caller with the name "ci".
func identity(cluster string, role bootstorev1.Role) authn.Identity {
	return authn.Identity{TokenID: storage.TokenID{Cluster: cluster, Name: "ci"}, Role: role}
}

func issue(t *testing.T, authority authn.Authority, id authn.Identity) string {
	_, bearer, err := authority.Issue(t.Context(), authn.Admin, id)
	require.NoError(t, err)
	return bearer
}

func TestEachTokenStandsForItsCaller(t *testing.T) {
	authority := newAuthority(t)
	scoped := identity("shoot", write)
	global := identity("", read)
	for header, want := range map[string]authn.Identity{
		"Bearer " + issue(t, authority, scoped):        scoped,
		"bearer  " + issue(t, authority, global) + " ": global,
		"Bearer " + authn.AdminToken(authority.Keys()): authn.Admin,
		"Bearer " + writerToken:                        authn.Writer,
	} {
		caller, err := authority.Authenticate(t.Context(), header)
		require.NoError(t, err)
		assert.Equal(t, want, caller)
	}
}

func TestAnyOtherHeaderIsRefused(t *testing.T) {
	authority := newAuthority(t)
	bearer := issue(t, authority, identity("shoot", read))
	issue(t, authority, identity("other", admin))
	for name, header := range map[string]string{
		"no header":                       "",
		"no token":                        "Bearer ",
		"another scheme":                  "Basic " + bearer,
		"no prefix":                       "Bearer " + strings.TrimPrefix(bearer, "bst_"),
		"a secret cut short":              "Bearer " + bearer[:len(bearer)-1],
		"the secret under another id":     "Bearer " + strings.Replace(bearer, "shoot", "other", 1),
		"an invalid name":                 "Bearer bst_a/b_c_00",
		"the admin token of another file": "Bearer " + authn.AdminToken(keyring.Generate()),
		"a writer token cut short":        "Bearer " + writerToken[1:],
	} {
		caller, err := authority.Authenticate(t.Context(), header)
		require.ErrorIs(t, err, errdefs.Unauthenticated, name)
		assert.Zero(t, caller, name)
	}
}

func TestARevokedTokenStaysEndedWhenItsNameIsUsedAgain(t *testing.T) {
	authority := newAuthority(t)
	id := identity("shoot", read)
	old := "Bearer " + issue(t, authority, id)
	_, err := authority.Authenticate(t.Context(), old)
	require.NoError(t, err)

	require.NoError(t, authority.Revoke(t.Context(), id.TokenID))
	_, err = authority.Authenticate(t.Context(), old)
	require.ErrorIs(t, err, errdefs.Unauthenticated)

	_, err = authority.Authenticate(t.Context(), "Bearer "+issue(t, authority, id))
	require.NoError(t, err)
	_, err = authority.Authenticate(t.Context(), old)
	require.ErrorIs(t, err, errdefs.Unauthenticated)
}

func TestNobodyIsAdmittedWhileTheBackendIsOutOfReach(t *testing.T) {
	authority := newAuthority(t)
	issued := issue(t, authority, identity("shoot", read))
	authority.Ready = func() error { return errdefs.Unavailable }
	for _, bearer := range []string{issued, authn.AdminToken(authority.Keys()), writerToken} {
		_, err := authority.Authenticate(t.Context(), "Bearer "+bearer)
		require.ErrorIs(t, err, errdefs.Unavailable)
	}
}

func TestTokensFromFilesCannotBeIssuedOrRevoked(t *testing.T) {
	authority := newAuthority(t)
	require.Equal(t, []authn.Identity{authn.Admin, authn.Writer}, authority.BuiltIn())
	for _, id := range authority.BuiltIn() {
		_, _, err := authority.Issue(t.Context(), authn.Admin, id)
		require.ErrorIs(t, err, errdefs.Exists)
		require.ErrorIs(t, authority.Revoke(t.Context(), id.TokenID), errdefs.Refused)
	}
}

func TestATokenNeedsAKnownRole(t *testing.T) {
	authority := newAuthority(t)
	for _, role := range []bootstorev1.Role{bootstorev1.Role_ROLE_UNSPECIFIED, 99} {
		_, _, err := authority.Issue(t.Context(), authn.Admin, identity("", role))
		require.ErrorIs(t, err, errdefs.Invalid)
	}
}

func TestAuthorizeChecksTheClusterAndTheRole(t *testing.T) {
	scoped := identity("shoot", write)
	require.NoError(t, scoped.Authorize(read, "shoot"))
	require.NoError(t, scoped.Authorize(write, "shoot"))
	require.NoError(t, identity("", read).Authorize(read, "any"))

	require.EqualError(t, scoped.Authorize(admin, "shoot"), `token "ci" has the role write, and this needs admin`)
	require.EqualError(t, scoped.Authorize(read, "other"), `token "ci" is only for cluster "shoot"`)
	require.ErrorIs(t, scoped.Authorize(read, ""), errdefs.Forbidden)
}

func TestTheWriterTokenIsOneLongWord(t *testing.T) {
	load := func(content string) ([]byte, error) {
		path := filepath.Join(t.TempDir(), "token")
		require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
		return authn.LoadWriterToken(path)
	}
	token, err := load("\ufeff" + writerToken + "\r\n")
	require.NoError(t, err)
	assert.Equal(t, writerToken, string(token))

	for _, content := range []string{"", writerToken[1:], writerToken + " more", writerToken + "é"} {
		_, err := load(content)
		require.ErrorContains(t, err, "one word of at least 32", content)
	}
}
