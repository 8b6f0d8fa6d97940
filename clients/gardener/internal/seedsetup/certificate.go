package seedsetup

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"time"

	"k8s.io/client-go/util/keyutil"
)

// noExpiry is the date by which RFC 5280 says that a certificate does not expire. Nothing renews these certificates.
var noExpiry = time.Date(9999, time.December, 31, 23, 59, 59, 0, time.UTC)

// clockSkew is how far the clock of a new machine may be behind.
const clockSkew = 24 * time.Hour

// keyPair is a certificate with its key.
type keyPair struct {
	certificate    *x509.Certificate
	key            *ecdsa.PrivateKey
	certificatePEM []byte
	keyPEM         []byte
}

// newAuthority returns a new CA.
func newAuthority(name string) (*keyPair, error) {
	return newKeyPair(&x509.Certificate{
		Subject:        pkix.Name{CommonName: name + "-ca"},
		KeyUsage:       x509.KeyUsageCertSign,
		IsCA:           true,
		MaxPathLenZero: true,
	}, nil)
}

// issue returns a server's certificate for DNS names and IP addresses, signed by this CA.
func (ca *keyPair) issue(hosts ...string) (*keyPair, error) {
	template := &x509.Certificate{
		Subject:     pkix.Name{CommonName: "bootstore"},
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	for _, host := range hosts {
		address := net.ParseIP(host)
		if address != nil {
			template.IPAddresses = append(template.IPAddresses, address)
		} else {
			template.DNSNames = append(template.DNSNames, host)
		}
	}
	return newKeyPair(template, ca)
}

// newKeyPair makes a key, and a certificate for it. Without an issuer, the certificate signs itself.
func newKeyPair(template *x509.Certificate, issuer *keyPair) (*keyPair, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	template.NotBefore = time.Now().Add(-clockSkew)
	template.NotAfter = noExpiry
	template.BasicConstraintsValid = true
	if issuer == nil {
		issuer = &keyPair{certificate: template, key: key}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, issuer.certificate, key.Public(), issuer.key)
	if err != nil {
		return nil, err
	}
	certificate, err := x509.ParseCertificate(der)
	if err != nil {
		return nil, err
	}
	keyPEM, err := keyutil.MarshalPrivateKeyToPEM(key)
	if err != nil {
		return nil, err
	}
	return &keyPair{
		certificate:    certificate,
		key:            key,
		certificatePEM: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}),
		keyPEM:         keyPEM,
	}, nil
}
