//go:build integration

package terraform_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	bootstorev1 "github.com/bootstore/bootstore/gen/bootstore/v1"
	"github.com/bootstore/bootstore/test/rig"
)

func TestAClusterKeepsItsRegionAndThePoolsOfOthers(t *testing.T) {
	t.Parallel()
	s := rig.StartServer(t, "--policy", rig.WriteFile(t, "policy.yaml", `
taints: [{key: assured}]
allowedTolerations: [{key: assured}, {key: tier}]
regions: {eu: {tolerations: [{key: assured}]}}
`))
	w := newWorkspace(t, s, `
resource "bootstore_cluster" "demo" {
  name                = "demo"
  region              = "eu"
  tolerations         = ["tier=gold"]
  boot_reports        = false
  autoscaler_defaults = { max_node_provision_time = "1d" }
}
`)
	const route = "/v1/clusters/demo"
	w.apply()
	created := curl(t, s, http.MethodGet, route, "")
	for _, expected := range []string{`"assured"`, `"gold"`, `"86400s"`, `"disableBootReports": ?true`} {
		assert.Regexp(t, expected, created)
	}
	w.requireEmptyPlan()

	curl(t, s, http.MethodPut, route, `{"tolerations": [{"key": "tier", "value": "tin"}], "bootOutput": true}`)
	assert.Contains(t, w.apply(), `- "tier=tin"`)
	assert.JSONEq(t, created, curl(t, s, http.MethodGet, route, ""))

	w.edit(`"eu"`, `"us"`)
	assert.Contains(t, w.fail("plan"), "A region cannot change")
	w.edit(`"us"`, `"eu"`)

	s.Put("demo", "theirs", []byte(script("theirs")))
	assert.Contains(t, w.fail("destroy", "-auto-approve"), "Cannot delete cluster demo")
	assert.Equal(t, script("theirs"), payloadOf(s, "theirs"))
	assert.Contains(t, w.fail("apply", "-auto-approve", "-state=another.tfstate"), "Cluster demo exists already")

	curl(t, s, http.MethodDelete, route+"?force=true", "")
	assert.Contains(t, w.apply(), "1 added")
}

func TestATokenIsCreatedAgainOnceItEnds(t *testing.T) {
	t.Parallel()
	s := rig.StartServer(t)
	s.Put("demo", "cpu", []byte(script("one")))
	w := newWorkspace(t, s, `
resource "bootstore_token" "ci" {
  name    = "ci"
  cluster = "demo"
  role    = "view"
  ttl     = "1h"
}
`+secretOutput("secret", "bootstore_token.ci.secret"))
	statusWith := func(secret, route string) int {
		return s.REST(http.MethodGet, route, "", "Authorization", "Bearer "+secret).Code
	}
	printed := w.apply()
	first := w.output("secret")
	assert.NotContains(t, printed, first)
	assert.Equal(t, http.StatusOK, statusWith(first, cpuRoute))
	assert.Equal(t, http.StatusForbidden, statusWith(first, cpuRoute+"/userdata"))

	w.edit(`"1h"`, `"60m"`+"\n  renew_before = \"1s\"")
	assert.Contains(t, w.apply(), "0 added, 1 changed")
	assert.Equal(t, first, w.output("secret"))

	w.edit(`"1s"`, `"59m59.999s"`)
	assert.Contains(t, w.apply(), "1 added, 0 changed, 1 destroyed")
	assert.Equal(t, http.StatusUnauthorized, statusWith(first, cpuRoute))
	assert.Equal(t, http.StatusOK, statusWith(w.output("secret"), cpuRoute))

	w.edit(`"60m"`+"\n  renew_before = \"59m59.999s\"", `"100ms"`)
	w.apply()
	rig.Eventually(t, func(t *assert.CollectT) {
		assert.Equal(t, http.StatusUnauthorized, statusWith(w.output("secret"), cpuRoute))
	})
	assert.Contains(t, w.apply(), "1 added, 0 changed, 0 destroyed")

	// Another's token of the same name is not the one in the state.
	w.edit(`"100ms"`, `"1h"`)
	w.apply()
	_, err := s.API.RevokeToken(t.Context(), &bootstorev1.RevokeTokenRequest{Cluster: "demo", Name: "ci"})
	require.NoError(t, err)
	theirs := s.NewToken("ci", bootstorev1.Role_ROLE_VIEW, "demo")
	w.apply("-destroy", "-refresh=false")
	assert.Equal(t, http.StatusOK, statusWith(theirs, cpuRoute))
}

func TestATokenIsNotRevokedForOneThatItsCallerMayNotCreate(t *testing.T) {
	t.Parallel()
	issuer := rig.StartIssuer(t)
	s := rig.StartServer(t, "--auth-config", rig.WriteFile(t, "auth.yaml",
		"issuers: [{url: '"+issuer.URL+"', audience: bootstore, rules: [{claims: {sub: ci}, role: admin, clusters: ['*']}]}]"))
	s.Put("demo", "cpu", []byte(script("one")))
	w := newWorkspace(t, s, `
resource "bootstore_token" "dashboard" {
  name = "dashboard"
  role = "view"
  ttl  = "30m"
}
`+secretOutput("secret", "bootstore_token.dashboard.secret"))
	w.env = append(w.env, "BOOTSTORE_TOKEN_FILE="+rig.WriteFile(t, "jwt", issuer.Token("ci", nil))) // It lasts an hour.
	w.apply()
	secret := w.output("secret")

	w.edit(`"30m"`, `"30d"`)
	printed := w.fail("apply", "-auto-approve")
	assert.Contains(t, printed, "a token cannot outlive the one that creates it, and yours ends in 5")
	assert.Contains(t, printed, "sign in with an admin token that does not expire")
	assert.Equal(t, http.StatusOK, s.REST(http.MethodGet, cpuRoute, "", "Authorization", "Bearer "+secret).Code)

	assert.Contains(t, w.tofu("destroy", "-auto-approve", "-refresh=false"), "1 destroyed")
	tokens, err := s.API.ListTokens(t.Context(), &bootstorev1.ListTokensRequest{})
	require.NoError(t, err)
	require.Len(t, tokens.GetTokens(), 1, "a plan creates no token")
	assert.Equal(t, "admin", tokens.GetTokens()[0].GetName())
}
