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
	"time"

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

	// The folders 1, 2 and 2-boots have none of the following.

	// Notes has the notes of the pool "a" in the cluster "notes", newest first.
	Notes []string
	// ViewToken has the role view. ExpiringToken has the role read, and works until Expiry.
	ViewToken, ExpiringToken string
	Expiry                   time.Time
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
	if want.ViewToken != "" {
		assertHasNotesAndTokens(t, s, want)
	}
}

func assertHasNotesAndTokens(t *testing.T, s *rig.Server, want expected) {
	revisions, err := s.Client(want.ViewToken).Revisions(t.Context(), "notes", "a")
	require.NoError(t, err)
	var notes []string
	for _, revision := range revisions {
		notes = append(notes, revision.GetNote())
	}
	assert.Equal(t, want.Notes, notes)

	const content = "/v1/clusters/notes/pools/a/userdata"
	assert.Equal(t, http.StatusForbidden, s.REST(http.MethodGet, content, "", "Authorization", "Bearer "+want.ViewToken).Code)
	assert.Equal(t, http.StatusOK, s.REST(http.MethodGet, content, "", "Authorization", "Bearer "+want.ExpiringToken).Code)

	tokens, err := s.Client(s.Token()).Tokens(t.Context(), "notes")
	require.NoError(t, err)
	expiries := map[string]time.Time{}
	for _, token := range tokens {
		if token.GetExpireTime() != nil {
			expiries[token.GetName()] = token.GetExpireTime().AsTime()
		}
	}
	assert.Equal(t, map[string]time.Time{"expiring": want.Expiry}, expiries)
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
