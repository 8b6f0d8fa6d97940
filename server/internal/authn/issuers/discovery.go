package issuers

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"

	"github.com/bootstore/bootstore/internal/loopback"
)

const (
	fetchTimeout    = 10 * time.Second
	maxDocumentSize = 1 << 20
)

// discoverKeys asks an issuer where its keys are, and fetches them. It sends no credentials.
func discoverKeys(ctx context.Context, issuerURL string, roots *x509.CertPool) (*keySet, error) {
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: &tls.Config{RootCAs: roots}}
	defer transport.CloseIdleConnections()
	client := &http.Client{Transport: restrictedTransport{next: transport, allowsPlain: strings.HasPrefix(issuerURL, "http:")}}

	provider, err := oidc.NewProvider(oidc.ClientContext(ctx, client), issuerURL)
	if err != nil {
		return nil, fmt.Errorf("discovery: %w", err)
	}
	var document struct {
		KeysURL string `json:"jwks_uri"`
	}
	if err := provider.Claims(&document); err != nil {
		return nil, fmt.Errorf("discovery: %w", err)
	}
	keys, err := fetchKeySet(ctx, client, document.KeysURL)
	if err != nil {
		return nil, fmt.Errorf("jwks_uri %q: %w", document.KeysURL, err)
	}
	return keys, nil
}

// fetchKeySet takes the place of oidc.RemoteKeySet, which asks the issuer again for every bad token,
// and goes on trusting a withdrawn key until one comes.
func fetchKeySet(ctx context.Context, client *http.Client, keysURL string) (*keySet, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, keysURL, nil)
	if err != nil {
		return nil, err
	}
	response, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("the answer is %s", response.Status)
	}
	text, err := io.ReadAll(response.Body)
	if err != nil {
		return nil, err
	}
	return parseKeySet(text)
}

// restrictedTransport bounds each answer, and keeps a jwks_uri or a redirect from leading away from TLS.
type restrictedTransport struct {
	next http.RoundTripper
	// allowsPlain is set for an issuer that has no TLS itself, and so is on loopback.
	allowsPlain bool
}

func (t restrictedTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	isSafe := request.URL.Scheme == "https" || t.allowsPlain && isPlainLoopback(request.URL)
	if !isSafe {
		return nil, errors.New("keys must come over https")
	}
	response, err := t.next.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	response.Body = http.MaxBytesReader(nil, response.Body, maxDocumentSize)
	return response, nil
}

func isPlainLoopback(u *url.URL) bool {
	return u.Scheme == "http" && loopback.IsHost(u.Hostname())
}
