package server

import "github.com/bootstore/bootstore/server/internal/tracing"

// startTracing must be the first step, so that its closer runs last and exports every span.
func (s *Server) startTracing() error {
	provider, err := tracing.Start(s.lifetime, s.config.Logger)
	if err != nil {
		// A platform may set these variables for all its programs, and machines must boot all the same.
		s.config.Logger.Error("traces are off", "error", err)
	}
	if provider != nil {
		s.tracer = provider.Tracer()
		s.closers = append(s.closers, provider.Close)
		s.config.Logger.Info("exporting traces")
	}
	return nil
}
