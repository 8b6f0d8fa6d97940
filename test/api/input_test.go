package api_test

import (
	"bufio"
	"fmt"
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	bootstorev1 "github.com/bootstore/bootstore/gen/bootstore/v1"
	"github.com/bootstore/bootstore/test/rig"
)

func TestBadRequestsNameTheirCauseAndChangeNothing(t *testing.T) {
	t.Parallel()
	s := rig.StartServer(t)
	s.Put("demo", "a", []byte(script))
	state := func() string {
		return s.REST("GET", demo+"/usage", "").Body + s.REST("GET", demo+"/pools", "").Body + s.REST("GET", "/v1/clusters", "").Body
	}
	before := state()
	for _, c := range []struct {
		name, method, path, body string
		header                   []string
		code                     int
		cause                    string
	}{
		{"a bad pool name", "PUT", demo + "/pools/A_b/userdata", script, nil, 400, "DNS label"},
		{"a bad cluster name", "PUT", "/v1/clusters/_system/pools/a/userdata", script, nil, 400, "DNS label"},
		{"a long name", "GET", demo + "/pools/" + strings.Repeat("a", 64), "", nil, 400, "at most 63"},
		{"a bad digest", "GET", demo + "/blobs/sha256:12", "", nil, 400, "64 lower-case hex"},
		{"an unknown digest", "GET", demo + "/blobs/" + noDigest, "", nil, 404, "has no blob"},
		{"bytes of another digest", "PUT", demo + "/blobs/" + noDigest, script, nil, 400, "have the digest"},
		{"an unknown pool", "GET", demo + "/pools/b", "", nil, 404, "has no pool"},
		{"an unknown cluster", "GET", "/v1/clusters/none/pools", "", nil, 404, "no cluster"},
		{"an unknown revision", "POST", demo + "/pools/a:rollback", `{"revision":9}`, nil, 404, "no revision 9"},
		{"a bad cursor", "GET", demo + "/watch?cursor=abc", "", nil, 400, "cursor"},
		{"a bad page token", "GET", demo + "/pools?pageToken=abc", "", nil, 400, "page token"},
		{"an unknown field", "POST", demo + "/pools/a:rollback", `{"revison":1}`, nil, 400, "revison"},
		{"an unknown parameter", "PUT", demo + "/pools/a/userdata?expected=1", "new", nil, 400, "unknown query parameter"},
		{"userData that is not base64", "POST", demo + "/pools:apply", `{"pools":[{"name":"b","userData":"echo hunter2!"}]}`, nil, 400, "base64"},
		{"one bad pool in a batch", "POST", demo + "/pools:apply", `{"pools":[{"name":"b","userData":"eA=="},{"name":"c"}]}`, nil, 400, "empty"},
		{"a pool twice in a batch", "POST", demo + "/pools:apply", `{"pools":[{"name":"b","userData":"eA=="},{"name":"b","userData":"eQ=="}]}`, nil, 400, "twice"},
		{"an empty body", "PUT", demo + "/pools/a/userdata", "", nil, 400, "empty"},
		{"a stale revision", "PUT", demo + "/pools/a/userdata", "new", []string{"If-Match", `"7"`}, 412, "at revision 1, not 7"},
		{"a stale delete", "DELETE", demo + "/pools/a", "", []string{"If-Match", "2"}, 412, "at revision 1"},
		{"a bad precondition", "PUT", demo + "/pools/a/userdata", "new", []string{"If-Match", "abc"}, 400, "If-Match"},
		{"a form posted to a GET route", "POST", demo + "/pools/a/userdata", "a=b", []string{"Content-Type", "application/x-www-form-urlencoded"}, 405, "method"},
		{"a cluster that has pools", "DELETE", demo, "", nil, 409, "has 1 pools"},
		{"too many pools", "POST", demo + "/pools:resolve", `{"names":[` + strings.Repeat(`"a",`, 10_000) + `"a"]}`, nil, 413, "10000 pools"},
	} {
		t.Run(c.name, func(t *testing.T) {
			reply := s.REST(c.method, c.path, c.body, c.header...)
			assert.Equal(t, c.code, reply.Code)
			assert.Contains(t, reply.Body, c.cause)
			assert.NotContains(t, reply.Body, "hunter2")
			assert.Equal(t, before, state())
		})
	}

	_, err := s.API.PutUserData(t.Context(), &bootstorev1.PutUserDataRequest{Cluster: "demo", Pool: "a", UserData: make([]byte, 16<<20+1)})
	assert.Equal(t, codes.ResourceExhausted, status.Code(err))
	require.ErrorContains(t, err, "16 MiB")
	assert.Equal(t, before, state())
}

func TestARequestIsRefusedBeforeItsBodyIsSent(t *testing.T) {
	t.Parallel()
	s := rig.StartServer(t)
	for _, c := range []struct {
		request, token string
		size, code     int
	}{
		{"PUT " + demo + "/pools/a/userdata", s.Token(), 16<<20 + 1, http.StatusRequestEntityTooLarge},
		{"POST " + demo + "/pools:apply", s.Token(), 64<<20 + 1, http.StatusRequestEntityTooLarge},
		{"PUT " + demo + "/pools/a/userdata", "wrong", 1 << 20, http.StatusUnauthorized},
	} {
		conn, err := net.Dial("tcp", strings.TrimPrefix(s.HTTPURL, "http://"))
		require.NoError(t, err)
		fmt.Fprintf(conn, "%s HTTP/1.1\r\nHost: h\r\nAuthorization: Bearer %s\r\nContent-Length: %d\r\n\r\n", c.request, c.token, c.size)
		response, err := http.ReadResponse(bufio.NewReader(conn), nil)
		require.NoError(t, err)
		assert.Equal(t, c.code, response.StatusCode)
		_, _ = conn.Close(), response.Body.Close()
	}
}

func TestAReplyPastItsLimitIsRefused(t *testing.T) {
	t.Parallel()
	s := rig.StartServer(t)
	blob, err := s.API.PutBlob(t.Context(), &bootstorev1.PutBlobRequest{Cluster: "demo", Data: make([]byte, 14<<20)})
	require.NoError(t, err)
	for i := range 5 {
		s.REST(http.MethodPost, demo+"/pools:apply", fmt.Sprintf(`{"pools":[{"name":"p%d","digest":%q}]}`, i, blob.GetDigest())).JSON(t)
	}
	for body, code := range map[string]int{
		`{"includeUserData":true}`:                            http.StatusRequestEntityTooLarge,
		`{"includeStub":true,"includeUserDataIfNoStub":true}`: http.StatusRequestEntityTooLarge,
		`{"includeStub":true}`:                                http.StatusOK,
	} {
		reply := s.REST(http.MethodPost, demo+"/pools:resolve", body)
		require.Equal(t, code, reply.Code, body)
		assert.Equal(t, code != http.StatusOK, strings.Contains(reply.Body, "64 MiB a reply"), body)
	}
}
