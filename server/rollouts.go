package server

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/bootstore/bootstore/server/internal/api"
	"github.com/bootstore/bootstore/storage"
)

// silenceCheckInterval is how late a candidate may be withdrawn for a silent machine. No machine gets it meanwhile.
const silenceCheckInterval = time.Second

// rolloutEndReporter returns what audits and counts the rollouts that machines decide.
func (s *Server) rolloutEndReporter() func(storage.Pool) {
	ended := promauto.With(s.registry).NewCounterVec(prometheus.CounterOpts{
		Name: "bootstore_rollouts_decided_total",
		Help: "Rollouts that this server ended because of their machines, by outcome.",
	}, []string{"outcome"})
	counters := map[storage.RolloutState]prometheus.Counter{
		storage.Promoted: ended.WithLabelValues("promoted"),
		storage.Aborted:  ended.WithLabelValues("aborted"),
	}
	return func(pool storage.Pool) {
		counters[pool.Rollout.State].Inc()
		api.AuditRolloutEnd(s.config.Logger, pool)
	}
}

func (s *Server) abortSilentRollouts() {
	if err := s.store.Rollouts.AbortSilent(s.lifetime); err != nil && s.lifetime.Err() == nil {
		s.config.Logger.Warn("cannot check the deadlines of rollouts", "error", err)
	}
}
