// Package client is the Go client of bootstore.
//
// A Client has every RPC of the service. It repeats a call that the server could
// not take, where that is safe, and checks all content that it receives against
// its digest. Errors are gRPC statuses.
package client

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"strings"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/keepalive"

	bootstorev1 "github.com/bootstore/bootstore/gen/bootstore/v1"
	"github.com/bootstore/bootstore/internal/cafile"
	"github.com/bootstore/bootstore/internal/limits"
	"github.com/bootstore/bootstore/internal/loopback"
)

// Defaults for Config.
const (
	DefaultAddress  = "127.0.0.1:7440"
	DefaultRetryFor = 30 * time.Second
)

// Config says how to reach a server.
//
// The connection uses TLS, except to a loopback address when there is no CAFile.
type Config struct {
	// Address is the HOST:PORT of the gRPC listener; "" means DefaultAddress.
	Address string
	// Token is the bearer token. If it is empty, each call reads it from TokenFile,
	// so a file that changes, such as a projected service account token, needs no restart. A pipe is read once.
	Token, TokenFile string
	// CAFile holds the certificates to trust, in place of the system's.
	CAFile string
	// InsecurePlaintext turns TLS off for any address.
	InsecurePlaintext bool
	// RetryFor is how long to repeat a call: 0 means DefaultRetryFor, and a negative value means never.
	RetryFor time.Duration
}

// Client is a connection to a server. It is safe for concurrent use.
type Client struct {
	bootstorev1.BootstoreServiceClient
	conn *grpc.ClientConn
}

// New returns a client. It connects on the first call.
func New(config Config) (*Client, error) {
	if config.Address == "" {
		config.Address = DefaultAddress
	}
	if config.RetryFor == 0 {
		config.RetryFor = DefaultRetryFor
	}
	if _, _, err := net.SplitHostPort(config.Address); err != nil || strings.Contains(config.Address, "/") {
		return nil, fmt.Errorf("the server's address %q is not of the form HOST:PORT", config.Address)
	}
	token, err := newBearerToken(config)
	if err != nil {
		return nil, err
	}
	transport, err := config.transport()
	if err != nil {
		return nil, err
	}
	conn, err := grpc.NewClient(config.Address,
		grpc.WithTransportCredentials(transport),
		grpc.WithPerRPCCredentials(token),
		grpc.WithDisableServiceConfig(),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(limits.Message), grpc.MaxCallSendMsgSize(limits.Message)),
		grpc.WithChainUnaryInterceptor(retryUnavailable(config.RetryFor), verifyDigests),
		grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: 20 * time.Second, Timeout: 10 * time.Second}),
		grpc.WithConnectParams(grpc.ConnectParams{
			Backoff: backoff.Config{
				BaseDelay:  50 * time.Millisecond,
				Multiplier: 1.6,
				Jitter:     0.2,
				MaxDelay:   time.Second,
			},
			MinConnectTimeout: 5 * time.Second,
		}),
	)
	if err != nil {
		return nil, fmt.Errorf("connecting to %s: %w", config.Address, err)
	}
	return &Client{BootstoreServiceClient: bootstorev1.NewBootstoreServiceClient(conn), conn: conn}, nil
}

// Close ends the connection and its calls.
func (c *Client) Close() error { return c.conn.Close() }

func (c Config) transport() (credentials.TransportCredentials, error) {
	switch {
	case c.CAFile != "" && c.InsecurePlaintext:
		return nil, errors.New("a CA is of no use without TLS: drop one of the two settings")
	case c.InsecurePlaintext, c.CAFile == "" && loopback.IsAddress(c.Address):
		return insecure.NewCredentials(), nil
	}
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if c.CAFile != "" {
		roots, err := cafile.Load(c.CAFile)
		if err != nil {
			return nil, err
		}
		config.RootCAs = roots
	}
	return credentials.NewTLS(config), nil
}
