package server

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"strings"
	"time"

	"github.com/bootstore/bootstore/internal/bootlink"
	"github.com/bootstore/bootstore/server/internal/admission"
	"github.com/bootstore/bootstore/storage"
)

// Config holds the flags of `bootstore serve`. Errors about a field name its flag.
type Config struct {
	// DataDir holds admin.token, and by default the store and the key file.
	DataDir string
	// KeyFile is by default master.key in DataDir.
	KeyFile string

	// Store is a Redis URL, or "" for the embedded store.
	Store string
	// StoreCA, StoreCert and StoreKey are the PEM files for TLS to Redis.
	StoreCA, StoreCert, StoreKey string
	// StoreAllowVolatile accepts a Redis without an append-only file.
	StoreAllowVolatile bool

	// GRPCAddr, HTTPAddr and BootAddr are where the three listeners bind.
	GRPCAddr, HTTPAddr, BootAddr string
	// BootURL is where machines reach the boot listener. By default it is made from BootAddr.
	BootURL string
	// BootCA is the file with the private CA of BootURL, if it has one.
	BootCA string
	// BootMaxConnections is how many connections may be getting a reply before machines get 503.
	BootMaxConnections uint32
	// AccessLog logs each boot request.
	AccessLog bool

	// TLSCert and TLSKey are the PEM files for all listeners.
	TLSCert, TLSKey string
	// BootTLSCert and BootTLSKey take their place on the boot listener.
	BootTLSCert, BootTLSKey string
	// InsecurePlaintext allows listeners off loopback without TLS.
	InsecurePlaintext bool

	// Policy is the file with the region rules, if any.
	Policy string
	// WriterTokenFile, if set, holds a write token for all clusters that outlives a lost store.
	WriterTokenFile string
	// AuthConfig, if set, is the file with the issuers whose JSON Web Tokens are accepted.
	AuthConfig string

	// GracePeriod is how long content is served after it loses its last holder.
	GracePeriod time.Duration
	// CollectInterval is how often content past its grace period is removed.
	CollectInterval time.Duration
	// CacheMiB is the memory for cached content.
	CacheMiB uint32
	// BudgetMiB is the memory for the requests and replies in flight.
	BudgetMiB uint32
	// ShutdownTimeout is how long requests may take to finish once shutdown begins.
	ShutdownTimeout time.Duration

	Logger *slog.Logger
}

// DefaultConfig returns the default settings. The caller must still set DataDir.
func DefaultConfig() Config {
	return Config{
		GRPCAddr:           "127.0.0.1:7440",
		HTTPAddr:           "127.0.0.1:7441",
		BootAddr:           "127.0.0.1:7442",
		BootMaxConnections: 10_000,
		GracePeriod:        storage.DefaultGrace,
		CollectInterval:    10 * time.Minute,
		CacheMiB:           storage.DefaultCacheBytes >> 20,
		BudgetMiB:          192,
		ShutdownTimeout:    20 * time.Second,
		Logger:             slog.New(slog.DiscardHandler),
	}
}

// overheadMiB is for all that neither the budget nor the cache covers: connections, smaller caches and garbage.
// With too little room for garbage, Go overshoots its soft limit: a default budget of 256 MiB peaked at 551 MiB.
const overheadMiB = 112

// MemoryLimit returns the soft limit for the Go runtime that goes with these settings, in bytes.
func (c Config) MemoryLimit() int64 {
	cacheMiB := 2 * int64(c.CacheMiB) // The caches of links and of bases for writes grow with that of content.
	return (int64(c.BudgetMiB) + cacheMiB + overheadMiB) << 20
}

// validate refuses settings that cannot work or are unsafe. It reads no file.
func (c Config) validate() error {
	switch {
	case c.DataDir == "":
		return errors.New("there is no home folder to keep the data in: set --data-dir")
	case (c.TLSCert == "") != (c.TLSKey == ""):
		return errors.New("--tls-cert and --tls-key go together")
	case (c.BootTLSCert == "") != (c.BootTLSKey == ""):
		return errors.New("--boot-tls-cert and --boot-tls-key go together")
	case (c.StoreCert == "") != (c.StoreKey == ""):
		return errors.New("--store-cert and --store-key go together")
	case c.GracePeriod < 0:
		return errors.New("--grace-period is negative")
	case c.CollectInterval <= 0:
		return errors.New("--collect-interval must be above 0")
	case c.BootMaxConnections == 0:
		return errors.New("--boot-max-connections must be above 0")
	case c.BootCA != "" && !c.bootURLIsHTTPS():
		return errors.New("--boot-ca is of no use with a boot URL that is not https")
	case c.BudgetMiB < admission.MinBytes>>20:
		return fmt.Errorf("--budget-mib must be at least %d", admission.MinBytes>>20)
	case c.CacheMiB == 0:
		return errors.New("--cache-mib must be above 0")
	}
	if c.BootURL != "" {
		if _, err := bootlink.ParseBaseURL(c.BootURL); err != nil {
			return fmt.Errorf("--boot-url: %w", err)
		}
	}
	return errors.Join(
		c.validateAddr("--grpc-addr", c.GRPCAddr, c.TLSCert),
		c.validateAddr("--http-addr", c.HTTPAddr, c.TLSCert),
		c.validateAddr("--boot-addr", c.BootAddr, c.bootCertFile()),
	)
}

func (c Config) validateAddr(flag, addr, certFile string) error {
	resolved, err := net.ResolveTCPAddr("tcp", addr)
	if err != nil {
		return fmt.Errorf("%s: %w", flag, err)
	}
	if !resolved.IP.IsLoopback() && certFile == "" && !c.InsecurePlaintext {
		return fmt.Errorf("%s %s is not on loopback, and would carry credentials unencrypted: "+
			"set --tls-cert and --tls-key, or --insecure-plaintext", flag, addr)
	}
	isWildcard := resolved.IP == nil || resolved.IP.IsUnspecified()
	if flag == "--boot-addr" && isWildcard && c.BootURL == "" {
		return fmt.Errorf("--boot-addr %s is a wildcard: set --boot-url to the address that machines see", addr)
	}
	return nil
}

// bootURL returns the base of boot links. It takes the port from the bound address, since BootAddr may say 0.
func (c Config) bootURL(bound net.Addr) (bootlink.BaseURL, error) {
	if c.BootURL != "" {
		return bootlink.ParseBaseURL(c.BootURL)
	}
	host, _, _ := net.SplitHostPort(c.BootAddr)
	_, port, _ := net.SplitHostPort(bound.String())
	return bootlink.ParseBaseURL(urlScheme(c.bootCertFile()) + "://" + net.JoinHostPort(host, port))
}

func (c Config) bootURLIsHTTPS() bool {
	if c.BootURL != "" {
		return strings.HasPrefix(c.BootURL, "https")
	}
	return c.bootCertFile() != ""
}

func (c Config) bootCertFile() string { return cmp.Or(c.BootTLSCert, c.TLSCert) }

func urlScheme(certFile string) string {
	if certFile != "" {
		return "https"
	}
	return "http"
}
