package endpoint

import (
	"fmt"
	"net"
	"slices"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/bootstore/bootstore/clients/client"
)

// Explain says what to change if err shows that config leads to no gRPC API.
// gRPC passes the cause on only as text.
func (s Settings) Explain(config client.Config, err error) error {
	if err == nil {
		return nil
	}
	mentions := func(signs ...string) bool {
		return slices.ContainsFunc(signs, func(sign string) bool { return strings.Contains(err.Error(), sign) })
	}
	address := config.Address
	host, port, _ := net.SplitHostPort(address)
	wrongPort := fmt.Errorf("%s speaks HTTP, as the REST and boot ports do: %s needs the gRPC port, by default %s",
		address, s.Server, net.JoinHostPort(host, grpcPort))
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
			"start `bootstore serve`, or set %s", address, s.Server)
	case mentions("frame too large", "no application protocol", "ALPN"):
		return wrongPort
	case mentions("does not look like a TLS handshake"):
		return fmt.Errorf("the server at %s does not use TLS: drop %s, and off loopback add %s", address, s.CA, s.Plaintext)
	case mentions("unknown authority"):
		return fmt.Errorf("the certificate of %s is from an unknown authority: name its CA with %s", address, s.CA)
	case port == restPort || port == bootPort:
		return fmt.Errorf("%s is by default the REST or boot port, but %s needs the gRPC port, by default %s: %w",
			address, s.Server, net.JoinHostPort(host, grpcPort), err)
	case mentions("server preface") && config.CAFile == "":
		return fmt.Errorf("the server at %s is unavailable (if it uses TLS, set %s): %w", address, s.CA, err)
	default:
		return fmt.Errorf("the server at %s is unavailable: %w", address, err)
	}
}
