// Package boot_test tests the path from an uploaded file to a machine.
//
// The tests with the integration tag give stubs to the real boot clients, and compare
// what those make of a stub with what they make of the payload inline.
package boot_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/bootstore/bootstore/test/fleet"
	"github.com/bootstore/bootstore/test/rig"
)

// plainScript prints itself, so that its output shows the bytes that ran. "hunter2" stands for a secret.
const plainScript = "#!/bin/bash -e\ncat \"$0\" # hunter2\nexit 3\n"

func TestAStubStaysWithinItsSize(t *testing.T) {
	t.Parallel()
	certificate := rig.NewCertificate(t)
	const url = "https://boot.bootstore.ingress.seed-eu-1.landscape.example.com:7442"
	plain := rig.StartServer(t, "--boot-url", url)
	privateCA := rig.StartServer(t, "--boot-url", url, "--boot-ca", certificate.CA)
	payloads := map[string][]byte{"5 MB": fleet.Script("big", 5_000_000, 1)}
	const placeholders = " <<BOOTSTRAP_TOKEN>> <<MACHINE_NAME>>\n"
	for name, start := range map[string]string{
		"bash with a guard": "#!/bin/bash\n[ -f /var/lib/osc/provision-osc-applied ] && exit 0\n#",
		"cloud-config":      "#cloud-config\n#",
		"MIME": "MIME-Version: 1.0\nContent-Type: multipart/mixed; boundary=\"==MYBOUNDARY==\"\n\n" +
			"--==MYBOUNDARY==\n\n#cloud-config\n#",
		"PowerShell": "#ps1_sysnative\n#",
	} {
		payloads[name] = []byte(start + placeholders)
	}
	for _, shape := range fleet.Shapes {
		payloads[string(shape)] = fleet.New(shape, 1, 1)[0].Data
	}
	longestName := strings.Repeat("a", 63)
	for name, payload := range payloads {
		stubSize := func(s *rig.Server) int {
			s.Put(longestName, longestName, payload)
			return len(s.CLI("stub", "-c", longestName, longestName, "--cloud", "aws").Output(t))
		}
		withoutCA := stubSize(plain)
		withCA := stubSize(privateCA)
		caSize := len(rig.ReadFile(t, certificate.CA))
		t.Logf("%s: %d bytes, and %d with a CA of %d", name, withoutCA, withCA, caSize)
		limit := 2048
		if strings.HasPrefix(string(payload), "#!") {
			limit = 1279
		}
		assert.LessOrEqual(t, withoutCA, limit, name)
		assert.LessOrEqual(t, withCA, limit+caSize, name)
	}
}

func TestTheClientReachesTheServer(t *testing.T) {
	t.Parallel()
	s := rig.StartServer(t)
	link := s.Put("demo", "a", []byte("version: v1alpha1\nmachine: {}\n")).GetBootUrl()
	const path = "/v1/clusters/demo/pools/a/stub"
	assert.Equal(t, "#include\n"+link+"\n", s.CLI("stub", "-c", "demo", "a", "--client", "talos").Output(t))
	assert.Equal(t, "#include\n"+link+"\n", s.REST(http.MethodGet, path+"?client=talos&cloud=nocloud", "").Body)
	assert.Equal(t, http.StatusUnprocessableEntity, s.REST(http.MethodGet, path+"?client=talos&cloud=aws", "").Code)
	assert.Equal(t, http.StatusBadRequest, s.REST(http.MethodGet, path+"?client=other", "").Code)
}

func TestOnlyAnUploadedFileIsCleaned(t *testing.T) {
	t.Parallel()
	s := rig.StartServer(t)
	const path = "/v1/clusters/demo/pools/a/userdata"
	const saved = "\ufeff#!/bin/sh\r\ntrue\r\n"
	pool := s.REST(http.MethodPut, path, saved).JSON(t)
	assert.Equal(t, []any{"removed the byte order mark", "converted CRLF line ends to LF"}, pool["changes"])
	assert.Equal(t, "shell", pool["format"])
	assert.Equal(t, "#!/bin/sh\ntrue\n", s.REST(http.MethodGet, path, "").Body)
	s.REST(http.MethodPut, path+"?exact=true", saved).JSON(t)
	assert.Equal(t, saved, s.REST(http.MethodGet, path, "").Body)
}
