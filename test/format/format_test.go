// Package format_test opens what released versions have stored. Each folder in testdata is a
// fixture of one format, and is never changed. CONTRIBUTING.md says how to add one.
package format_test

import (
	"compress/gzip"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/bootstore/bootstore/internal/digest"
	"github.com/bootstore/bootstore/test/rig"
)

// expected is the content of a fixture's expected.json.
type expected struct {
	Token, RevokedToken string
	// Boot maps each path of the boot listener to its bootOutcome.
	Boot map[string]string
}

// bootOutcome returns the digest of what a path of the boot listener serves, or else the text of its status.
func bootOutcome(s *rig.Server, path string) string {
	reply := s.Fetch("http://" + s.BootAddr + path)
	if reply.Code != http.StatusOK {
		return http.StatusText(reply.Code)
	}
	return digest.Of([]byte(reply.Body)).String()
}

func fixtureFolders(t *testing.T) []string {
	folders, err := filepath.Glob("testdata/*")
	require.NoError(t, err)
	require.NotEmpty(t, folders)
	return folders
}

// assertServesFixture checks that a server has the links, content, settings and tokens of a fixture.
func assertServesFixture(t *testing.T, s *rig.Server, folder string) {
	var want expected
	require.NoError(t, json.Unmarshal([]byte(rig.ReadFile(t, folder+"/expected.json")), &want))
	for path, outcome := range want.Boot {
		assert.Equal(t, outcome, bootOutcome(s, path), path)
	}
	s.CLI("verify").Output(t)
	assert.Contains(t, s.CLI("verify", "-c", "demo").Output(t), "5 revisions")
	pool := s.REST(http.MethodGet, "/v1/clusters/demo/pools/a", "", "Authorization", "Bearer "+want.Token).JSON(t)
	assert.Len(t, pool["machineDeploymentAnnotations"], 2)
	refused := s.REST(http.MethodGet, "/v1/clusters", "", "Authorization", "Bearer "+want.RevokedToken)
	assert.Equal(t, http.StatusUnauthorized, refused.Code)
}

func startOnEmbeddedFixture(t *testing.T, folder string) *rig.Server {
	unzipper, err := gzip.NewReader(strings.NewReader(rig.ReadFile(t, folder+"/store.db.gz")))
	require.NoError(t, err)
	db, err := io.ReadAll(unzipper)
	require.NoError(t, err)
	s := rig.NewServer(t, nil, "--key-file", folder+"/keys.txt")
	require.NoError(t, os.WriteFile(filepath.Join(s.Dir, "store.db"), db, 0o600))
	s.Start()
	return s
}

func TestReleasedEmbeddedStoresOpen(t *testing.T) {
	for _, folder := range fixtureFolders(t) {
		assertServesFixture(t, startOnEmbeddedFixture(t, folder), folder)
	}
}

func TestReleasedBackupsRestore(t *testing.T) {
	for _, folder := range fixtureFolders(t) {
		s := rig.StartServer(t, "--key-file", folder+"/keys.txt")
		s.CLI("restore", folder+"/backup").Output(t)
		assertServesFixture(t, s, folder)
	}
}
