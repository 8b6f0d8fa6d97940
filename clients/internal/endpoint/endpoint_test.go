package endpoint

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/bootstore/bootstore/clients/client"
)

var flags = Settings{Server: "--server", CA: "--server-ca", Plaintext: "--insecure-plaintext"}

func TestTheServerMayBeGivenAsPeopleTypeIt(t *testing.T) {
	for config, want := range map[client.Config]string{
		{Address: "127.0.0.1:7440"}:                              "127.0.0.1:7440",
		{Address: ":7440"}:                                       ":7440",
		{Address: "localhost"}:                                   "localhost:7440",
		{Address: " store.example.com:1/\n"}:                     "store.example.com:1",
		{Address: "HTTP://[::1]:7440/"}:                          "[::1]:7440",
		{Address: "https://store.example.com"}:                   "store.example.com:443",
		{Address: "https://localhost:1", CAFile: "ca"}:           "localhost:1",
		{Address: "http://bootstore:1", InsecurePlaintext: true}: "bootstore:1",
	} {
		got, err := flags.Resolve(config)
		require.NoError(t, err, config.Address)
		assert.Equal(t, want, got)
	}
	for config, problem := range map[client.Config]string{
		{Address: "http://store.example.com:7440"}:        "would send the token unencrypted",
		{Address: "https://localhost:7440"}:               "needs --server-ca",
		{Address: "https://a:1", InsecurePlaintext: true}: "drop one of the two",
		{Address: "http://localhost:1", CAFile: "ca"}:     "drop one of the two",
		{Address: "https://a:7442/b/secret"}:              "with no path",
		{Address: "https://user:secret@a"}:                "with no path",
		{Address: "redis://a:6379"}:                       "not after redis://",
	} {
		_, err := flags.Resolve(config)
		require.ErrorContains(t, err, problem, config.Address)
		assert.NotContains(t, err.Error(), "secret")
	}
}
