package server

import (
	"crypto/tls"
	"fmt"
	"net"
	"os"

	"github.com/bootstore/bootstore/server/reload"
	"github.com/bootstore/bootstore/server/stub"
)

func (s *Server) loadCertificate() error {
	if s.config.TLSCert == "" {
		return nil
	}
	certificate, err := reload.New(func() (*tls.Certificate, error) {
		pair, err := tls.LoadX509KeyPair(s.config.TLSCert, s.config.TLSKey)
		return &pair, err
	}, s.config.TLSCert, s.config.TLSKey)
	if err != nil {
		return fmt.Errorf("--tls-cert and --tls-key: %w", err)
	}
	s.tasks.Go(func() { certificate.Follow(s.lifetime, s.config.Logger, nil, nil) })
	s.tls = &tls.Config{
		MinVersion: tls.VersionTLS12,
		// A reply is of use only whole, and a machine connects once.
		DynamicRecordSizingDisabled: true, SessionTicketsDisabled: true,
		GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return certificate.Get(), nil },
	}
	return nil
}

func (s *Server) loadBootCA() error {
	if s.bootCA = func() []byte { return nil }; s.config.BootCA == "" {
		return nil
	}
	ca, err := reload.New(func() (*[]byte, error) {
		text, err := os.ReadFile(s.config.BootCA)
		if err == nil {
			text, err = stub.ParseCA(text)
		}
		return &text, err
	}, s.config.BootCA)
	if err != nil {
		return fmt.Errorf("--boot-ca: %w", err)
	}
	s.tasks.Go(func() { ca.Follow(s.lifetime, s.config.Logger, nil, s.stubsChanged) })
	s.bootCA = func() []byte { return *ca.Get() }
	return nil
}

// secure wraps a listener in TLS, if that is on.
func (s *Server) secure(listener net.Listener, protocols ...string) net.Listener {
	if s.tls == nil {
		return listener
	}
	config := s.tls.Clone()
	config.NextProtos = protocols
	return tls.NewListener(listener, config)
}
