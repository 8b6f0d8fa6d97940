package api_test

import (
	"context"
	"encoding/hex"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"path"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	collectorv1 "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	tracev1 "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/grpc"
	"google.golang.org/grpc/encoding/gzip"
	"google.golang.org/grpc/metadata"
	"google.golang.org/protobuf/proto"

	bootstorev1 "github.com/bootstore/bootstore/gen/bootstore/v1"
	"github.com/bootstore/bootstore/test/rig"
)

// collector takes traces by OTLP, over HTTP and over gRPC.
type collector struct {
	collectorv1.UnimplementedTraceServiceServer
	httpURL, grpcURL string

	mu       sync.Mutex
	received collectorv1.ExportTraceServiceRequest
}

func startCollector(t *testing.T) *collector {
	c := &collector{}
	httpServer := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		assert.NoError(t, err)
		request := &collectorv1.ExportTraceServiceRequest{}
		assert.NoError(t, proto.Unmarshal(body, request))
		_, _ = c.Export(r.Context(), request)
	}))
	t.Cleanup(httpServer.Close)
	c.httpURL = httpServer.URL

	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	grpcServer := grpc.NewServer()
	collectorv1.RegisterTraceServiceServer(grpcServer, c)
	go func() { _ = grpcServer.Serve(listener) }()
	t.Cleanup(grpcServer.Stop)
	c.grpcURL = "http://" + listener.Addr().String()
	return c
}

func (c *collector) Export(
	_ context.Context, request *collectorv1.ExportTraceServiceRequest,
) (*collectorv1.ExportTraceServiceResponse, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	proto.Merge(&c.received, request)
	return &collectorv1.ExportTraceServiceResponse{}, nil
}

// text returns all that the collector has got.
func (c *collector) text() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.received.String()
}

// paths returns, for each span of a trace, the names from the outermost span down to it.
func (c *collector) paths(traceID string) []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	spans := map[string]*tracev1.Span{}
	for _, resource := range c.received.GetResourceSpans() {
		for _, span := range resource.GetScopeSpans()[0].GetSpans() {
			if hex.EncodeToString(span.GetTraceId()) == traceID {
				spans[string(span.GetSpanId())] = span
			}
		}
	}
	parentOf := func(span *tracev1.Span) *tracev1.Span { return spans[string(span.GetParentSpanId())] }
	var paths []string
	for _, span := range spans {
		names := span.GetName()
		for parent := parentOf(span); parent != nil; parent = parentOf(parent) {
			names = parent.GetName() + " > " + names
		}
		paths = append(paths, names)
	}
	return paths
}

func startWithEnv(t *testing.T, env ...string) *rig.Server {
	s := rig.NewServer(t, nil)
	s.Env = env
	s.Start()
	return s
}

func TestATraceReachesTheBackendAndHoldsNoSecret(t *testing.T) {
	t.Parallel()
	const restTrace, grpcTrace = "11111111111111111111111111111111", "22222222222222222222222222222222"
	parentIn := func(trace string) string { return "00-" + trace + "-00000000000000ab-01" }
	for _, protocol := range []string{"http/protobuf", "grpc"} {
		c := startCollector(t)
		endpoint := map[string]string{"http/protobuf": c.httpURL, "grpc": c.grpcURL}[protocol]
		s := startWithEnv(t,
			"OTEL_EXPORTER_OTLP_ENDPOINT="+endpoint, "OTEL_EXPORTER_OTLP_PROTOCOL="+protocol, "OTEL_BSP_SCHEDULE_DELAY=10")
		pool := s.REST(http.MethodPut, poolA+"/userdata", script, "traceparent", parentIn(restTrace), "tracestate", "a=hunter2")
		link, _ := pool.JSON(t)["bootUrl"].(string)
		require.Equal(t, script, s.Fetch(link, "traceparent", parentIn(restTrace)).Body)
		s.REST(http.MethodGet, poolA+"/stub?machine=hunter2", "")
		s.REST(http.MethodPut, poolA+"/userdata", "#cloud-config\nhunter2: [\n")
		s.REST(http.MethodGet, demo+"/pools/"+s.Token(), "")
		ctx := metadata.AppendToOutgoingContext(t.Context(), "traceparent", parentIn(grpcTrace))
		_, err := s.API.DeletePool(ctx, &bootstorev1.DeletePoolRequest{Cluster: "demo", Pool: "a"})
		require.NoError(t, err)

		const service = "bootstore.v1.BootstoreService/"
		rig.Eventually(t, func(t *assert.CollectT) {
			assert.Contains(t, c.paths(restTrace),
				"PUT /v1/clusters/{cluster}/pools/{pool}/userdata > "+service+"PutUserData > backend.commit")
			assert.Contains(t, c.paths(grpcTrace), service+"DeletePool > backend.commit")
		})
		s.Stop()
		assert.Contains(t, c.text(), "INVALID_ARGUMENT")
		for _, secret := range []string{"hunter2", path.Base(link), s.Token()} {
			assert.NotContains(t, c.text(), secret)
		}
	}
}

// The exporter brings gzip into the program. A compressed reply would be outside the memory budget.
func TestACallThatNamesGzipIsRefusedEvenIfItsRequestIsEmpty(t *testing.T) {
	t.Parallel()
	_, err := rig.StartServer(t).API.ListClusters(t.Context(), &bootstorev1.ListClustersRequest{}, grpc.UseCompressor(gzip.Name))
	require.ErrorContains(t, err, "a compressed request is not accepted")
}

func TestTracesAreOffUnlessAskedFor(t *testing.T) {
	t.Parallel()
	c := startCollector(t)
	endpoint := "OTEL_EXPORTER_OTLP_ENDPOINT=" + c.httpURL
	for _, env := range [][]string{
		{"OTEL_SERVICE_NAME=bootstore"},
		{endpoint, "OTEL_SDK_DISABLED=true"},
		{endpoint, "OTEL_TRACES_EXPORTER=none"},
		{endpoint, "OTEL_TRACES_EXPORTER=zipkin"},
	} {
		s := startWithEnv(t, env...)
		s.Put("demo", "a", []byte(script))
		s.Stop()
		assert.NotContains(t, s.Log(), "exporting traces", env)
	}
	assert.Empty(t, c.text())
}

func TestACollectorThatIsDownFailsNoCallAndNoShutdown(t *testing.T) {
	t.Parallel()
	s := startWithEnv(t, "OTEL_EXPORTER_OTLP_ENDPOINT=http://"+rig.Address(t))
	s.Put("demo", "a", []byte(script))
	s.Stop()
	assert.Contains(t, s.Log(), "exporting traces")
}
