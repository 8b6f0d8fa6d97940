//go:build integration

package format_test

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/json"
	"flag"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/types/known/durationpb"

	bootstorev1 "github.com/bootstore/bootstore/gen/bootstore/v1"
	"github.com/bootstore/bootstore/test/fleet"
	"github.com/bootstore/bootstore/test/rig"
)

var writeTo = flag.String("write", "", "folder to keep the new fixture in (default a temporary one)")

// TestWriteFixture makes a fixture of the current format, and checks that it restores.
func TestWriteFixture(t *testing.T) {
	folder := cmp.Or(*writeTo, filepath.Join(t.TempDir(), "fixture"))
	require.NoError(t, os.Mkdir(folder, 0o755))
	save := func(name, content string) {
		require.NoError(t, os.WriteFile(filepath.Join(folder, name), []byte(content), 0o644))
	}

	s := rig.StartServer(t)
	want, err := json.MarshalIndent(fillStore(t, s), "", "  ")
	require.NoError(t, err)
	save("expected.json", string(want)+"\n")
	save("backup", s.CLI("backup", "-").Output(t))
	save("keys.txt", "# For this fixture only.\n"+rig.ReadFile(t, filepath.Join(s.Dir, "master.key")))
	s.Stop()
	save("store.db.gz", gzipped(t, rig.ReadFile(t, filepath.Join(s.Dir, "store.db"))))

	redisDir := t.TempDir()
	redis := rig.StartRedis(t, "redis-7", "--dir", redisDir)
	onRedis := rig.StartServer(t, "--key-file", folder+"/keys.txt", "--store", redis.URL())
	onRedis.CLI("restore", folder+"/backup").Output(t)
	require.NoError(t, redis.Client.Save(t.Context()).Err())
	save("dump.rdb", rig.ReadFile(t, redisDir+"/dump.rdb"))
	assertServesFixture(t, onRedis, folder)
}

// fillStore makes a server store a record of each kind, and returns what it then serves.
func fillStore(t *testing.T, s *rig.Server) expected {
	cli := func(command string) string {
		return strings.TrimSpace(s.CLI(strings.Fields(command + " -c demo")...).Output(t))
	}
	pools := fleet.New(fleet.Archive, 2, 1)
	first := s.Put("demo", "a", pools[0].Data).GetBootUrl()
	second := s.Put("demo", "a", pools[1].Data).GetBootUrl()
	links := []string{first, first + "/part/1", first + "/meta-data", second, cli("link a --follow")}
	for name, size := range map[string]int{"large": 24_000, "revoked": 20, "deleted": 100} {
		links = append(links, s.Put("demo", name, fleet.Script(name, size, 1)).GetBootUrl())
	}
	cli("rollback a 1")
	cli("revoke revoked")
	cli("delete deleted -y")
	cli("collect --skip-grace -y")
	cli("set a --scale-down-unneeded-time 2m")
	cli("cluster set --region eu-1 --max-node-provision-time 1h")
	links = append(links, cli("link revoked"))
	links = append(links, fillWithBoots(t, s)...)

	want := expected{
		Token:        s.NewToken("kept", bootstorev1.Role_ROLE_READ, "demo"),
		RevokedToken: s.NewToken("gone", bootstorev1.Role_ROLE_READ, "demo"),
		Boot:         map[string]string{},
	}
	cli("token revoke gone")
	fillWithNotesAndTokens(t, s, &want)
	for _, link := range links {
		path := strings.TrimPrefix(link, "http://"+s.BootAddr)
		want.Boot[path] = bootOutcome(s, path)
	}
	return want
}

// fillWithBoots gives a second cluster machine links, a boot, a withdrawn candidate and a revoked revision.
// It returns their links.
func fillWithBoots(t *testing.T, s *rig.Server) []string {
	cli := func(command string) string {
		return strings.TrimSpace(s.CLI(strings.Fields(command + " -c boots")...).Output(t))
	}
	const pool = "/v1/clusters/boots/pools/a"
	revoked := s.Put("boots", "a", fleet.Script("first", 100, 1)).GetBootUrl()
	current := s.Put("boots", "a", fleet.Script("second", 100, 1)).GetBootUrl()
	cli("revoke a --revision 1")
	cli("stub a --follow")
	s.REST(http.MethodPatch, pool, `{"bootOutput": true}`).JSON(t)
	s.REST(http.MethodPut, pool+"/userdata?canary=1", string(fleet.Script("third", 100, 1))).JSON(t)
	cli("rollout abort a")

	spent := cli("link a --machine m1 --once")
	reply, err := s.Try(http.MethodPost, spent+"/report?boot=1&exit=1", []byte("the output"))
	require.NoError(t, err)
	require.Equal(t, http.StatusNoContent, reply.Code)
	machine := cli("link a --machine m2")
	return []string{
		revoked, cli("link a --revision 1"), spent,
		machine, machine + "/meta-data", current + "?r=sh1", current + "?r=py1", current + "?r=ps1",
	}
}

// fillWithNotesAndTokens gives a third cluster revisions with notes, a view token and a token that expires.
// It adds them to want.
func fillWithNotesAndTokens(t *testing.T, s *rig.Server, want *expected) {
	const first, rollback = "Größere Platte", "Undo it"
	s.CLI("put", "-c", "notes", "a", rig.WriteFile(t, "a.sh", fleet.Script("first", 100, 1)), "-m", first).Output(t)
	s.Put("notes", "a", fleet.Script("second", 100, 1))
	s.CLI("rollback", "-c", "notes", "a", "1", "-m", rollback).Output(t)
	want.Notes = []string{rollback, "", first}

	want.ViewToken = s.NewToken("viewer", bootstorev1.Role_ROLE_VIEW, "notes")

	const century = 100 * 365 * 24 * time.Hour
	expiring, err := s.Client(s.Token()).CreateToken(t.Context(), &bootstorev1.CreateTokenRequest{
		Name: "expiring", Role: bootstorev1.Role_ROLE_READ, Cluster: "notes", Ttl: durationpb.New(century),
	})
	require.NoError(t, err)
	want.ExpiringToken = expiring.GetSecret()
	want.Expiry = expiring.GetExpireTime().AsTime()
}

func gzipped(t *testing.T, content string) string {
	var packed bytes.Buffer
	zipper := gzip.NewWriter(&packed)
	_, err := io.WriteString(zipper, content)
	require.NoError(t, err)
	require.NoError(t, zipper.Close())
	return packed.String()
}
