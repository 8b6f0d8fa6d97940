//go:build integration

package boot_test

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path"
	"sync/atomic"
	"testing"

	"github.com/bootstore/bootstore/test/rig"
)

// proxyHandler answers a request to a proxy, or passes it on to the server.
type proxyHandler func(w http.ResponseWriter, r *http.Request, forward http.Handler)

// startBehindProxy starts a server whose boot URL is a proxy. Like many, that replaces the body of each error.
func startBehindProxy(t *testing.T, handle proxyHandler) *rig.Server {
	proxy := httptest.NewUnstartedServer(nil)
	s := rig.StartServer(t, "--boot-url", "http://"+proxy.Listener.Addr().String())
	forward := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: s.BootAddr})
	forward.ModifyResponse = func(reply *http.Response) error {
		if reply.StatusCode != http.StatusOK {
			_ = reply.Body.Close()
			reply.Body = http.NoBody
			reply.Header.Del("Content-Length")
		}
		return nil
	}
	proxy.Config.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { handle(w, r, forward) })
	proxy.Start()
	t.Cleanup(proxy.Close)
	return s
}

// withFaults gives the first requests for a payload to the faults, one each, and passes on all others.
func withFaults(faults ...http.HandlerFunc) proxyHandler {
	var requests atomic.Int32
	return func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
		if path.Base(r.URL.Path) != "ended" {
			number := int(requests.Add(1))
			if number <= len(faults) {
				faults[number-1](w, r)
				return
			}
		}
		forward.ServeHTTP(w, r)
	}
}
