package rig

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/bootstore/bootstore/clients/client"
	bootstorev1 "github.com/bootstore/bootstore/gen/bootstore/v1"
	"github.com/bootstore/bootstore/internal/batching"
	"github.com/bootstore/bootstore/test/fleet"
)

// Server is `bootstore serve`, with a client that has its admin token.
type Server struct {
	*Process
	API                         *client.Client
	HTTP                        *http.Client
	Dir, TokenFile              string
	GRPCAddr, HTTPURL, BootAddr string
	// CA is the file that clients trust, if the server uses TLS.
	CA string
}

// StartServer starts a server with further flags.
func StartServer(t testing.TB, flags ...string) *Server { return StartTLSServer(t, nil, flags...) }

// StartTLSServer is StartServer with a certificate, unless that is nil.
func StartTLSServer(t testing.TB, certificate *Certificate, flags ...string) *Server {
	t.Helper()
	s := NewServer(t, certificate, flags...)
	s.Start()
	return s
}

// NewServer returns a server that is not started.
func NewServer(t testing.TB, certificate *Certificate, flags ...string) *Server {
	t.Helper()
	httpAddr := Address(t)
	transport := &http.Transport{DisableCompression: true, MaxIdleConnsPerHost: 64}
	s := &Server{
		Dir:      t.TempDir(),
		GRPCAddr: Address(t),
		BootAddr: Address(t),
		HTTPURL:  "http://" + httpAddr,
		HTTP:     &http.Client{Transport: transport, Timeout: Patience},
	}
	s.TokenFile = filepath.Join(s.Dir, "admin.token")
	args := []string{"serve", "--data-dir", s.Dir, "--grpc-addr", s.GRPCAddr, "--http-addr", httpAddr, "--boot-addr", s.BootAddr}
	if certificate != nil {
		args = append(args, "--tls-cert", certificate.Cert, "--tls-key", certificate.Key)
		s.HTTPURL = "https://" + httpAddr
		s.CA = certificate.CA
		transport.TLSClientConfig = certificate.Client
	}
	s.Process = NewProcess(t, Binary(t, "bootstore"), append(args, flags...)...)
	t.Cleanup(transport.CloseIdleConnections)
	return s
}

// Start starts the server, also after Kill or Stop, and waits until it serves.
func (s *Server) Start() {
	s.t.Helper()
	s.HTTP.CloseIdleConnections()
	s.Launch()
	s.AwaitServing()
}

// AwaitServing waits until a launched server serves.
func (s *Server) AwaitServing() {
	s.t.Helper()
	s.Await(func() bool {
		reply, err := s.Try(http.MethodGet, s.HTTPURL+"/readyz", nil)
		return err == nil && reply.Code == http.StatusOK
	})
	if s.API == nil {
		s.API = s.Client(s.Token())
	}
}

// Token returns the admin token.
func (s *Server) Token() string { return strings.TrimSpace(ReadFile(s.t, s.TokenFile)) }

// Client returns a client with another token.
func (s *Server) Client(token string) *client.Client {
	api, err := client.New(client.Config{Address: s.GRPCAddr, Token: token, CAFile: s.CA})
	require.NoError(s.t, err)
	s.t.Cleanup(func() { _ = api.Close() })
	return api
}

// NewToken creates a token and returns its secret.
func (s *Server) NewToken(name string, role bootstorev1.Role, cluster string) string {
	token, err := s.API.CreateToken(s.t.Context(), &bootstorev1.CreateTokenRequest{Name: name, Role: role, Cluster: cluster})
	require.NoError(s.t, err)
	return token.GetSecret()
}

// CLI returns a client command that talks to the server.
func (s *Server) CLI(args ...string) Command {
	return Command{
		Args: append([]string{s.Path}, args...),
		Env:  []string{"BOOTSTORE_TOKEN=" + s.Token(), "BOOTSTORE_SERVER=" + s.GRPCAddr, "BOOTSTORE_SERVER_CA=" + s.CA},
	}
}

// Put sets a pool's content to exactly these bytes, with no cleaning or checks.
func (s *Server) Put(cluster, pool string, data []byte) *bootstorev1.Pool {
	s.t.Helper()
	return s.Apply(cluster, []fleet.Pool{{Name: pool, Data: data}})[0]
}

// Writes turns a fleet into the writes of an ApplyPools request.
func Writes(pools []fleet.Pool) []*bootstorev1.PoolWrite {
	writes := make([]*bootstorev1.PoolWrite, len(pools))
	for i, pool := range pools {
		writes[i] = &bootstorev1.PoolWrite{Name: pool.Name, Content: &bootstorev1.PoolWrite_UserData{UserData: pool.Data}}
	}
	return writes
}

// Apply stores a fleet with no cleaning or checks, and returns the stored pools.
func (s *Server) Apply(cluster string, pools []fleet.Pool) (stored []*bootstorev1.Pool) {
	s.t.Helper()
	for _, batch := range batching.Split(Writes(pools)) {
		request := &bootstorev1.ApplyPoolsRequest{Cluster: cluster, Pools: batch, Exact: true}
		reply, err := s.API.ApplyPools(s.t.Context(), request)
		require.NoError(s.t, err)
		stored = append(stored, reply.GetPools()...)
	}
	return stored
}

// Reply is an HTTP reply.
type Reply struct {
	Code   int
	Header http.Header
	Body   string
}

// JSON decodes the body of a reply that must be a 200.
func (r Reply) JSON(t require.TestingT) (object map[string]any) {
	require.Equal(t, http.StatusOK, r.Code, r.Body)
	require.NoError(t, json.Unmarshal([]byte(r.Body), &object))
	return object
}

// Try makes an HTTP request. Header holds names and values in turn.
func (s *Server) Try(method, url string, body []byte, header ...string) (Reply, error) {
	request, err := http.NewRequestWithContext(s.t.Context(), method, url, bytes.NewReader(body))
	if err != nil {
		return Reply{}, err
	}
	for i := 0; i < len(header); i += 2 {
		request.Header.Set(header[i], header[i+1])
	}
	response, err := s.HTTP.Do(request)
	if err != nil {
		return Reply{}, err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	return Reply{Code: response.StatusCode, Header: response.Header, Body: string(text)}, err
}

// REST calls a route with the admin token, unless header has another.
func (s *Server) REST(method, path, body string, header ...string) Reply {
	s.t.Helper()
	header = append([]string{"Authorization", "Bearer " + s.Token()}, header...)
	reply, err := s.Try(method, s.HTTPURL+path, []byte(body), header...)
	require.NoError(s.t, err)
	return reply
}

// Fetch gets a URL as a machine would, without a token.
func (s *Server) Fetch(url string, header ...string) Reply {
	s.t.Helper()
	reply, err := s.Try(http.MethodGet, url, nil, header...)
	require.NoError(s.t, err)
	return reply
}

// Metric returns the value of a series of the server's metrics.
func (s *Server) Metric(t require.TestingT, series string) float64 {
	line := regexp.MustCompile(`(?m)^` + regexp.QuoteMeta(series) + ` (.*)$`)
	match := line.FindStringSubmatch(s.Fetch(s.HTTPURL + "/metrics").Body)
	require.NotNil(t, match, "there is no series %s", series)
	value, err := strconv.ParseFloat(match[1], 64)
	require.NoError(t, err)
	return value
}
