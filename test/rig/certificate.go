package rig

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// Certificate is a private CA and its P-256 certificate for 127.0.0.1, as files in Dir.
type Certificate struct {
	Dir, CA, Cert, Key string
	// Client trusts the CA.
	Client *tls.Config
}

// NewCertificate makes a Certificate.
func NewCertificate(t testing.TB) *Certificate {
	t.Helper()
	dir := t.TempDir()
	c := &Certificate{Dir: dir, CA: filepath.Join(dir, "ca.crt"), Cert: filepath.Join(dir, "tls.crt"), Key: filepath.Join(dir, "tls.key")}
	write := func(path, kind string, der []byte, err error) {
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}), 0o600))
	}
	issue := func(path string, template, parent *x509.Certificate, signer *ecdsa.PrivateKey) (*x509.Certificate, *ecdsa.PrivateKey) {
		key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
		require.NoError(t, err)
		if parent == nil {
			parent, signer = template, key
		}
		template.NotBefore, template.NotAfter = time.Now().Add(-time.Hour), time.Now().Add(24*time.Hour)
		der, err := x509.CreateCertificate(rand.Reader, template, parent, key.Public(), signer)
		write(path, "CERTIFICATE", der, err)
		issued, err := x509.ParseCertificate(der)
		require.NoError(t, err)
		return issued, key
	}
	ca, caKey := issue(c.CA, &x509.Certificate{Subject: pkix.Name{CommonName: "test CA"}, IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign}, nil, nil)
	_, key := issue(c.Cert, &x509.Certificate{Subject: pkix.Name{CommonName: "loopback"}, DNSNames: []string{"localhost"}, IPAddresses: []net.IP{{127, 0, 0, 1}}}, ca, caKey)
	der, err := x509.MarshalPKCS8PrivateKey(key)
	write(c.Key, "PRIVATE KEY", der, err)
	c.Client = &tls.Config{RootCAs: x509.NewCertPool(), MinVersion: tls.VersionTLS12}
	c.Client.RootCAs.AddCert(ca)
	return c
}
