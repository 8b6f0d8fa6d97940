package api_test

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/genproto/googleapis/api/annotations"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"

	bootstorev1 "github.com/bootstore/bootstore/gen/bootstore/v1"
	"github.com/bootstore/bootstore/test/rig"
)

const (
	view  = bootstorev1.Role_ROLE_VIEW
	read  = bootstorev1.Role_ROLE_READ
	write = bootstorev1.Role_ROLE_WRITE
	admin = bootstorev1.Role_ROLE_ADMIN
)

var rank = map[bootstorev1.Role]int{view: 1, read: 2, write: 3, admin: 4}

// requiredRoles is written out here, so that the test does not take the roles from the server that it checks.
var requiredRoles = map[protoreflect.Name]bootstorev1.Role{
	"GetCluster": view, "ListClusters": view, "GetUsage": view, "GetUserData": read, "GetPool": view, "ListPools": view,
	"ResolvePools": view, "ListRevisions": view, "GetBootLink": read, "GetBlob": read, "Watch": view, "GetStub": read,
	"PutCluster": write, "PutUserData": write, "ApplyPools": write, "DeletePool": write, "RollbackPool": write,
	"PrunePool": write, "RevokeLinks": write, "PutBlob": write, "UpdatePool": write, "ReportDelivery": write,
	"ReleaseCluster": write, "PromoteRollout": write, "AbortRollout": write, "ListBoots": view,
	"DeleteCluster": admin, "Collect": admin, "CreateToken": admin, "ListTokens": admin, "RevokeToken": admin,
	"Verify": admin, "Backup": admin, "Restore": admin, "RotateKey": admin,
}

func TestEveryRPCAndRouteChecksTheToken(t *testing.T) {
	t.Parallel()
	issuer := rig.StartIssuer(t)
	s := rig.StartServer(t, "--auth-config", writeAuthConfig(t, issuer))
	conn, err := grpc.NewClient(s.GRPCAddr, grpc.WithTransportCredentials(insecure.NewCredentials()))
	require.NoError(t, err)
	defer conn.Close()
	revoked := s.NewToken("revoked", admin, "")
	s.REST(http.MethodDelete, "/v1/tokens/revoked", "").JSON(t)
	callers := []struct {
		name, token  string
		role         bootstorev1.Role
		otherCluster bool
	}{
		{name: "no token"},
		{name: "a revoked token", token: revoked},
		{name: "a forged token", token: s.Token()[:len(s.Token())-1] + "x"},
		{name: "a view token", token: s.NewToken("v", view, ""), role: view},
		{name: "a read token", token: s.NewToken("r", read, ""), role: read},
		{name: "a write token", token: s.NewToken("w", write, ""), role: write},
		{name: "the admin token", token: s.Token(), role: admin},
		{name: "another cluster's token", token: s.NewToken("o", admin, "other"), role: admin, otherCluster: true},
		{name: "an expired token", token: newExpiringToken(t, s, "expired", time.Nanosecond)},
		{name: "an expired JWT", token: issuer.Token("admin", rig.Claims{"exp": 1})},
		{name: "a view JWT", token: issuer.Token("view", nil), role: view},
		{name: "a read JWT", token: issuer.Token("read", nil), role: read},
		{name: "a write JWT", token: issuer.Token("write", nil), role: write},
		{name: "an admin JWT", token: issuer.Token("admin", nil), role: admin},
		{name: "other clusters' JWT", token: issuer.Token("team", nil), role: admin, otherCluster: true},
	}
	methods := bootstorev1.File_bootstore_v1_service_proto.Services().Get(0).Methods()
	for i := range methods.Len() {
		method := methods.Get(i)
		role, listed := requiredRoles[method.Name()]
		require.True(t, listed, "add %s to the table of roles", method.Name())
		for _, caller := range callers {
			t.Run(fmt.Sprintf("%s with %s", method.Name(), caller.name), func(t *testing.T) {
				// The zero values mean that the call is let in, whatever happens to it then.
				var wantCode codes.Code
				var wantHTTP int
				if caller.role == bootstorev1.Role_ROLE_UNSPECIFIED {
					wantCode, wantHTTP = codes.Unauthenticated, http.StatusUnauthorized
				} else if rank[caller.role] < rank[role] || (caller.otherCluster && method.Name() != "ListClusters") {
					wantCode, wantHTTP = codes.PermissionDenied, http.StatusForbidden
				}
				code := callRPC(t, conn, method, caller.token)
				if code != codes.Unauthenticated && code != codes.PermissionDenied {
					code = codes.OK
				}
				assert.Equal(t, wantCode, code)
				rule, _ := proto.GetExtension(method.Options(), annotations.E_Http).(*annotations.HttpRule)
				require.NotNil(t, rule, "every RPC has a route")
				for _, route := range append(rule.GetAdditionalBindings(), rule) {
					if caller.name == "other clusters' JWT" && route.GetGet() == "/v1/watch" {
						continue // It gets the events of its own clusters, as another test checks.
					}
					got := callRoute(t, s, route, caller.token)
					if got != http.StatusUnauthorized && got != http.StatusForbidden {
						got = 0
					}
					assert.Equal(t, wantHTTP, got, route)
				}
			})
		}
	}
}

func callRPC(t *testing.T, conn *grpc.ClientConn, method protoreflect.MethodDescriptor, token string) codes.Code {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	if token != "" {
		ctx = metadata.AppendToOutgoingContext(ctx, "authorization", "Bearer "+token)
	}
	request := dynamicpb.NewMessage(method.Input())
	if field := method.Input().Fields().ByName("cluster"); field != nil {
		request.Set(field, protoreflect.ValueOfString("demo"))
	}
	fullName := fmt.Sprintf("/%s/%s", method.Parent().FullName(), method.Name())
	stream, err := conn.NewStream(ctx, &grpc.StreamDesc{ServerStreams: true, ClientStreams: true}, fullName)
	require.NoError(t, err)
	_ = stream.SendMsg(request) // RecvMsg returns the status
	_ = stream.CloseSend()
	return status.Code(stream.RecvMsg(dynamicpb.NewMessage(method.Output())))
}

func callRoute(t *testing.T, s *rig.Server, route *annotations.HttpRule, token string) int {
	verb := route.ProtoReflect().WhichOneof(route.ProtoReflect().Descriptor().Oneofs().ByName("pattern"))
	variables := strings.NewReplacer("{cluster}", "demo", "{pool}", "a", "{digest}", noDigest, "{name}", "t")
	url := s.HTTPURL + variables.Replace(route.ProtoReflect().Get(verb).String())
	body := ""
	if route.GetBody() == "*" {
		body = "{}"
	}
	request, err := http.NewRequestWithContext(t.Context(), strings.ToUpper(string(verb.Name())), url, strings.NewReader(body))
	require.NoError(t, err)
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	response, err := s.HTTP.Do(request)
	require.NoError(t, err)
	require.NoError(t, response.Body.Close())
	return response.StatusCode
}

func TestAClustersTokenListsNoOtherCluster(t *testing.T) {
	t.Parallel()
	s := rig.StartServer(t)
	s.Put("demo", "a", []byte(script))
	s.Put("other", "a", []byte(script))
	clusters, err := s.Client(s.NewToken("t", read, "other")).Clusters(t.Context())
	require.NoError(t, err)
	require.Len(t, clusters, 1)
	assert.Equal(t, "other", clusters[0].GetName())
}

func TestARevokedTokensWatchGetsNothingMore(t *testing.T) {
	t.Parallel()
	s := rig.StartServer(t)
	stream, err := s.Client(s.NewToken("t", read, "")).Watch(t.Context(), &bootstorev1.WatchRequest{})
	require.NoError(t, err)
	_, err = stream.Recv()
	require.NoError(t, err)
	s.REST(http.MethodDelete, "/v1/tokens/t", "").JSON(t)
	s.Put("demo", "a", []byte(script))
	_, err = stream.Recv()
	assert.Equal(t, codes.Unauthenticated, status.Code(err))
}
