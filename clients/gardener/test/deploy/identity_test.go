//go:build integration

package deploy_test

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/bootstore/bootstore/clients/gardener/test/seed"
	"github.com/bootstore/bootstore/test/fleet"
	"github.com/bootstore/bootstore/test/rig"
)

// requestToken gets a token as the kubelet does, for a service account in the chart's namespace.
func requestToken(t *testing.T, kube *seed.Seed, serviceAccount, audience string) string {
	accounts := kube.Kube.CoreV1().ServiceAccounts(seed.ChartNamespace)
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: serviceAccount}}
	if _, err := accounts.Create(t.Context(), account, metav1.CreateOptions{}); !apierrors.IsAlreadyExists(err) {
		require.NoError(t, err)
	}
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{Audiences: []string{audience}}}
	reply, err := accounts.CreateToken(t.Context(), serviceAccount, request, metav1.CreateOptions{})
	require.NoError(t, err)
	return reply.Status.Token
}

// getRaw is `kubectl get --raw`.
func getRaw(t *testing.T, kube *seed.Seed, path string) []byte {
	body, err := kube.Kube.RESTClient().Get().AbsPath(path).DoRaw(t.Context())
	require.NoError(t, err)
	return body
}

// allowDiscovery lets anybody read the API server's public keys, as docs/identity.md shows.
func allowDiscovery(t *testing.T, kube *seed.Seed) {
	_, err := kube.Kube.RbacV1().ClusterRoleBindings().Create(t.Context(), &rbacv1.ClusterRoleBinding{
		ObjectMeta: metav1.ObjectMeta{Name: "public-issuer-discovery"},
		RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: "system:service-account-issuer-discovery"},
		Subjects:   []rbacv1.Subject{{Kind: "Group", Name: "system:unauthenticated"}},
	}, metav1.CreateOptions{})
	require.NoError(t, err)
}

func TestServiceAccountsSignIn(t *testing.T) {
	t.Parallel()
	kube := seed.Start(t, seed.RefOnly)
	allowDiscovery(t, kube)
	var discovery struct{ Issuer string }
	require.NoError(t, json.Unmarshal(getRaw(t, kube, "/.well-known/openid-configuration"), &discovery))

	t.Run("with keys by discovery", func(t *testing.T) {
		checkAccess(t, kube, discovery.Issuer, "caFile: "+rig.WriteFile(t, "ca.crt", kube.Config.CAData))
	})
	t.Run("with keys from a file", func(t *testing.T) {
		checkAccess(t, kube, discovery.Issuer, "jwksFile: "+rig.WriteFile(t, "keys.json", getRaw(t, kube, "/openid/v1/jwks")))
	})
	t.Run("as the chart's reconciler", func(t *testing.T) { checkProjectedToken(t, kube.For(t), discovery.Issuer) })
}

const providersMayRead = `
issuers:
- url: %s
  audience: bootstore
  %s
  rules:
  - claims: {sub: "system:serviceaccount:bootstore:provider-*"}
    role: read
    clusters: ["shoot--*"]
`

func checkAccess(t *testing.T, kube *seed.Seed, issuerURL, keySource string) {
	config := rig.WriteFile(t, "auth.yaml", fmt.Sprintf(providersMayRead, issuerURL, keySource))
	store := rig.StartServer(t, "--auth-config", config)
	store.Put("shoot--a", "a", []byte("content"))
	store.Put("garden", "a", []byte("content"))
	call := func(token, method, cluster string) rig.Reply {
		return store.REST(method, "/v1/clusters/"+cluster+"/pools/a/userdata", "", "Authorization", "Bearer "+token)
	}
	token := requestToken(t, kube, "provider-aws", "bootstore")
	store.Await(func() bool { return call(token, http.MethodGet, "shoot--a").Body == "content" })
	assert.Equal(t, http.StatusForbidden, call(token, http.MethodGet, "garden").Code)
	assert.Equal(t, http.StatusForbidden, call(token, http.MethodPut, "shoot--a").Code)
	assert.Contains(t, store.Log(), `"code":"PermissionDenied","subject":"system:serviceaccount:bootstore:provider-aws"`)

	const subject = "system:serviceaccount:bootstore:provider-aws"
	stranger := rig.StartIssuer(t)
	unsigned := base64.RawURLEncoding.EncodeToString([]byte(`{"alg":"none"}`)) + "." + strings.Split(token, ".")[1] + "."
	for cause, refused := range map[string]string{
		"another audience":      requestToken(t, kube, "provider-aws", "vault"),
		"matches no rule":       requestToken(t, kube, "default", "bootstore"),
		"issuer is not in":      stranger.Token(subject, nil),
		"no key of its issuer":  stranger.Token(subject, rig.Claims{"iss": issuerURL}),
		"no JWT that is signed": unsigned,
	} {
		reply := call(refused, http.MethodGet, "shoot--a")
		assert.Contains(t, []int{http.StatusUnauthorized, http.StatusForbidden}, reply.Code, cause)
		assert.Contains(t, reply.Body, cause)
	}
}

const projectedTokenValues = `
gardener: {tokenAudience: bootstore}
server:
  extraEnv: [{name: BOOTSTORE_LOG_LEVEL, value: debug}]
  auth:
    issuers:
    - url: %s
      audience: bootstore
      caFile: kube-root-ca.crt
      rules:
      - {claims: {sub: "system:serviceaccount:bootstore:bootstore-gardener"}, role: write, clusters: ["*"]}
    - {url: another, audience: bootstore, jwksFile: keys.json}
    files: {keys.json: '{"keys": []}'}
`

func checkProjectedToken(t *testing.T, kube *seed.Seed, issuerURL string) {
	n := newNode(t, seed.Render(t, fmt.Sprintf(projectedTokenValues, issuerURL)), map[string]map[string]string{
		"bootstore-key": {"master.key": rig.ReadFile(t, rig.SharedStore(t, "")[3])},
	})
	n.kube = kube
	for _, name := range []string{"Deployment/bootstore", "Deployment/bootstore-gardener", "ConfigMap/bootstore-auth"} {
		kube.Create(n.chart[name], metav1.DryRunAll)
	}
	assert.False(t, *n.podOf("bootstore").Spec.AutomountServiceAccountToken)
	server := n.newPod("bootstore").run()
	assert.NotContains(t, strings.Join(server.Args, " "), "--writer-token-file")

	// The reconciler starts with a token that the server refuses, and must take the next one without a restart.
	pod := n.newPod("bootstore-gardener", "KUBECONFIG="+kube.Kubeconfig)
	file := filepath.Join(pod.dirs["token"], "token")
	require.NoError(t, os.Rename(file, file+".next"))
	require.NoError(t, os.WriteFile(file, []byte(requestToken(t, kube, "default", "bootstore")), 0o600))
	reconciler := pod.run()
	reconciler.Await(func() bool { return strings.Contains(reconciler.Log(), "matches no rule") })
	require.NoError(t, os.Rename(file+".next", file))

	shoot := kube.NewShoot("shoot", []fleet.Pool{{Name: "a", Data: fleet.Script("booted", 5000, 1)}})
	shoot.Deploy("")
	shoot.AwaitClaimed()
	assert.Contains(t, server.Log(), `"code":"OK","subject":"system:serviceaccount:bootstore:bootstore-gardener"`)
}
