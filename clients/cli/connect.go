package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/bootstore/bootstore/clients/client"
	"github.com/bootstore/bootstore/internal/loopback"
)

func (c *commonFlags) connect() (*client.Client, error) {
	c.config.Address = cmp.Or(c.config.Address, os.Getenv("BOOTSTORE_GRPC_ADDR"), client.DefaultAddress)
	address, err := resolveAddress(c.config)
	if err != nil {
		return nil, err
	}
	c.config.Address = address
	if c.config.RetryFor == 0 {
		c.config.RetryFor = -1 // To the client, 0 means its default.
	}
	if c.config.TokenFile == "" {
		c.config.Token = os.Getenv("BOOTSTORE_TOKEN")
	}
	if c.config.TokenFile == "" && c.config.Token == "" {
		// The local admin token must never be sent to another machine.
		if !loopback.IsAddress(c.config.Address) {
			return nil, errors.New("a remote server needs --token-file or BOOTSTORE_TOKEN")
		}
		c.config.TokenFile = filepath.Join(c.local.DataDir, c.local.TokenName)
		if _, err := os.Stat(c.config.TokenFile); errors.Is(err, fs.ErrNotExist) {
			return nil, fmt.Errorf("there is no %s: start `bootstore serve`, "+
				"or set --data-dir, --token-file or BOOTSTORE_TOKEN", c.config.TokenFile)
		}
	}
	// The client reads a token file for each call, but a pipe such as <(vault read ...) can be read only once.
	if info, err := os.Stat(c.config.TokenFile); err == nil && info.Mode()&fs.ModeNamedPipe != 0 {
		text, err := os.ReadFile(c.config.TokenFile)
		if err != nil {
			return nil, fmt.Errorf("reading the token: %w", err)
		}
		c.config.Token = string(text)
		c.config.TokenFile = ""
	}
	return client.New(c.config)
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
