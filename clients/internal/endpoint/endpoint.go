// Package endpoint reads a server's address as people type it, and says what to change if it leads to no gRPC API.
package endpoint

import (
	"cmp"
	"fmt"
	"net"
	"net/url"
	"strings"

	"github.com/bootstore/bootstore/clients/client"
	"github.com/bootstore/bootstore/internal/loopback"
)

// The default ports of a server's listeners.
const (
	grpcPort = "7440"
	restPort = "7441"
	bootPort = "7442"
)

// Settings has the names by which a program's users know its settings. Errors use them.
type Settings struct{ Server, CA, Plaintext string }

// Resolve returns the HOST:PORT that config.Address stands for, which may be a URL or lack the port.
// A scheme must agree with the settings for TLS: it never turns that off.
func (s Settings) Resolve(config client.Config) (string, error) {
	text := strings.TrimSpace(config.Address)
	if !strings.Contains(text, "://") {
		text = "//" + text
	}
	parsed, err := url.Parse(text)
	// The text is not quoted, since it may be a boot link, or hold a password.
	if err != nil || parsed.Host == "" || parsed.User != nil || parsed.RawQuery != "" || strings.Trim(parsed.Path, "/") != "" {
		return "", fmt.Errorf("%s takes the HOST:PORT of the gRPC API with no path, such as %s", s.Server, client.DefaultAddress)
	}
	defaultPorts := map[string]string{"": grpcPort, "grpc": grpcPort, "grpcs": grpcPort, "http": "80", "https": "443"}
	defaultPort, isKnown := defaultPorts[parsed.Scheme]
	if !isKnown {
		return "", fmt.Errorf("%s takes HOST:PORT, or that after http:// or https://, but not after %s://", s.Server, parsed.Scheme)
	}
	address := net.JoinHostPort(parsed.Hostname(), cmp.Or(parsed.Port(), defaultPort))
	wantsTLS := parsed.Scheme == "https" || parsed.Scheme == "grpcs"
	isLocal := loopback.IsAddress(address)
	switch {
	case wantsTLS && config.InsecurePlaintext:
		return "", fmt.Errorf("%s asks for TLS, and %s for none: drop one of the two", s.Server, s.Plaintext)
	case wantsTLS && isLocal && config.CAFile == "":
		return "", fmt.Errorf("TLS to this machine needs %s. If the server has no TLS, leave https:// out", s.CA)
	case parsed.Scheme == "http" && config.CAFile != "":
		return "", fmt.Errorf("%s asks for TLS, and http:// for none: drop one of the two", s.CA)
	case parsed.Scheme == "http" && !isLocal && !config.InsecurePlaintext:
		return "", fmt.Errorf("http:// would send the token unencrypted: use https://, or add %s", s.Plaintext)
	default:
		return address, nil
	}
}
