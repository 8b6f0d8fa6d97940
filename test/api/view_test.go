package api_test

import (
	"encoding/base64"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	bootstorev1 "github.com/bootstore/bootstore/gen/bootstore/v1"
)

func TestAViewerSeesStatesButNoContentLinkStubOrOutput(t *testing.T) {
	t.Parallel()
	s := startDemo(t)
	s.REST(http.MethodPatch, poolA, `{"bootOutput":true}`).JSON(t)
	pool := s.Put("demo", "a", []byte(script+"exit 3\n"))
	require.Equal(t, 3, s.boot(s.output("stub", "a", "--machine", "node-1")).Code)
	awaitText(t, func() string { return s.REST(http.MethodGet, poolA+"/boots", "").Body }, "hunter2")

	viewer := s.NewToken("viewer", view, "demo")
	for route, shown := range map[string]string{
		demo + "/pools":      pool.GetDigest(),
		poolA:                pool.GetDigest(),
		poolA + "/revisions": pool.GetDigest(),
		poolA + "/boots":     "BOOT_STATE_FAILED",
	} {
		body := s.REST(http.MethodGet, route, "", "Authorization", "Bearer "+viewer).Body
		assert.Contains(t, body, shown, route)
		for _, secret := range []string{"hunter2", s.BootAddr, base64.StdEncoding.EncodeToString([]byte(script[:9]))} {
			assert.NotContains(t, body, secret, route)
		}
	}

	api := s.Client(viewer)
	resolved, err := api.ResolvePools(t.Context(), &bootstorev1.ResolvePoolsRequest{Cluster: "demo", Names: []string{"a"}})
	require.NoError(t, err)
	assert.Equal(t, pool.GetDigest(), resolved.GetPools()[0].GetDigest())
	assert.Empty(t, resolved.GetPools()[0].GetBootUrl())
	for _, request := range []*bootstorev1.ResolvePoolsRequest{
		{Cluster: "demo", IncludeUserData: true},
		{Cluster: "demo", IncludeStub: true},
		{Cluster: "demo", IncludeUserDataIfNoStub: true},
	} {
		_, err := api.ResolvePools(t.Context(), request)
		assert.Equal(t, codes.PermissionDenied, status.Code(err), request)
	}
}
