package bench_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	bootstorev1 "github.com/bootstore/bootstore/gen/bootstore/v1"
	"github.com/bootstore/bootstore/test/rig"
)

const authConfig = `issuers:
- url: %s
  audience: bootstore
  rules: [{claims: {sub: reader}, role: read, clusters: ["shoot--*"]}]
`

// BenchmarkIdentity shows what a JSON Web Token and traces add to a read, on the embedded store.
func BenchmarkIdentity(b *testing.B) {
	issuer := rig.StartIssuer(b)
	config := rig.WriteFile(b, "auth.yaml", fmt.Sprintf(authConfig, issuer.URL))
	collector := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
	}))
	defer collector.Close()
	var untraced, traced store
	onOwnCore(b, func() {
		untraced = store{Server: rig.StartServer(b, "--auth-config", config)}
		traced = store{Server: rig.NewServer(b, nil)}
		traced.Env = []string{"OTEL_EXPORTER_OTLP_ENDPOINT=" + collector.URL}
		traced.Start()
	})
	untraced.stored = untraced.Apply(cluster, thousandPools)
	traced.stored = traced.Apply(cluster, thousandPools)

	printHeader("Requests per CPU second", "Stored token", "JSON Web Token", "Stored token, every call traced")
	untracedToken := untraced.NewToken("reader", bootstorev1.Role_ROLE_READ, cluster)
	tracedToken := traced.NewToken("reader", bootstorev1.Role_ROLE_READ, cluster)
	printReads := func(work string, connect func(s store, token string) connector) {
		figures := medians(
			requestsPerCPUSecond(b, connect(untraced, untracedToken), untraced.PID()),
			requestsPerCPUSecond(b, connect(untraced, issuer.Token("reader", nil)), untraced.PID()),
			requestsPerCPUSecond(b, connect(traced, tracedToken), traced.PID()),
		)
		printRow(work, figures[0], figures[1], figures[2])
	}
	printReads("gRPC GetBlob", func(s store, token string) connector { return s.blobReader(b, token) })
	printReads("REST read, plain", func(s store, token string) connector { return s.restReader(token, nil) })
}
