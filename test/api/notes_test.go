package api_test

import (
	"net/http"
	"net/url"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/bootstore/bootstore/test/rig"
)

func TestANoteStaysWithItsRevision(t *testing.T) {
	t.Parallel()
	s := rig.StartServer(t)
	const pool = "/v1/clusters/demo/pools/a"
	put := func(query, content string) rig.Reply { return s.REST("PUT", pool+"/userdata?"+query, content) }
	notes := func() (notes []string) {
		revisions, err := s.API.Revisions(t.Context(), "demo", "a")
		require.NoError(t, err)
		for _, revision := range revisions {
			notes = append(notes, revision.GetNote())
		}
		return notes
	}
	const text = `größer: "50%" <b> & $(id)`
	first := put("note="+url.QueryEscape(text), script).JSON(t)
	assert.Equal(t, text, first["note"])
	assert.Equal(t, true, first["createdCluster"])
	again := put("note=again", script).JSON(t)
	assert.Equal(t, text, again["note"], "a write that makes no revision changes no note")
	assert.NotContains(t, again, "createdCluster")

	assert.Equal(t, text, put("note=trial&canary=1", script+"echo 2\n").JSON(t)["note"])
	s.CLI("rollout", "promote", "-c", "demo", "a").Output(t)
	assert.Equal(t, "back", s.REST("POST", pool+":rollback", `{"revision": 1, "note": "back"}`).JSON(t)["note"])
	longest := strings.Repeat("ä", 100)
	put("canary=1&note="+url.QueryEscape(longest), script+"echo 4\n").JSON(t)
	want := []string{longest, "back", "trial", text}
	assert.Equal(t, want, notes())

	for _, bad := range []string{longest + "a", "two\nlines", "\x1b[2J", "a\u2028b", "\xff"} {
		reply := put("note="+url.QueryEscape(bad), script+"echo 5\n")
		assert.Equal(t, http.StatusBadRequest, reply.Code, "%q: %s", bad, reply.Body)
	}
	assert.Equal(t, http.StatusBadRequest, s.REST("POST", pool+":rollback", `{"revision": 2, "note": "a\nb"}`).Code)

	backup := filepath.Join(t.TempDir(), "backup")
	s.CLI("backup", backup).Output(t)
	s.CLI("cluster", "delete", "-c", "demo", "--yes").Output(t)
	s.CLI("restore", backup).Output(t)
	assert.Equal(t, want[1:], notes(), "a restore drops the candidate")
}
