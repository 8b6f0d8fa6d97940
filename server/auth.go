package server

import (
	"fmt"

	"github.com/bootstore/bootstore/server/internal/authn"
	"github.com/bootstore/bootstore/server/internal/authn/issuers"
	"github.com/bootstore/bootstore/server/internal/reload"
)

func (s *Server) setUpAuthority() error {
	s.authority = authn.Authority{Store: s.store.Tokens, Ready: s.store.Ready, Keys: s.keys.Get}
	s.authority.CheckAdmin = s.store.Keys.CheckAdmin
	if err := s.store.Keys.CheckAdmin(); err != nil {
		s.config.Logger.Error("admin.token does not work", "error", err)
	}
	return s.config.writeAdminToken(s.keys.Get())
}

func (s *Server) loadWriterToken() error {
	path := s.config.WriterTokenFile
	if path == "" {
		return nil
	}
	token, err := reload.New(func() ([]byte, error) { return authn.LoadWriterToken(path) }, path)
	if err != nil {
		return fmt.Errorf("--writer-token-file: %w", err)
	}
	s.background.Go(func() { token.Follow(s.lifetime, s.config.Logger, reload.Hooks[[]byte]{}) })
	s.authority.WriterToken = token.Get
	return nil
}

func (s *Server) loadAuthConfig() error {
	path := s.config.AuthConfig
	if path == "" {
		return nil
	}
	config, err := reload.NewTracking(func(readFile reload.ReadFile) (*issuers.Config, error) {
		return issuers.Load(path, readFile)
	})
	if err != nil {
		return fmt.Errorf("--auth-config: %w", err)
	}
	verifier := issuers.NewVerifier(s.lifetime, s.config.Logger, config.Get())
	s.authority.VerifyJWT = verifier.Verify
	s.runEvery(issuers.RefreshInterval, verifier.RefreshKeys)
	s.background.Go(func() {
		defer verifier.Wait()
		config.Follow(s.lifetime, s.config.Logger, reload.Hooks[*issuers.Config]{
			Changed: func() { verifier.Configure(config.Get()) },
		})
	})
	return nil
}
