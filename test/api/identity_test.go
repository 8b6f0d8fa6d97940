package api_test

import (
	"fmt"
	"iter"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/bootstore/bootstore/clients/client"
	bootstorev1 "github.com/bootstore/bootstore/gen/bootstore/v1"
	"github.com/bootstore/bootstore/test/rig"
)

// testRules give a subject the role of its name in all clusters. The subject "team" is the admin of some.
const testRules = `
  rules:
  - {claims: {sub: view}, role: view, clusters: ["*"]}
  - {claims: {sub: read}, role: read, clusters: ["*"]}
  - {claims: {sub: write}, role: write, clusters: ["*"]}
  - {claims: {sub: admin}, role: admin, clusters: ["*"]}
  - {claims: {sub: team}, role: admin, clusters: ["team-*"]}
`

func writeAuthConfig(t *testing.T, issuers ...*rig.Issuer) string {
	text := "issuers:\n"
	for _, issuer := range issuers {
		text += "- url: " + issuer.URL + "\n  audience: bootstore" + testRules
	}
	return rig.WriteFile(t, "auth.yaml", text)
}

func newExpiringToken(t *testing.T, s *rig.Server, name string, ttl time.Duration) string {
	token, err := s.API.CreateToken(t.Context(), &bootstorev1.CreateTokenRequest{Name: name, Role: read, Ttl: durationpb.New(ttl)})
	require.NoError(t, err)
	return token.GetSecret()
}

// replaceFile changes a file at once, as the kubelet does.
func replaceFile(t *testing.T, path, content string) {
	require.NoError(t, os.WriteFile(path+".new", []byte(content), 0o600))
	require.NoError(t, os.Rename(path+".new", path))
}

// statusFor returns the HTTP status that a token gets for a list of clusters.
func statusFor(s *rig.Server, token string) int {
	return s.REST(http.MethodGet, "/v1/clusters", "", "Authorization", "Bearer "+token).Code
}

func TestASubjectIsTheAuthorAndIsAudited(t *testing.T) {
	t.Parallel()
	issuer := rig.StartIssuer(t)
	s := rig.StartServer(t, "--auth-config", writeAuthConfig(t, issuer))
	token := issuer.Token("team", nil)
	put := func(cluster string) rig.Reply {
		return s.REST(http.MethodPut, "/v1/clusters/"+cluster+"/pools/a/userdata", script, "Authorization", "Bearer "+token)
	}
	assert.Equal(t, "jwt:team", put("team-a").JSON(t)["author"])
	assert.Equal(t, http.StatusForbidden, put("demo").Code)
	for _, code := range []string{"OK", "PermissionDenied"} {
		assert.Contains(t, s.Log(), fmt.Sprintf(`"method":"PutUserData","code":%q,"subject":"team","issuer":%q`, code, issuer.URL))
	}
	assert.NotContains(t, s.Log(), token)
}

func TestASubjectListsAndWatchesOnlyItsClusters(t *testing.T) {
	t.Parallel()
	issuer := rig.StartIssuer(t)
	s := rig.StartServer(t, "--auth-config", writeAuthConfig(t, issuer))
	api := s.Client(issuer.Token("team", nil))
	stream, err := api.Watch(t.Context(), &bootstorev1.WatchRequest{})
	require.NoError(t, err)
	_, err = stream.Recv()
	require.NoError(t, err)
	for _, cluster := range []string{"demo", "team-a", "other", "team-b", "zoo"} {
		s.Put(cluster, "a", []byte(script))
	}

	var watched []string
	for !slices.Contains(watched, "team-b") {
		reply, err := stream.Recv()
		require.NoError(t, err)
		for _, event := range reply.GetEvents() {
			watched = append(watched, event.GetCluster())
		}
	}
	assert.Equal(t, []string{"team-a", "team-b"}, slices.Compact(watched))

	request := &bootstorev1.ListClustersRequest{PageSize: 1}
	for _, want := range []string{"team-a", "team-b"} {
		page, err := api.ListClusters(t.Context(), request)
		require.NoError(t, err)
		require.Len(t, page.GetClusters(), 1)
		assert.Equal(t, want, page.GetClusters()[0].GetName())
		request.PageToken = page.GetNextPageToken()
	}
	assert.Empty(t, request.GetPageToken())
}

func TestKeysAndRulesChangeWithoutARestart(t *testing.T) {
	t.Parallel()
	issuer := rig.StartIssuer(t)
	issuer.Down.Store(true)
	keys := rig.WriteFile(t, "keys.json", issuer.KeySet())
	config := filepath.Join(filepath.Dir(keys), "auth.yaml")
	text := "issuers:\n- url: " + issuer.URL + "\n  audience: bootstore\n  jwksFile: keys.json" + testRules
	replaceFile(t, config, text)
	s := rig.StartServer(t, "--auth-config", config)
	first := issuer.Token("read", nil)
	require.Equal(t, http.StatusOK, statusFor(s, first))

	issuer.ReplaceKey()
	second := issuer.Token("read", nil)
	replaceFile(t, keys, issuer.KeySet())
	s.Await(func() bool { return statusFor(s, second) == http.StatusOK })
	assert.Equal(t, http.StatusUnauthorized, statusFor(s, first))

	replaceFile(t, config, strings.Replace(text, "role: read", "role: reader", 1))
	awaitText(t, s.Log, `keeping the old content.*issuer 1: rule 2: role is`)
	assert.Equal(t, http.StatusOK, statusFor(s, second))

	replaceFile(t, config, strings.Replace(text, "sub: read", "sub: another", 1))
	s.Await(func() bool { return statusFor(s, second) == http.StatusForbidden })
	assert.Zero(t, issuer.Requests.Load())
}

func TestAnIssuerThatIsDownAffectsOnlyItsOwnTokens(t *testing.T) {
	t.Parallel()
	down, working := rig.StartIssuer(t), rig.StartIssuer(t)
	down.Down.Store(true)
	s := rig.StartServer(t, "--auth-config", writeAuthConfig(t, down, working))
	assert.Equal(t, http.StatusServiceUnavailable, statusFor(s, down.Token("read", nil)))
	assert.Equal(t, http.StatusOK, statusFor(s, working.Token("read", nil)))
	assert.Equal(t, script, s.Fetch(s.Put("demo", "a", []byte(script)).GetBootUrl()).Body)
	down.Down.Store(false)
	s.Await(func() bool { return statusFor(s, down.Token("read", nil)) == http.StatusOK })
}

func TestAFaultyAuthConfigEndsTheStart(t *testing.T) {
	t.Parallel()
	s := rig.NewServer(t, nil, "--auth-config", rig.WriteFile(t, "auth.yaml", "issuers: [{url: 'https://127.0.0.1'}]"))
	s.Launch()
	assert.Equal(t, 1, s.Wait())
	assert.Regexp(t, `--auth-config: .*auth.yaml: issuer 1: audience is missing`, s.Log())
}

// withShortestTTL calls try with longer and longer times until it reports that its token was let in before it expired.
func withShortestTTL(t *testing.T, try func(ttl time.Duration) bool) {
	for ttl := 2 * time.Second; !try(ttl); ttl *= 2 {
		require.Less(t, ttl, rig.Patience/2, "no token was let in")
	}
}

func TestAWatchEndsWhenItsTokenExpires(t *testing.T) {
	t.Parallel()
	issuer := rig.StartIssuer(t)
	s := rig.StartServer(t, "--auth-config", writeAuthConfig(t, issuer))
	for name, newToken := range map[string]func(time.Duration) string{
		"stored": func(ttl time.Duration) string { return newExpiringToken(t, s, "for-"+ttl.String(), ttl) },
		"JWT": func(ttl time.Duration) string {
			return issuer.Token("read", rig.Claims{"exp": time.Now().Add(ttl).Unix()})
		},
	} {
		withShortestTTL(t, func(ttl time.Duration) bool {
			stream, err := s.Client(newToken(ttl)).Watch(t.Context(), &bootstorev1.WatchRequest{})
			require.NoError(t, err)
			replies := 0
			for ; err == nil; replies++ {
				_, err = stream.Recv()
			}
			assert.Equal(t, codes.Unauthenticated, status.Code(err), name)
			require.ErrorContains(t, err, "expired", name)
			return replies > 1
		})
	}
}

func TestTheClientGoesOnWithTheTokenThatItsFileNowHolds(t *testing.T) {
	t.Parallel()
	issuer := rig.StartIssuer(t)
	s := rig.StartServer(t, "--auth-config", writeAuthConfig(t, issuer))
	withShortestTTL(t, func(ttl time.Duration) bool {
		file := rig.WriteFile(t, "token", issuer.Token("read", rig.Claims{"exp": time.Now().Add(ttl).Unix()}))
		api, err := client.New(client.Config{Address: s.GRPCAddr, TokenFile: file})
		require.NoError(t, err)
		defer api.Close()
		next, stop := iter.Pull2(api.Follow(t.Context(), "demo", ""))
		defer stop()
		if _, err, _ := next(); err != nil {
			return false
		}
		replaceFile(t, file, issuer.Token("write", nil))
		update, err, _ := next()
		require.NoError(t, err)
		assert.True(t, update.Connected)
		assert.False(t, update.Resync)

		_, err = api.PutCluster(t.Context(), &bootstorev1.PutClusterRequest{Cluster: "demo"})
		require.NoError(t, err)
		update, err, _ = next()
		require.NoError(t, err)
		assert.Len(t, update.Events, 1)
		return true
	})
}

func TestTheCLITakesATokenFromAPipe(t *testing.T) {
	t.Parallel()
	s := startDemo(t)
	command := rig.Command{
		Args:  []string{s.Path, "list", "--server", s.GRPCAddr, "--token-file", "/dev/stdin"},
		Stdin: []byte(s.Token() + "\n"),
	}
	assert.Contains(t, command.Output(t), "demo")
}
