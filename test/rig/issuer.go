package rig

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/json"
	"maps"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
	"github.com/stretchr/testify/require"
)

// Claims are those of a JSON Web Token.
type Claims = map[string]any

// Issuer is an OpenID Connect issuer on loopback, with one key.
type Issuer struct {
	URL string
	// Down makes it answer 503, and Hangs makes it never answer.
	Down, Hangs atomic.Bool
	// Requests counts all that it has got.
	Requests atomic.Int32

	t   testing.TB
	key atomic.Pointer[jose.JSONWebKey]
}

// StartIssuer starts an issuer.
func StartIssuer(t testing.TB) *Issuer {
	i := &Issuer{t: t}
	i.ReplaceKey()
	server := httptest.NewUnstartedServer(http.HandlerFunc(i.serve))
	i.URL = "http://" + server.Listener.Addr().String()
	server.Start()
	t.Cleanup(server.Close)
	return i
}

func (i *Issuer) serve(w http.ResponseWriter, r *http.Request) {
	i.Requests.Add(1)
	switch {
	case i.Hangs.Load():
		select {
		case <-r.Context().Done():
		case <-i.t.Context().Done():
		}
	case i.Down.Load():
		http.Error(w, "down", http.StatusServiceUnavailable)
	case r.URL.Path == "/keys":
		_, _ = w.Write([]byte(i.KeySet()))
	default:
		_ = json.NewEncoder(w).Encode(map[string]string{"issuer": i.URL, "jwks_uri": i.URL + "/keys"})
	}
}

// ReplaceKey withdraws the key, and makes a new one.
func (i *Issuer) ReplaceKey() {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(i.t, err)
	i.key.Store(&jose.JSONWebKey{Key: key, KeyID: rand.Text(), Algorithm: string(jose.ES256), Use: "sig"})
}

// KeySet returns the public key as a JSON Web Key Set.
func (i *Issuer) KeySet() string {
	text, _ := json.Marshal(jose.JSONWebKeySet{Keys: []jose.JSONWebKey{i.key.Load().Public()}})
	return string(text)
}

// Token returns a token for the audience "bootstore" that lasts an hour, unless claims say otherwise.
func (i *Issuer) Token(subject string, claims Claims) string {
	all := Claims{"iss": i.URL, "aud": "bootstore", "sub": subject, "exp": time.Now().Add(time.Hour).Unix()}
	maps.Copy(all, claims)
	return SignToken(i.t, jose.SigningKey{Algorithm: jose.ES256, Key: i.key.Load()}, all)
}

// SignToken returns a JSON Web Token.
func SignToken(t testing.TB, key jose.SigningKey, claims Claims) string {
	signer, err := jose.NewSigner(key, nil)
	require.NoError(t, err)
	token, err := jwt.Signed(signer).Claims(claims).Serialize()
	require.NoError(t, err)
	return token
}
