package server

import (
	"net"

	"github.com/bootstore/bootstore/server/internal/boot"
)

func (s *Server) serveBoot(listener net.Listener) {
	config := boot.Config{
		Store:          s.store.Links,
		Boots:          s.store.Boots,
		Rollouts:       s.store.Rollouts,
		Keys:           s.keys.Get,
		LinkKeys:       s.store.Keys,
		PathPrefix:     s.BootURL.Path(),
		MaxConnections: int(s.config.BootMaxConnections),
		TLS:            s.bootTLS,
		Logger:         s.config.Logger,
		Budget:         s.budget,
		Metrics:        s.registry,
	}
	if s.config.AccessLog {
		config.AccessLog = s.config.Logger
	}
	server := boot.New(config)
	s.drains = append(s.drains, server.Shutdown)
	s.serve(listener, server.Serve)
}
