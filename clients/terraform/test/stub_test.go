//go:build integration

package terraform_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/bootstore/bootstore/test/rig"
)

// withTemplates has a pinned and a following stub. Like a launch template, terraform_data fails an apply if it gets
// another stub than the plan has shown.
var withTemplates = `
resource "bootstore_cluster" "demo" {
  name = "demo"
}
resource "bootstore_pool" "cpu" {
  cluster   = bootstore_cluster.demo.name
  name      = "cpu"
  user_data = file("init.sh")
}
resource "bootstore_stub" "pinned" {
  pool_id  = bootstore_pool.cpu.id
  revision = bootstore_pool.cpu.revision
  cloud    = "aws"
}
resource "bootstore_stub" "following" {
  pool_id = bootstore_pool.cpu.id
  follow  = true
}
resource "terraform_data" "pinned" {
  input = bootstore_stub.pinned.content
}
resource "terraform_data" "following" {
  input = bootstore_stub.following.content
}
` + secretOutput("pinned", "terraform_data.pinned.output") + secretOutput("following", "terraform_data.following.output")

func TestATemplateAlwaysHasAStubThatBoots(t *testing.T) {
	t.Parallel()
	s := rig.StartServer(t)
	w := newWorkspace(t, s, withTemplates)
	bothBoot := func(expected string) {
		t.Helper()
		assert.Equal(t, expected, boot(t, w.output("pinned")))
		assert.Equal(t, expected, boot(t, w.output("following")))
	}
	w.write("init.sh", script("one"))
	w.apply()
	bothBoot("one")

	w.write("init.sh", script("two"))
	assert.NotContains(t, w.apply(), "terraform_data.following will be")
	bothBoot("two")
	w.requireEmptyPlan()

	curl(t, s, http.MethodPost, cpuRoute+":revoke", "{}")
	assert.Equal(t, 1, machine(t, w.output("pinned")).Run(t).Code)
	assert.Contains(t, w.apply(), "0 added, 2 changed")
	bothBoot("two")

	w.apply("-replace=bootstore_pool.cpu")
	bothBoot("two")

	pinned := w.output("pinned")
	following := w.output("following")
	w.apply("-destroy")
	assert.Equal(t, http.StatusNotFound, s.REST(http.MethodGet, "/v1/clusters/demo", "").Code)
	assert.Equal(t, "two", boot(t, pinned), "the grace period has begun")
	assert.Equal(t, 1, machine(t, following).Run(t).Code)
}

func TestAPlanRefusesWhatAFollowingStubCouldNotBoot(t *testing.T) {
	t.Parallel()
	s := rig.StartServer(t)
	w := newWorkspace(t, s, withTemplates)
	w.write("init.sh", script("one"))
	w.apply()
	w.write("init.sh", "#cloud-config\nhostname: a\n")
	assert.Contains(t, w.fail("plan"), "a following stub of pool \"cpu\" could not boot this content")

	// Content that can have no stub must not stop the apply that replaces it.
	curl(t, s, http.MethodPut, cpuRoute+"/userdata?force=true", "settings.motd = 'unknown format'\n")
	w.edit(`file("init.sh")`, `file("init.sh")`+"\n  force = true")
	assert.Contains(t, w.apply(), "Warning: Cannot refresh a stub")
	w.apply()
	assert.Regexp(t, "^#cloud-config", w.output("following"))
}

func TestAOneTimeStubStaysAfterItsUse(t *testing.T) {
	t.Parallel()
	s := rig.StartServer(t)
	w := newWorkspace(t, s, cpuPool+`
resource "bootstore_stub" "web" {
  pool_id  = bootstore_pool.cpu.id
  revision = bootstore_pool.cpu.revision
  machine  = "web-1"
  once     = true
  set      = { JOIN = "a=b $HOME" }
}
`+secretOutput("stub", "bootstore_stub.web.content"))
	w.write("init.sh", script("'<<JOIN>>'"))
	assert.NotContains(t, w.apply(), "a=b $HOME")
	first := w.output("stub")
	assert.Equal(t, "a=b $HOME", boot(t, first))
	rig.Eventually(t, func(t *assert.CollectT) {
		assert.Regexp(t, `"web-1"`, s.REST(http.MethodGet, cpuRoute+"/boots", "").Body)
	})
	assert.Equal(t, 1, machine(t, first).Run(t).Code, "the link is spent")
	w.requireEmptyPlan()

	w.apply("-replace=bootstore_stub.web")
	assert.Equal(t, "a=b $HOME", boot(t, w.output("stub")))
}
