package issuers

import (
	"crypto/x509"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"

	"github.com/bootstore/bootstore/internal/cafile"
	"github.com/bootstore/bootstore/internal/yamlfile"
)

// Config is the file of --auth-config, with the files that it names.
type Config struct {
	Issuers []Issuer `yaml:"issuers"`
}

// Issuer says whose tokens are accepted, and what they may do.
type Issuer struct {
	URL      string `yaml:"url"`
	Audience string `yaml:"audience"`
	CAFile   string `yaml:"caFile"`
	JWKSFile string `yaml:"jwksFile"`
	// Rules may be empty. If that were an error, a reload would fail and keep the last rule in force.
	Rules []Rule `yaml:"rules"`

	// roots and fileKeys are nil without their files.
	roots    *x509.CertPool
	fileKeys *keySet
}

// issuerID tells issuers apart. Kubernetes clusters often have the same URL, and then need an audience each.
type issuerID struct{ url, audience string }

func (i *Issuer) id() issuerID { return issuerID{url: i.URL, audience: i.Audience} }

// Load reads and checks a configuration. It reads every file with readFile, and asks no issuer.
func Load(path string, readFile func(string) ([]byte, error)) (*Config, error) {
	text, err := readFile(path)
	if err != nil {
		return nil, err
	}
	config := &Config{}
	if err := yamlfile.Decode(path, text, config); err != nil {
		return nil, err
	}
	readNamedFile := func(name string) ([]byte, error) {
		if filepath.IsAbs(name) {
			return readFile(name)
		}
		return readFile(filepath.Join(filepath.Dir(path), name))
	}
	seen := map[issuerID]bool{}
	for i := range config.Issuers {
		issuer := &config.Issuers[i]
		if err := issuer.check(); err != nil {
			return nil, fmt.Errorf("%s: issuer %d: %w", path, i+1, err)
		}
		if err := issuer.loadFiles(readNamedFile); err != nil {
			return nil, fmt.Errorf("%s: issuer %d: %w", path, i+1, err)
		}
		if seen[issuer.id()] {
			return nil, fmt.Errorf("%s: issuer %d has the url and audience of an earlier one: join their rules", path, i+1)
		}
		seen[issuer.id()] = true
	}
	return config, nil
}

func (i *Issuer) check() error {
	switch {
	case i.URL == "":
		return errors.New("url is missing: it is the iss of the issuer's tokens")
	case i.Audience == "":
		return errors.New("audience is missing: without one, a token for any other service would work here")
	case i.JWKSFile == "" && !isSafeToDiscover(i.URL):
		return errors.New("url must begin with https://, and have no user, query or fragment, unless there is a jwksFile")
	}
	for n, rule := range i.Rules {
		if err := rule.check(); err != nil {
			return fmt.Errorf("rule %d: %w", n+1, err)
		}
	}
	return nil
}

func isSafeToDiscover(issuerURL string) bool {
	parsed, err := url.Parse(issuerURL)
	if err != nil || parsed.Host == "" || parsed.User != nil || parsed.RawQuery != "" || parsed.Fragment != "" {
		return false
	}
	return parsed.Scheme == "https" || isPlainLoopback(parsed)
}

func (i *Issuer) loadFiles(readFile func(string) ([]byte, error)) error {
	if i.CAFile != "" {
		text, err := readFile(i.CAFile)
		if err != nil {
			return fmt.Errorf("caFile: %w", err)
		}
		i.roots, err = cafile.Parse(i.CAFile, text)
		if err != nil {
			return fmt.Errorf("caFile: %w", err)
		}
	}
	if i.JWKSFile != "" {
		text, err := readFile(i.JWKSFile)
		if err != nil {
			return fmt.Errorf("jwksFile: %w", err)
		}
		i.fileKeys, err = parseKeySet(text)
		if err != nil {
			return fmt.Errorf("jwksFile %s: %w", i.JWKSFile, err)
		}
	}
	return nil
}
