package server

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/bootstore/bootstore/gen"
	"github.com/bootstore/bootstore/server/internal/api"
	"github.com/bootstore/bootstore/server/internal/gateway"
)

func (s *Server) serveHTTP(listener net.Listener, service *api.Service) error {
	rest, err := gateway.New(s.lifetime, gateway.Config{
		Service:       service.Local(),
		Authenticator: s.authority,
		Budget:        s.budget,
		Tracer:        s.tracer,
	})
	if err != nil {
		return err
	}
	mux := http.NewServeMux()
	mux.Handle("/", rest)
	metrics := promhttp.HandlerFor(s.registry, promhttp.HandlerOpts{DisableCompression: true, MaxRequestsInFlight: 32})
	mux.Handle("GET /metrics", withDeadlines(metrics.ServeHTTP))
	mux.Handle("GET /healthz", withDeadlines(serveLiveness))
	mux.Handle("GET /readyz", withDeadlines(s.serveReadiness))
	mux.Handle("GET /openapi.json", withDeadlines(serveOpenAPI))
	server := &http.Server{
		Handler:           mux,
		ReadHeaderTimeout: 10 * time.Second,
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    16 << 10,
		HTTP2: &http.HTTP2Config{
			MaxReadFrameSize:              16 << 10,
			MaxReceiveBufferPerStream:     httpStreamWindow,
			MaxReceiveBufferPerConnection: connWindow,
			WriteByteTimeout:              gateway.WriteTimeout,
		},
		ErrorLog: slog.NewLogLogger(s.config.Logger.Handler(), slog.LevelDebug),
	}
	s.drains = append(s.drains, func(ctx context.Context) error {
		err := server.Shutdown(ctx)
		return errors.Join(err, server.Close()) // Close cuts off what did not finish in time.
	})
	s.serve(withTLS(s.connections.Listener(listener), s.apiTLS, "h2", "http/1.1"), server.Serve)
	return nil
}

func serveOpenAPI(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	_, _ = w.Write(gen.OpenAPI)
}

func serveLiveness(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") }

// serveReadiness answers 200 even while the backend is out of reach: cached boot links still
// work, and taking every replica out of service would end that. A server that has never reached its backend has none.
func (s *Server) serveReadiness(w http.ResponseWriter, _ *http.Request) {
	switch {
	case s.lifetime.Err() != nil:
		http.Error(w, "shutting down", http.StatusServiceUnavailable)
	case s.store.Started() != nil:
		http.Error(w, "waiting for the backend", http.StatusServiceUnavailable)
	case s.store.FullyReady() != nil && s.store.Ready() == nil:
		fmt.Fprintln(w, "ok, but a part of the backend is out of reach")
	case s.store.Ready() != nil:
		fmt.Fprintln(w, "ok, for cached boot links only: the backend is out of reach")
	default:
		fmt.Fprintln(w, "ok")
	}
}

// withDeadlines bounds the time of a request that needs no token. The gateway sets its own deadlines.
func withDeadlines(next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		// Setting a deadline fails only if the connection is gone.
		controller := http.NewResponseController(w)
		_ = controller.SetReadDeadline(time.Now().Add(gateway.WriteTimeout))
		_ = controller.SetWriteDeadline(time.Now().Add(gateway.WriteTimeout))
		next(w, r)
	}
}
