package cli

import (
	"cmp"
	"errors"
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

// resolveAddress returns the HOST:PORT that config.Address stands for, which may be a URL or lack the port.
// A scheme must agree with the settings for TLS: it never turns that off.
func resolveAddress(config client.Config) (string, error) {
	text := strings.TrimSpace(config.Address)
	if !strings.Contains(text, "://") {
		text = "//" + text
	}
	parsed, err := url.Parse(text)
	// The text is not quoted, since it may be a boot link, or hold a password.
	if err != nil || parsed.Host == "" || parsed.User != nil || parsed.RawQuery != "" || strings.Trim(parsed.Path, "/") != "" {
		return "", fmt.Errorf("--server takes the HOST:PORT of the gRPC API with no path, such as %s", client.DefaultAddress)
	}
	defaultPorts := map[string]string{"": grpcPort, "grpc": grpcPort, "grpcs": grpcPort, "http": "80", "https": "443"}
	defaultPort, isKnown := defaultPorts[parsed.Scheme]
	if !isKnown {
		return "", fmt.Errorf("--server takes HOST:PORT, or that after http:// or https://, but not after %s://", parsed.Scheme)
	}
	address := net.JoinHostPort(parsed.Hostname(), cmp.Or(parsed.Port(), defaultPort))
	wantsTLS := parsed.Scheme == "https" || parsed.Scheme == "grpcs"
	isLocal := loopback.IsAddress(address)
	switch {
	case wantsTLS && config.InsecurePlaintext:
		return "", errors.New("--server asks for TLS, and --insecure-plaintext for none: drop one of the two")
	case wantsTLS && isLocal && config.CAFile == "":
		return "", errors.New("TLS to this machine needs --server-ca. If the server has no TLS, leave https:// out")
	case parsed.Scheme == "http" && config.CAFile != "":
		return "", errors.New("--server-ca asks for TLS, and http:// for none: drop one of the two")
	case parsed.Scheme == "http" && !isLocal && !config.InsecurePlaintext:
		return "", errors.New("http:// would send the token unencrypted: use https://, or add --insecure-plaintext")
	default:
		return address, nil
	}
}
