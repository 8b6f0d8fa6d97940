package server

import (
	"fmt"
	"math"
	"path/filepath"

	"github.com/bootstore/bootstore/internal/policy"
	"github.com/bootstore/bootstore/internal/stub"
	"github.com/bootstore/bootstore/storage"
	"github.com/bootstore/bootstore/storage/backend/metered"
	"github.com/bootstore/bootstore/storage/backend/traced"
)

// openStore opens the backend, the key file and the store.
func (s *Server) openStore() error {
	backend, err := s.config.openBackend(s.lifetime)
	if err != nil {
		return err
	}
	s.closers = append(s.closers, backend.Close)

	s.keys, err = s.config.openKeys(s.lifetime, backend)
	if err != nil {
		return err
	}
	options := storage.Options{
		Keys:       s.keys.Get,
		Grace:      s.config.GracePeriod,
		CacheBytes: uint64(s.config.CacheMiB) << 20,
		TempDir:    filepath.Join(s.config.DataDir, "tmp"),
		Logger:     s.config.Logger,

		OnRolloutEnd:  s.rolloutEndReporter(),
		CheckFollower: stub.CheckFollower,
	}
	if s.config.Policy != "" {
		rules, err := policy.Load(s.config.Policy)
		if err != nil {
			return fmt.Errorf("--policy: %w", err)
		}
		options.Admit = rules.AdmitCluster
	}
	if s.tracer != nil {
		backend = traced.Wrap(backend, s.tracer)
	}
	s.store, err = storage.Open(s.lifetime, metered.Wrap(backend, s.registry), options)
	if err != nil {
		return err
	}
	s.closers = append(s.closers, s.closeStore)
	return nil
}

func (s *Server) closeStore() error {
	s.saveFetches(math.MaxInt)
	s.store.Close()
	return nil
}
