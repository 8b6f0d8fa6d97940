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
	// Each column has a server of its own, since a measurement is charged all the CPU time of its process.
	var plain, withIssuer, traced store
	onOwnCore(b, func() {
		plain.Server = rig.StartServer(b)
		withIssuer.Server = rig.StartServer(b, "--auth-config", config)
		traced.Server = rig.NewServer(b, nil)
		traced.Env = []string{"OTEL_EXPORTER_OTLP_ENDPOINT=" + collector.URL}
		traced.Start()
	})
	for _, s := range []*store{&plain, &withIssuer, &traced} {
		s.stored = s.Apply(cluster, thousandPools)
		s.readToken = s.NewToken("reader", bootstorev1.Role_ROLE_READ, cluster)
	}

	printHeader("Requests per CPU second", "Stored token", "JSON Web Token", "Stored token, every call traced")
	printReads := func(work string, connect func(s store, token string) connector) {
		figures := medians(
			requestsPerCPUSecond(b, connect(plain, plain.readToken), plain.PID()),
			requestsPerCPUSecond(b, connect(withIssuer, issuer.Token("reader", nil)), withIssuer.PID()),
			requestsPerCPUSecond(b, connect(traced, traced.readToken), traced.PID()),
		)
		printRow(work, figures[0], figures[1], figures[2])
	}
	printReads("gRPC GetBlob", func(s store, token string) connector { return s.blobReader(b, token) })
	printReads("REST read, plain", func(s store, token string) connector { return s.restReader(token, nil) })
}
