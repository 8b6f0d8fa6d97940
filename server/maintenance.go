package server

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/bootstore/bootstore/internal/keyring"
	"github.com/bootstore/bootstore/server/internal/admission"
	"github.com/bootstore/bootstore/server/internal/reload"
)

const (
	fetchSaveInterval = 5 * time.Second
	// maxPoolsPerFetchSave keeps a boot of a whole fleet from rewriting every pool's record again and again.
	maxPoolsPerFetchSave = 2000
)

// errStoreUnusable ends a server that started while Redis was down, for a cause that would have ended its start.
var errStoreUnusable = errors.New("cannot open the store")

// startMaintenance starts the background work of a server.
func (s *Server) startMaintenance() {
	s.registerStoreMetrics()
	s.background.Go(func() {
		// A key file can be checked only against a store that has answered.
		if err := s.store.AwaitStart(s.lifetime); err != nil {
			s.stop(fmt.Errorf("%w: %w", errStoreUnusable, err))
			return
		}
		s.followKeyFile()
	})
	s.runEvery(fetchSaveInterval, func() { s.saveFetches(maxPoolsPerFetchSave) })
	s.runEvery(silenceCheckInterval, s.abortSilentRollouts)
	s.startCollection()
}

func (s *Server) followKeyFile() {
	s.keys.Follow(s.lifetime, s.config.Logger, reload.Hooks[*keyring.Keyring]{
		Check: func(keys *keyring.Keyring) error { return s.store.Keys.Accept(s.lifetime, keys) },
		Changed: func() {
			s.stubsChanged()
			if err := s.config.writeAdminToken(s.keys.Get()); err != nil {
				s.config.Logger.Error("admin.token is out of date", "error", err)
			}
		},
	})
}

// startCollection regularly removes the blobs whose grace period has ended, and expired tokens.
func (s *Server) startCollection() {
	metrics := promauto.With(s.registry)
	collected := metrics.NewCounter(prometheus.CounterOpts{
		Name: "bootstore_collected_blobs_total",
		Help: "Blobs that this server removed after their grace period.",
	})
	failures := metrics.NewCounter(prometheus.CounterOpts{
		Name: "bootstore_collection_failures_total",
		Help: "Rounds of collection that failed.",
	})
	s.runEvery(s.config.CollectInterval, func() {
		// A round that fails may still have removed some blobs.
		removed, err := s.collectAll()
		if removed > 0 {
			collected.Add(float64(removed))
			s.config.Logger.Info("collected", "blobs", removed)
		}
		shuttingDown := s.lifetime.Err() != nil
		if err != nil && !shuttingDown {
			failures.Inc()
			s.config.Logger.Error("collection failed", "error", err)
		}
	})
}

// collectAll runs a round of collection within the memory budget.
func (s *Server) collectAll() (int, error) {
	lease, err := s.budget.Open(admission.Caller{Name: "the collector", Class: admission.Maintenance})
	if err != nil {
		return 0, err
	}
	defer lease.Close()
	if err := lease.Add(s.lifetime, admission.MaintenanceCost); err != nil {
		return 0, err
	}
	removed, err := s.store.Collector.CollectAll(s.lifetime)
	return removed, errors.Join(err, s.store.Tokens.RemoveExpired(s.lifetime))
}

// saveFetches writes the counts of boot fetches to the store. It also works during shutdown.
func (s *Server) saveFetches(maxPools int) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(s.lifetime), fetchSaveInterval)
	defer cancel()
	if err := s.store.Links.SaveFetches(ctx, maxPools); err != nil {
		s.config.Logger.Warn("the counts of boot fetches are not saved yet", "error", err)
	}
}

// runEvery runs task in the background, with a pause before each run, until shutdown.
func (s *Server) runEvery(pause time.Duration, task func()) {
	s.background.Go(func() {
		for {
			select {
			case <-s.lifetime.Done():
				return
			case <-time.After(pause):
				task()
			}
		}
	})
}
