package cli

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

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

// explainConnection says what to change if err shows that config leads to no gRPC API.
// gRPC passes the cause on only as text.
func explainConnection(config client.Config, err error) error {
	if err == nil {
		return nil
	}
	mentions := func(signs ...string) bool {
		return slices.ContainsFunc(signs, func(sign string) bool { return strings.Contains(err.Error(), sign) })
	}
	address := config.Address
	host, port, _ := net.SplitHostPort(address)
	wrongPort := fmt.Errorf("%s speaks HTTP, as the REST and boot ports do: --server needs the gRPC port, by default %s",
		address, net.JoinHostPort(host, grpcPort))
	code := status.Code(err)
	switch {
	case code == codes.Unimplemented && mentions("unexpected HTTP status code"):
		return wrongPort
	// A proxy in front of the right port answers in HTTP too while the server is down, which is Unavailable.
	case code != codes.Unavailable && mentions("unexpected HTTP status code", "unexpected content-type"):
		return fmt.Errorf("%w (%w)", wrongPort, err)
	case code != codes.Unavailable || !mentions("connection error"):
		return err
	case mentions("connection refused"):
		return fmt.Errorf("the server at %s is unavailable, since nothing listens there: "+
			"start `bootstore serve`, or set --server", address)
	case mentions("frame too large", "no application protocol", "ALPN"):
		return wrongPort
	case mentions("does not look like a TLS handshake"):
		return fmt.Errorf("the server at %s does not use TLS: drop --server-ca, and off loopback add --insecure-plaintext", address)
	case mentions("unknown authority"):
		return fmt.Errorf("the certificate of %s is from an unknown authority: name its CA with --server-ca", address)
	case port == restPort || port == bootPort:
		return fmt.Errorf("%s is by default the REST or boot port, but --server needs the gRPC port, by default %s: %w",
			address, net.JoinHostPort(host, grpcPort), err)
	case mentions("server preface") && config.CAFile == "":
		return fmt.Errorf("the server at %s is unavailable (if it uses TLS, set --server-ca): %w", address, err)
	default:
		return fmt.Errorf("the server at %s is unavailable: %w", address, err)
	}
}
