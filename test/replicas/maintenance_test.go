//go:build integration

package replicas_test

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	bootstorev1 "github.com/bootstore/bootstore/gen/bootstore/v1"
	"github.com/bootstore/bootstore/test/fleet"
	"github.com/bootstore/bootstore/test/rig"
)

// keyFileIn returns the value of --key-file.
func keyFileIn(flags []string) string {
	return flags[slices.Index(flags, "--key-file")+1]
}

func TestABackupMovesAStoreToRedisAndBack(t *testing.T) {
	t.Parallel()
	old := rig.StartServer(t)
	key := filepath.Join(old.Dir, "master.key")
	file := filepath.Join(t.TempDir(), "backup")
	pools := append(fleet.New(fleet.Legacy, 50, 1), fleet.Pool{Name: "large", Data: fleet.Script("large", 1<<20, 1)})
	stored := old.Apply("demo", pools)
	old.Put("demo", pools[0].Name, []byte(script))
	revokedLink := old.Put("other", "a", []byte(script)).GetBootUrl()
	old.CLI("revoke", "-c", "other", "a").Output(t)
	token := old.NewToken("kept", bootstorev1.Role_ROLE_READ, "demo")
	revokedToken := old.NewToken("gone", bootstorev1.Role_ROLE_READ, "")
	old.CLI("token", "revoke", "gone").Output(t)
	old.CLI("backup", file).Output(t)
	assert.Contains(t, old.CLI("backup", file).Run(t).Stderr, "exists")
	assert.Contains(t, rig.StartServer(t).CLI("restore", file).Run(t).Stderr, "key file of that time")

	shared := rig.StartServer(t, "--key-file", key, "--store", rig.StartRedis(t, "redis-8").URL())
	embedded := rig.StartServer(t, "--key-file", key)
	backup := rig.ReadFile(t, file)
	truncated := rig.WriteFile(t, "truncated", backup[:len(backup)-1])
	assert.Contains(t, shared.CLI("restore", truncated).Run(t).Stderr, "cut short")
	assert.NotContains(t, shared.CLI("list").Output(t), "demo")
	assert.Regexp(t, `\n2 +52 +1 +0`, shared.CLI("restore", file).Output(t))
	raw := shared.REST(http.MethodGet, "/v1/backup", "").Body
	embedded.REST(http.MethodPost, "/v1/restore", `{"data":"`+base64.StdEncoding.EncodeToString([]byte(raw))+`"}`).JSON(t)
	for _, s := range []*rig.Server{shared, embedded} {
		history := []string{"history", "-c", "demo", pools[0].Name}
		assert.Equal(t, old.CLI(history...).Output(t), s.CLI(history...).Output(t))
		for i, p := range pools {
			require.Equal(t, string(p.Data), s.Fetch(linkOn(s, stored[i].GetBootUrl())).Body)
		}
		assert.Equal(t, http.StatusNotFound, s.Fetch(linkOn(s, revokedLink)).Code)
		statusWith := func(token string) int {
			return s.REST(http.MethodGet, "/v1/clusters/demo", "", "Authorization", "Bearer "+token).Code
		}
		assert.Equal(t, http.StatusOK, statusWith(token))
		assert.Equal(t, http.StatusUnauthorized, statusWith(revokedToken))
		assert.Contains(t, s.CLI("verify").Output(t), "Checked 53 blobs and 53 revisions in 2 cluster")
	}
	shared.Put("other", "a", []byte("newer"))
	assert.Contains(t, shared.CLI("restore", file).Run(t).Stderr, "--overwrite")
}

func TestABackupIsOneStateOfEachCluster(t *testing.T) {
	t.Parallel()
	flags := append(rig.SharedStore(t, rig.StartRedis(t, "redis-7").URL()), "--grace-period", "0s")
	writer := rig.StartServer(t, flags...)
	source := rig.StartServer(t, flags...)
	target := rig.StartServer(t, "--key-file", keyFileIn(flags))
	// Each round gives two pools the same new content in one write, and removes the old content.
	round := func(i int) {
		data := fleet.Script(fmt.Sprint(i), 2000, 1)
		writer.Apply("demo", []fleet.Pool{{Name: "a", Data: data}, {Name: "z", Data: data}})
		for _, path := range []string{poolRoute + ":prune", "/v1/clusters/demo/pools/z:prune"} {
			writer.REST(http.MethodPost, path, `{"keep":1}`)
		}
		writer.REST(http.MethodPost, "/v1/clusters/demo:collect", "")
	}
	round(0)
	var busy sync.WaitGroup
	defer busy.Wait()
	busy.Go(func() {
		for i := range 100 {
			round(i)
		}
	})
	for range 5 {
		target.CLI("restore", "--overwrite", rig.WriteFile(t, "backup", source.CLI("backup", "-").Output(t))).Output(t)
		assert.Equal(t, target.CLI("get", "-c", "demo", "a").Output(t), target.CLI("get", "-c", "demo", "z").Output(t))
		target.CLI("verify").Output(t)
	}
}

func TestTheMasterKeyRotatesWhileReplicasServe(t *testing.T) {
	t.Parallel()
	a, b := startPair(t, rig.StartRedis(t, "redis-7").URL())
	key := keyFileIn(a.Args)
	pools := fleet.New(fleet.Bash, 20, 1)
	stored := a.Apply("demo", pools)
	original := rig.ReadFile(t, key)
	stub := b.CLI("stub", "-c", "demo", pools[0].Name).Output(t)
	awaitInBothLogs := func(text string) {
		rig.Eventually(t, func(t *assert.CollectT) {
			assert.Contains(t, a.Log(), text)
			assert.Contains(t, b.Log(), text)
		})
	}

	require.NoError(t, os.Rename(keyFileIn(rig.SharedStore(t, "")), key))
	awaitInBothLogs("wrong key file")
	assert.Equal(t, http.StatusOK, a.Fetch(stored[0].GetBootUrl()).Code, "a wrong key file is not loaded")
	require.NoError(t, os.WriteFile(key, []byte(original), 0o600))

	a.CLI("key", "add", key).Output(t)
	awaitInBothLogs("reloaded")
	assert.Contains(t, a.CLI("key", "rotate", key).Output(t), "Sealed 20 blobs")
	b.Put("demo", "later", []byte(script))
	b.CLI("key", "retire", "--yes", key).Output(t)
	assert.NotContains(t, rig.ReadFile(t, key), "master-1")
	b.Stop()
	b.Start()
	for i, p := range pools {
		assert.Equal(t, string(p.Data), b.Fetch(linkOn(b, stored[i].GetBootUrl())).Body)
	}
	assert.Equal(t, stub, b.CLI("stub", "-c", "demo", pools[0].Name).Output(t))
	b.CLI("verify").Output(t)
}

// fillAndFree writes until the store is full, and then makes room by deleting.
func fillAndFree(t *testing.T, s *rig.Server) {
	content := func(i int) string { return string(fleet.Script("fill", 500_000, uint64(i))) }
	path := func(i int) string { return fmt.Sprint("/v1/clusters/demo/pools/p", i) }
	for range 2 {
		count := 0
		for ; ; count++ {
			require.Less(t, count, 200)
			if reply := s.REST(http.MethodPut, path(count)+"/userdata", content(count)); reply.Code != http.StatusOK {
				require.Equal(t, http.StatusInsufficientStorage, reply.Code, reply.Body)
				assert.Contains(t, reply.Body, "the store is full")
				break
			}
		}
		t.Logf("full after %d pools", count)
		require.Greater(t, count, 3)
		assert.Equal(t, http.StatusNotFound, s.REST(http.MethodGet, path(count), "").Code)
		s.CLI("verify").Output(t)
		s.REST(http.MethodPost, path(0)+":revoke", "").JSON(t)
		for i := range count {
			require.Equal(t, content(i), s.REST(http.MethodGet, path(i)+"/userdata", "").Body)
			s.REST(http.MethodDelete, path(i), "").JSON(t)
		}
		s.CLI("collect", "-c", "demo", "--skip-grace", "--yes").Output(t)
	}
}

func TestAFullRedisLosesNothingAndAllowsDeletes(t *testing.T) {
	t.Parallel()
	for _, version := range rig.RedisVersions {
		fillAndFree(t, rig.StartServer(t, rig.SharedStore(t, rig.StartRedis(t, version, "--maxmemory", "8mb").URL())...))
	}
}

func TestAFullDiskLosesNothingAndAllowsDeletes(t *testing.T) {
	t.Parallel()
	s := rig.NewServer(t, nil)
	bootstore := s.Path
	// The server runs in a mount namespace of its own, with its data on a file system of 8 MiB.
	smallDisk := t.TempDir()
	const mountAndRun = `mount -t tmpfs -o size=8m none "$0" && exec "$@"`
	unshareArgs := []string{"--map-root-user", "--mount", "sh", "-c", mountAndRun, smallDisk, bootstore}
	s.Path = rig.SystemTool(t, "unshare")
	s.Args = slices.Concat(unshareArgs, s.Args, []string{"--data-dir", smallDisk})
	s.Launch()
	s.Path = bootstore // for s.CLI
	s.TokenFile = fmt.Sprintf("/proc/%d/root%s/admin.token", s.PID(), smallDisk)
	s.AwaitServing()
	fillAndFree(t, s)
}
