// Package cafile reads the certificates that a TLS client should trust.
package cafile

import (
	"bytes"
	"crypto/x509"
	"fmt"
	"os"
)

// Load reads the certificates to trust from a PEM file.
func Load(path string) (*x509.CertPool, error) {
	pem, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("reading the CA: %w", err)
	}
	return Parse(path, pem)
}

// Parse is Load for a file that has been read. It ignores a byte order mark.
func Parse(path string, pem []byte) (*x509.CertPool, error) {
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM(bytes.TrimPrefix(pem, []byte("\ufeff"))) {
		return nil, fmt.Errorf("%s holds no PEM certificate", path)
	}
	return roots, nil
}
