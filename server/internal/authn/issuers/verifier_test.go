package issuers

import (
	"encoding/base64"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/bootstore/bootstore/internal/errdefs"
	"github.com/bootstore/bootstore/server/internal/authn"
	"github.com/bootstore/bootstore/test/rig"
)

// trusting returns a configuration in which each issuer's subjects "ci*" may read.
func trusting(t *testing.T, issuers ...*rig.Issuer) *Config {
	text := "issuers:\n"
	for _, issuer := range issuers {
		text += "- {url: '" + issuer.URL + "', audience: bootstore, rules: [{claims: {sub: 'ci*'}, role: read, clusters: [a]}]}\n"
	}
	config, err := load(t, text)
	require.NoError(t, err)
	return config
}

type verifierTest struct {
	*Verifier
	t *testing.T
}

func start(t *testing.T, issuers ...*rig.Issuer) verifierTest {
	v := NewVerifier(t.Context(), slog.New(slog.DiscardHandler), trusting(t, issuers...))
	t.Cleanup(v.Wait)
	return verifierTest{Verifier: v, t: t}
}

func (v verifierTest) check(token string) error {
	_, err := v.Verify(v.t.Context(), token)
	return err
}

func TestAnyFaultOfATokenRefusesIt(t *testing.T) {
	issuer, other := rig.StartIssuer(t), rig.StartIssuer(t)
	v := start(t, issuer, other)
	v.Wait()
	good := issuer.Token("ci", nil)
	require.NoError(t, v.check(good))
	require.NoError(t, v.check(issuer.Token("ci", rig.Claims{"aud": []string{"vault", "bootstore"}})))

	parts := strings.Split(good, ".")
	otherPayload := strings.Split(issuer.Token("ci-2", nil), ".")[1]
	claims := rig.Claims{"iss": issuer.URL, "aud": "bootstore", "sub": "ci", "exp": time.Now().Add(time.Hour).Unix()}
	withPublicKeyAsSecret := rig.SignToken(t, jose.SigningKey{Algorithm: jose.HS256, Key: []byte(issuer.KeySet())}, claims)
	for name, c := range map[string]struct {
		token string
		want  error
	}{
		"another audience":     {issuer.Token("ci", rig.Claims{"aud": "vault"}), errOtherAudience},
		"no audience":          {issuer.Token("ci", rig.Claims{"aud": []string{}}), errOtherAudience},
		"another issuer":       {issuer.Token("ci", rig.Claims{"iss": issuer.URL + "/"}), errOtherIssuer},
		"another issuer's key": {other.Token("ci", rig.Claims{"iss": issuer.URL}), errNotValid},
		"another payload":      {parts[0] + "." + otherPayload + "." + parts[2], errNotValid},
		"the algorithm none":   {base64.RawURLEncoding.EncodeToString([]byte(`{"alg":"none"}`)) + "." + parts[1] + ".", errMalformed},
		"the algorithm HS256":  {withPublicKeyAsSecret, errMalformed},
		"expired":              {issuer.Token("ci", rig.Claims{"exp": time.Now().Unix() - 1}), authn.ErrExpired},
		"no expiry":            {issuer.Token("ci", rig.Claims{"exp": nil}), errNoExpiry},
		"not valid yet":        {issuer.Token("ci", rig.Claims{"nbf": time.Now().Unix() + 1800}), errNotValid},
		"no subject":           {issuer.Token("", nil), errBadSubject},
		"a huge subject":       {issuer.Token(strings.Repeat("ci", 300), nil), errBadSubject},
		"no rule":              {issuer.Token("nobody", nil), errdefs.Forbidden},
		"no JWT":               {"a.b.c", errMalformed},
	} {
		require.ErrorIs(t, v.check(c.token), c.want, name)
	}
}

func TestANewKeyWorksAtOnceAndAWithdrawnOneEnds(t *testing.T) {
	issuer := rig.StartIssuer(t)
	v := start(t, issuer)
	v.Wait()
	first := issuer.Token("ci", nil)
	require.NoError(t, v.check(first))

	issuer.ReplaceKey()
	second := issuer.Token("ci", nil)
	require.NoError(t, v.check(second))
	require.ErrorIs(t, v.check(first), errNotValid, "although it was cached")

	issuer.ReplaceKey()
	v.RefreshKeys()
	v.Wait()
	require.ErrorIs(t, v.check(second), errNotValid, "although no token of the new key has come")
}

func TestAnAcceptedTokenIsNotCheckedAgainWhileTheKeysStay(t *testing.T) {
	issuer := rig.StartIssuer(t)
	v := start(t, issuer)
	v.Wait()
	token := issuer.Token("ci", nil)
	first, err := v.Verify(t.Context(), token)
	require.NoError(t, err)
	v.RefreshKeys()
	v.Wait()
	second, err := v.Verify(t.Context(), token)
	require.NoError(t, err)
	assert.Same(t, first.Subject, second.Subject)
}

func TestUnknownKeysCauseFewRequests(t *testing.T) {
	issuer, forger := rig.StartIssuer(t), rig.StartIssuer(t)
	began := time.Now()
	v := start(t, issuer)
	v.Wait()
	for range 100 {
		forger.ReplaceKey()
		require.ErrorIs(t, v.check(forger.Token("ci", rig.Claims{"iss": issuer.URL})), errNotValid)
	}
	fetches := 1 + fetchBurst + int(time.Since(began)/fetchPause)
	assert.LessOrEqual(t, int(issuer.Requests.Load()), 2*fetches)
}

func TestAnIssuerThatIsDownKeepsItsKnownKeys(t *testing.T) {
	issuer := rig.StartIssuer(t)
	issuer.Down.Store(true)
	v := start(t, issuer)
	v.Wait()
	require.ErrorIs(t, v.check(issuer.Token("ci", nil)), errdefs.Unavailable)

	issuer.Down.Store(false)
	require.NoError(t, v.check(issuer.Token("ci", nil)))

	issuer.Down.Store(true)
	v.Configure(trusting(t, issuer))
	v.Wait()
	require.NoError(t, v.check(issuer.Token("ci-2", nil)))
}

func TestAnIssuerThatHangsHoldsUpOnlyItsOwnTokens(t *testing.T) {
	t.Parallel()
	hanging, working := rig.StartIssuer(t), rig.StartIssuer(t)
	hanging.Hangs.Store(true)
	v := start(t, hanging, working)
	token := hanging.Token("ci", nil)
	var calls sync.WaitGroup
	for range 2 * maxWaiters {
		calls.Go(func() { assert.ErrorIs(t, v.check(token), errdefs.Unavailable) })
	}
	require.NoError(t, v.check(working.Token("ci", nil)))
	calls.Wait()
}

func TestDiscoveryRefusesWhatAnIssuerShouldNotSend(t *testing.T) {
	plain := rig.StartIssuer(t)
	var document string
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, document) }))
	defer server.Close()
	roots := server.Client().Transport.(*http.Transport).TLSClientConfig.RootCAs
	for cause, text := range map[string]string{
		"must come over https": fmt.Sprintf(`{"issuer": %q, "jwks_uri": "%s/keys"}`, server.URL, plain.URL),
		"did not match":        fmt.Sprintf(`{"issuer": %q}`, plain.URL),
		"too large":            strings.Repeat(" ", maxDocumentSize+1),
	} {
		document = text
		_, err := discoverKeys(t.Context(), server.URL, roots)
		require.ErrorContains(t, err, cause)
	}
	_, err := discoverKeys(t.Context(), server.URL, nil)
	require.ErrorContains(t, err, "certificate")
	assert.Zero(t, plain.Requests.Load())
}
