package server

import (
	"net"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func configWith(change func(*Config)) Config {
	config := DefaultConfig()
	config.DataDir = "data"
	change(&config)
	return config
}

func useTLS(c *Config) {
	c.TLSCert = "tls.crt"
	c.TLSKey = "tls.key"
}

func useBootTLS(c *Config) {
	c.BootTLSCert = "boot.crt"
	c.BootTLSKey = "boot.key"
}

func TestValidateNamesTheFlagThatIsWrong(t *testing.T) {
	for message, change := range map[string]func(*Config){
		"set --data-dir":                                 func(c *Config) { c.DataDir = "" },
		"--tls-cert and --tls-key go together":           func(c *Config) { c.TLSCert = "tls.crt" },
		"--boot-tls-cert and --boot-tls-key go together": func(c *Config) { c.BootTLSKey = "boot.key" },
		"--store-cert and --store-key go together":       func(c *Config) { c.StoreCert = "store.crt" },
		"--grace-period is negative":                     func(c *Config) { c.GracePeriod = -time.Second },
		"--collect-interval must be above 0":             func(c *Config) { c.CollectInterval = 0 },
		"--boot-max-connections must be above 0":         func(c *Config) { c.BootMaxConnections = 0 },
		"--cache-mib must be above 0":                    func(c *Config) { c.CacheMiB = 0 },
		"--boot-ca is of no use":                         func(c *Config) { c.BootCA = "ca.crt" },
		"--boot-url: ":                                   func(c *Config) { c.BootURL = "ftp://boot.example" },
		"--grpc-addr: ":                                  func(c *Config) { c.GRPCAddr = "127.0.0.1" },
		"--grpc-addr :7440 is not on loopback":           func(c *Config) { c.GRPCAddr = ":7440" },
		"--boot-addr 192.0.2.1:7442 is not on loopback":  func(c *Config) { c.BootAddr = "192.0.2.1:7442" },
		"--http-addr :7441 is not on loopback": func(c *Config) {
			useBootTLS(c)
			c.HTTPAddr = ":7441"
		},
		"--boot-addr 0.0.0.0:7442 is a wildcard": func(c *Config) {
			useTLS(c)
			c.BootAddr = "0.0.0.0:7442"
		},
		"a boot URL that is not https": func(c *Config) {
			useTLS(c)
			c.BootURL = "http://boot.example"
			c.BootCA = "ca.crt"
		},
	} {
		assert.ErrorContains(t, configWith(change).validate(), message)
	}
}

func TestValidateAcceptsSafeSettings(t *testing.T) {
	for name, change := range map[string]func(*Config){
		"the defaults":    func(*Config) {},
		"no grace period": func(c *Config) { c.GracePeriod = 0 },
		"TLS off loopback": func(c *Config) {
			useTLS(c)
			c.GRPCAddr = ":7440"
		},
		"plaintext off loopback, on request": func(c *Config) {
			c.InsecurePlaintext = true
			c.HTTPAddr = ":7441"
		},
		"a public boot listener with its own certificate": func(c *Config) {
			useBootTLS(c)
			c.BootAddr = ":7442"
			c.BootURL = "https://boot.example"
		},
		"the private CA of a proxy": func(c *Config) {
			c.BootURL = "https://boot.example"
			c.BootCA = "ca.crt"
		},
	} {
		assert.NoError(t, configWith(change).validate(), name)
	}
}

func TestTheBootURLIsTheFlagOrFollowsTheListener(t *testing.T) {
	bound := &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: 5000}
	for want, change := range map[string]func(*Config){
		"http://localhost:5000":     func(c *Config) { c.BootAddr = "localhost:0" },
		"https://127.0.0.1:5000":    useBootTLS,
		"https://boot.example/path": func(c *Config) { c.BootURL = "https://boot.example/path" },
	} {
		url, err := configWith(change).bootURL(bound)
		require.NoError(t, err)
		assert.Equal(t, want, string(url))
	}
}

func TestTheMemoryLimitGrowsWithBothCaches(t *testing.T) {
	assert.EqualValues(t, 368<<20, DefaultConfig().MemoryLimit())
	assert.EqualValues(t, (368+2*1000)<<20, configWith(func(c *Config) { c.CacheMiB += 1000 }).MemoryLimit())
}
