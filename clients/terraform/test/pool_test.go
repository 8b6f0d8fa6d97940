//go:build integration

package terraform_test

import (
	"archive/zip"
	"compress/gzip"
	"encoding/base64"
	"io"
	"io/fs"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	bootstorev1 "github.com/bootstore/bootstore/gen/bootstore/v1"
	"github.com/bootstore/bootstore/test/fleet"
	"github.com/bootstore/bootstore/test/rig"
)

const (
	cpuRoute = "/v1/clusters/demo/pools/cpu"
	cpuPool  = `
resource "bootstore_pool" "cpu" {
  cluster   = "demo"
  name      = "cpu"
  user_data = file("init.sh")
}
`
)

func payloadOf(s *rig.Server, pool string) string {
	return s.REST(http.MethodGet, "/v1/clusters/demo/pools/"+pool+"/userdata", "").Body
}

func getCPUPool(t *testing.T, s *rig.Server) *bootstorev1.Pool {
	pool, err := s.API.GetPool(t.Context(), &bootstorev1.GetPoolRequest{Cluster: "demo", Pool: "cpu"})
	require.NoError(t, err)
	return pool
}

func fromWindows(text string) string { return "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n") }

func TestAPoolIsCreatedChangedRepairedAndDestroyed(t *testing.T) {
	t.Parallel()
	s := rig.StartServer(t)
	w := newWorkspace(t, s, cpuPool)
	w.edit(`"cpu"`+"\n", `"cpu"
  note = "from a test"
  boot_output = true
  autoscaler = { scale_down_unneeded_time = "10m", scale_down_utilization_threshold = 0.50 }
`)
	w.write("init.sh", fromWindows(script("one")))
	w.apply()
	assert.Equal(t, script("one"), payloadOf(s, "cpu"))
	created := getCPUPool(t, s)
	assert.Equal(t, "from a test", created.GetNote())
	assert.True(t, created.GetBootOutput())
	assert.EqualValues(t, 600, created.GetAutoscaler().GetScaleDownUnneededTime().GetSeconds())
	w.requireEmptyPlan()
	w.write("init.sh", script("one"))
	w.requireEmptyPlan()

	w.write("init.sh", fromWindows(script("two")))
	w.edit("boot_output = true", "")
	w.apply()
	assert.Equal(t, script("two"), payloadOf(s, "cpu"))
	assert.Nil(t, getCPUPool(t, s).BootOutput)

	curl(t, s, http.MethodPut, cpuRoute+"/userdata", script("hunter2"))
	drift := w.run(2, "plan", "-detailed-exitcode")
	assert.Contains(t, drift, `"admin" wrote revision 3`)
	assert.Contains(t, drift, "bootstore diff -c demo cpu 2 3")
	assert.NotContains(t, drift, "hunter2")
	curl(t, s, http.MethodPatch, cpuRoute, `{"autoscaler": {"scaleDownUnneededTime": "1s"}}`)
	w.apply()
	assert.Equal(t, script("two"), payloadOf(s, "cpu"))
	assert.EqualValues(t, 600, getCPUPool(t, s).GetAutoscaler().GetScaleDownUnneededTime().GetSeconds())

	curl(t, s, http.MethodDelete, cpuRoute, "")
	assert.Contains(t, w.apply(), "1 added")
	assert.Equal(t, script("two"), payloadOf(s, "cpu"))

	w.apply("-destroy")
	assert.Equal(t, http.StatusNotFound, s.REST(http.MethodGet, cpuRoute, "").Code)
}

func TestNoWriteOfAnotherIsOverwrittenUnseen(t *testing.T) {
	t.Parallel()
	s := rig.StartServer(t)
	s.Put("demo", "cpu", []byte(script("theirs")))
	w := newWorkspace(t, s, cpuPool)
	w.write("init.sh", script("ours"))
	refusal := w.fail("apply", "-auto-approve")
	assert.Contains(t, refusal, "Warning: Pool demo/cpu exists already")
	assert.Contains(t, refusal, "Error: Pool demo/cpu exists already")
	assert.Contains(t, refusal, "import it with the id demo/cpu/user_data.")

	w.tofu("import", "bootstore_pool.cpu", "demo/cpu/user_data")
	w.tofu("plan", "-out=change")
	w.tofu("plan", "-destroy", "-out=destroy")
	s.Put("demo", "cpu", []byte(script("later")))
	state := w.read("terraform.tfstate")
	for _, plan := range []string{"change", "destroy"} {
		w.write("terraform.tfstate", state)
		assert.Contains(t, w.fail("apply", plan), "Pool demo/cpu has changed since it was read")
		assert.Equal(t, script("later"), payloadOf(s, "cpu"))
	}
}

func TestThePlanAfterAnImportChangesNothing(t *testing.T) {
	t.Parallel()
	s := rig.StartServer(t)
	for _, pool := range []string{"text", "encoded", "hidden"} {
		s.Put("demo", pool, []byte(script(pool+"-payload")))
	}
	curl(t, s, http.MethodPatch, "/v1/clusters/demo/pools/text", `{"autoscaler": {"scaleDownUnneededTime": "600s"}}`)
	curl(t, s, http.MethodPut, "/v1/clusters/demo", `{"region": "eu", "bootOutput": true}`)
	curl(t, s, http.MethodPost, "/v1/tokens", `{"name": "ci", "cluster": "demo", "role": "ROLE_VIEW", "ttl": "172800s"}`)
	curl(t, s, http.MethodPost, "/v1/tokens", `{"name": "ci", "role": "ROLE_READ"}`)
	w := newWorkspace(t, s, `
resource "bootstore_cluster" "demo" {
  name        = "demo"
  region      = "eu"
  boot_output = true
}
resource "bootstore_pool" "text" {
  cluster    = "demo"
  name       = "text"
  user_data  = file("text")
  autoscaler = { scale_down_unneeded_time = "10m" }
}
resource "bootstore_pool" "encoded" {
  cluster          = "demo"
  name             = "encoded"
  user_data_base64 = filebase64("encoded")
}
resource "bootstore_pool" "hidden" {
  cluster      = "demo"
  name         = "hidden"
  user_data_wo = file("hidden")
}
resource "bootstore_token" "one" {
  cluster = "demo"
  name    = "ci"
  role    = "view"
  ttl     = "2d"
}
resource "bootstore_token" "all" {
  name = "ci"
  role = "read"
}
`)
	imports := ""
	for address, id := range map[string]string{
		"bootstore_cluster.demo": "demo",
		"bootstore_pool.text":    "demo/text/user_data",
		"bootstore_pool.encoded": "demo/encoded/user_data_base64",
		"bootstore_pool.hidden":  "demo/hidden",
		"bootstore_token.one":    "demo/ci",
		"bootstore_token.all":    "ci",
	} {
		imports += "import {\n  to = " + address + "\n  id = \"" + id + "\"\n}\n"
	}
	w.write("imports.tf", imports)
	for _, pool := range []string{"text", "encoded", "hidden"} {
		w.write(pool, fromWindows(script(pool+"-payload")))
	}
	assert.Contains(t, w.apply(), "6 imported, 0 added, 0 changed, 0 destroyed")
	assert.NotContains(t, w.read("terraform.tfstate"), "hidden-payload")
	w.requireEmptyPlan()
}

// unzipped returns the content of all files in a saved plan.
func unzipped(t *testing.T, path string) string {
	archive, err := zip.OpenReader(path)
	require.NoError(t, err)
	defer archive.Close()
	all := ""
	for _, file := range archive.File {
		content, err := fs.ReadFile(archive, file.Name)
		require.NoError(t, err)
		all += string(content)
	}
	return all
}

func TestAWriteOnlyPayloadIsTrackedButNotKept(t *testing.T) {
	t.Parallel()
	s := rig.StartServer(t)
	w := newWorkspace(t, s, `
variable "password" {
  ephemeral = true
}
resource "bootstore_pool" "cpu" {
  cluster      = "demo"
  name         = "cpu"
  user_data_wo = "#!/bin/sh\necho ${var.password}\n"
}
resource "bootstore_pool" "packed" {
  cluster             = "demo"
  name                = "packed"
  user_data_base64_wo = base64gzip(file("packed.sh"))
}
resource "bootstore_pool" "plain" {
  cluster   = "demo"
  name      = "plain"
  user_data = file("plain.sh")
}
`)
	w.write("plain.sh", script("no-secret"))
	for _, password := range []string{"first-secret", "second-secret"} {
		w.env = append(w.env, "TF_VAR_password="+password)
		w.write("packed.sh", script(password))
		seen := w.tofu("plan", "-out=plan") + w.tofu("apply", "plan")
		assert.Equal(t, script(password), payloadOf(s, "cpu"))
		packed := payloadOf(s, "packed")
		reader, err := gzip.NewReader(strings.NewReader(packed))
		require.NoError(t, err)
		unpacked, err := io.ReadAll(reader)
		require.NoError(t, err)
		assert.Equal(t, script(password), string(unpacked))

		for _, kept := range []string{seen, unzipped(t, filepath.Join(w.dir, "plan")), w.read("terraform.tfstate")} {
			assert.NotContains(t, kept, password)
			assert.NotContains(t, kept, base64.StdEncoding.EncodeToString([]byte(packed)))
		}
		assert.Contains(t, unzipped(t, filepath.Join(w.dir, "plan")), "no-secret", "the test must see an ordinary payload")
	}
	w.requireEmptyPlan()
	curl(t, s, http.MethodPut, cpuRoute+"/userdata", script("theirs"))
	w.apply()
	assert.Equal(t, script("second-secret"), payloadOf(s, "cpu"))
}

const (
	brokenConfig   = "#cloud-config\nruncmd: [\n"
	doubtfulConfig = "#cloud-config\nhostnme: a\n"
)

func TestAPlanShowsFindingsBeforeTheClusterExists(t *testing.T) {
	t.Parallel()
	s := rig.StartServer(t)
	w := newWorkspace(t, s, cpuPool)
	w.env = append(w.env, "BOOTSTORE_TOKEN="+s.NewToken("planner", bootstorev1.Role_ROLE_READ, ""))
	w.write("init.sh", brokenConfig)
	assert.Regexp(t, `Error: The payload of pool "cpu" is refused .* broken YAML`, w.fail("plan"))
	w.write("init.sh", doubtfulConfig)
	assert.Regexp(t, "Warning: The payload of pool \"cpu\" .* the nearest known key is `hostname`", w.tofu("plan"))

	w.write("init.sh", brokenConfig)
	w.edit(`"cpu"`+"\n", `"cpu"`+"\n  exact = true\n")
	w.tofu("plan", "-out=plan")
	assert.Equal(t, http.StatusNotFound, s.REST(http.MethodGet, "/v1/clusters/demo", "").Code)
	reader := w.env
	w.env = append(w.env, "BOOTSTORE_TOKEN="+s.Token())
	w.tofu("apply", "plan")
	assert.Equal(t, brokenConfig, payloadOf(s, "cpu"))

	w.env = reader
	w.write("init.sh", script("two"))
	assert.Contains(t, w.tofu("plan"), "1 to change")
}

func TestAPayloadThatIsUnknownInThePlanIsCheckedInTheApply(t *testing.T) {
	t.Parallel()
	s := rig.StartServer(t)
	w := newWorkspace(t, s, `
resource "terraform_data" "late" {
  input = { name = "cpu", payload = file("init.sh") }
}
resource "bootstore_pool" "cpu" {
  cluster   = "demo"
  name      = "cpu"
  user_data = terraform_data.late.output.payload
}
resource "bootstore_stub" "once" {
  pool_id  = bootstore_pool.cpu.id
  revision = bootstore_pool.cpu.revision
  machine  = terraform_data.late.output.name
  once     = true
}
`+secretOutput("stub", "bootstore_stub.once.content"))
	w.write("init.sh", brokenConfig)
	assert.Regexp(t, `user_data = \(known after apply\) .* broken YAML`, w.fail("apply", "-auto-approve"))
	w.write("init.sh", doubtfulConfig)
	assert.Contains(t, w.apply(), "the nearest known key is `hostname`")
	stub := w.output("stub")

	w.write("init.sh", fromWindows(doubtfulConfig))
	w.apply()
	assert.EqualValues(t, 1, getCPUPool(t, s).GetRevision())
	assert.Equal(t, stub, w.output("stub"))
}

func TestARolloutIsNoDriftAndGardenersPoolsAreLeftAlone(t *testing.T) {
	t.Parallel()
	s := rig.StartServer(t)
	w := newWorkspace(t, s, cpuPool)
	w.write("init.sh", script("one"))
	w.apply()
	curl(t, s, http.MethodPut, cpuRoute+"/userdata?canary=1", script("candidate"))
	w.requireEmptyPlan()
	w.write("init.sh", script("two"))
	assert.Contains(t, w.tofu("plan"), "Revision 2 is on trial, and will be withdrawn")
	assert.Equal(t, bootstorev1.RolloutState_ROLLOUT_STATE_RUNNING, getCPUPool(t, s).GetRollout().GetState())

	_, err := s.API.ApplyPools(t.Context(), &bootstorev1.ApplyPoolsRequest{
		Cluster:  "demo",
		Pools:    rig.Writes([]fleet.Pool{{Name: "cpu", Data: []byte(script("gardener"))}}),
		Adoption: &bootstorev1.Adoption{Worker: "shoot"},
	})
	require.NoError(t, err)
	assert.Contains(t, w.tofu("plan", "-out=plan"), "belongs to Gardener")
	assert.Contains(t, w.fail("apply", "plan"), "belongs to Gardener")
	assert.Contains(t, w.apply("-destroy"), "Pool demo/cpu was not deleted")
	assert.Contains(t, w.fail("import", "bootstore_pool.cpu", "demo/cpu"), "belongs to Gardener")

	w.write("main.tf", `
data "bootstore_pool" "cpu" {
  cluster = "demo"
  name    = "cpu"
}
resource "bootstore_stub" "cpu" {
  pool_id  = data.bootstore_pool.cpu.id
  revision = data.bootstore_pool.cpu.revision
}
`+secretOutput("stub", "bootstore_stub.cpu.content"))
	w.apply()
	assert.Equal(t, "gardener", boot(t, w.output("stub")))
}
