//go:build integration

package terraform_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/bootstore/bootstore/test/rig"
)

func TestTheProvidersBlockMayBeUnknownInTheFirstPlan(t *testing.T) {
	t.Parallel()
	s := rig.StartTLSServer(t, rig.NewCertificate(t))
	w := newWorkspace(t, s, cpuPool+fmt.Sprintf(`
resource "terraform_data" "server" {
  input = %q
}
provider "bootstore" {
  server     = terraform_data.server.output
  server_ca  = %q
  token_file = %q
}
`, s.GRPCAddr, s.CA, s.TokenFile))
	w.env = append(w.env, "BOOTSTORE_SERVER="+rig.Address(t), "BOOTSTORE_SERVER_CA=", "BOOTSTORE_TOKEN=wrong")
	w.write("init.sh", doubtfulConfig)
	assert.Contains(t, w.tofu("plan", "-out=plan"), "the nearest known key is `hostname`")
	w.tofu("apply", "plan")
	assert.Equal(t, doubtfulConfig, payloadOf(s, "cpu"))
	assert.Contains(t, w.fail("plan", "-replace=terraform_data.server"), "The settings for bootstore are not known yet")
}

func TestTheServerMayBeAURLAndAWrongOneIsExplained(t *testing.T) {
	t.Parallel()
	s := rig.StartServer(t)
	w := newWorkspace(t, s, cpuPool)
	w.write("init.sh", script("one"))
	w.env = append(w.env, "BOOTSTORE_SERVER=http://"+s.GRPCAddr+"/")
	w.apply()
	assert.Equal(t, script("one"), payloadOf(s, "cpu"))

	w.env = append(w.env, "BOOTSTORE_SERVER=https://"+s.GRPCAddr)
	assert.Contains(t, w.fail("plan"), "TLS to this machine needs server_ca")
	w.env = append(w.env, "BOOTSTORE_SERVER="+rig.Address(t), "BOOTSTORE_RETRY_FOR=0s")
	assert.Contains(t, w.fail("plan"), "nothing listens there: start `bootstore serve`, or set server")
}

func TestValidateNamesEachMistake(t *testing.T) {
	t.Parallel()
	const pinned = `pool_id = "a/b"; revision = 1; `
	const pool = `cluster = "a"; name = "b"; `
	const token = `name = "a"; role = "read"; `
	mistakes := []struct{ resource, arguments, message string }{
		{"pool", pool, "Exactly one of these attributes must be configured"},
		{"pool", `cluster = "a"; name = "B_"; user_data = "x"`, `pool name "B_" is not a DNS label`},
		{"pool", pool + `user_data = "x"; autoscaler = { fast = 1 }`, `got: "fast"`},
		{"stub", `pool_id = "cpu"; revision = 1`, "CLUSTER/POOL"},
		{"stub", `pool_id = "a/b"`, "set revision to the pool's revision, or set follow = true"},
		{"stub", pinned + `follow = true`, "not both"},
		{"stub", pinned + `once = true`, "set machine"},
		{"stub", pinned + `cloud = "moon"`, `the cloud "moon" is none of`},
		{"stub", pinned + `set = { "A=B" = "c" }`, "must have no ="},
		{"token", `name = "a"; role = "root"`, `got: "root"`},
		{"token", token + `ttl = "soon"`, `"soon" is not a duration`},
		{"token", token + `ttl = "0s"`, "must be more than 0"},
	}
	configuration := ""
	for i, mistake := range mistakes {
		arguments := strings.ReplaceAll(mistake.arguments, "; ", "\n")
		configuration += fmt.Sprintf("resource \"bootstore_%s\" \"r%d\" {\n%s\n}\n", mistake.resource, i, arguments)
	}
	output := newWorkspace(t, rig.StartServer(t), configuration).fail("validate")
	for _, mistake := range mistakes {
		assert.Contains(t, output, mistake.message)
	}
}
