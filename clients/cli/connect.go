package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/bootstore/bootstore/clients/client"
	"github.com/bootstore/bootstore/clients/internal/endpoint"
	"github.com/bootstore/bootstore/internal/loopback"
)

var serverFlags = endpoint.Settings{Server: "--server", CA: "--server-ca", Plaintext: "--insecure-plaintext"}

func (c *commonFlags) connect() (*client.Client, error) {
	c.config.Address = cmp.Or(c.config.Address, os.Getenv("BOOTSTORE_GRPC_ADDR"), client.DefaultAddress)
	address, err := serverFlags.Resolve(c.config)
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
	return client.New(c.config)
}
