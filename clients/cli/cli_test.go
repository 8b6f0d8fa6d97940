package cli_test

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/genproto/googleapis/api/httpbody"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/emptypb"
	"google.golang.org/protobuf/types/known/fieldmaskpb"

	bootstorev1 "github.com/bootstore/bootstore/gen/bootstore/v1"
	"github.com/bootstore/bootstore/internal/digest"
	"github.com/bootstore/bootstore/internal/keyring"
	"github.com/bootstore/bootstore/internal/limits"
)

var (
	cpuPool = &bootstorev1.Pool{Name: "cpu", Revision: 3, Digest: "sha256:0123456789abcdef", Size: 1536, Format: "shell"}
	getPool = call{method: "GetPool", request: &bootstorev1.GetPoolRequest{Cluster: "demo", Pool: "cpu"}, reply: cpuPool}

	previewPrune = call{
		method:  "PrunePool",
		request: &bootstorev1.PrunePoolRequest{Cluster: "demo", Pool: "cpu", Keep: 1, ValidateOnly: true},
		reply: &bootstorev1.PrunePoolResponse{
			Revision: 3,
			Pruned:   []*bootstorev1.Revision{{Revision: 2}, {Revision: 1}},
		},
	}
	probeServer = call{
		method:  "ListClusters",
		request: &bootstorev1.ListClustersRequest{PageSize: 1},
		reply:   &bootstorev1.ListClustersResponse{},
	}
)

// getUserData answers a request for the revision asked, which is 0 for the current one.
func getUserData(asked, revision uint32, content string) call {
	return call{
		method:  "GetUserData",
		request: &bootstorev1.GetUserDataRequest{Cluster: "demo", Pool: "cpu", Revision: asked},
		reply: &bootstorev1.UserData{
			Revision: revision,
			UserData: []byte(content),
			Digest:   digest.Of([]byte(content)).String(),
		},
	}
}

func listRevisions(numbers ...uint32) call {
	reply := &bootstorev1.ListRevisionsResponse{}
	for _, number := range numbers {
		reply.Revisions = append(reply.Revisions, &bootstorev1.Revision{Revision: number})
	}
	request := &bootstorev1.ListRevisionsRequest{Cluster: "demo", Pool: "cpu", PageSize: 3}
	return call{method: "ListRevisions", request: request, reply: reply}
}

func TestCommands(t *testing.T) {
	twoMinutes := &bootstorev1.AutoscalerOptions{ScaleDownUnneededTime: durationpb.New(2 * time.Minute)}
	for name, test := range map[string]struct {
		command, stdin string
		calls          []call
		// Each of these is a part of what the command must give. If problem is empty, it must succeed.
		stdout, stderr, problem string
	}{
		"put sends standard input, and shows the result": {
			command: "put -c demo cpu --exact --if-revision 0",
			stdin:   "content",
			calls: []call{{
				method: "PutUserData",
				request: &bootstorev1.PutUserDataRequest{
					Cluster: "demo", Pool: "cpu", UserData: []byte("content"), Exact: true, ExpectedRevision: new(uint32(0)),
				},
				reply: cpuPool,
			}},
			stdout: "cpu   3         sha256:0123456789ab  1.5 KiB  shell   new revision\n",
		},
		"link prints a kernel argument on request": {
			command: "link -c demo cpu --nocloud",
			calls: []call{{
				method:  "GetBootLink",
				request: &bootstorev1.GetBootLinkRequest{Cluster: "demo", Pool: "cpu"},
				reply:   &bootstorev1.BootLink{Url: "http://h/link", NocloudArgument: "ds=nocloud;s=http://h/link/"},
			}},
			stdout: "ds=nocloud;s=http://h/link/\n",
		},
		"link fails if the server gives no kernel argument": {
			command: "link -c demo cpu --nocloud",
			calls: []call{{
				method:  "GetBootLink",
				request: &bootstorev1.GetBootLinkRequest{Cluster: "demo", Pool: "cpu"},
				reply:   &bootstorev1.BootLink{Url: "http://h/link"},
			}},
			problem: "needs a newer server",
		},
		"show prints JSON on request": {
			command: "show -c demo cpu -o json",
			calls:   []call{getPool},
			stdout:  "\n  \"revision\": 3,\n",
		},
		"text that could steer a terminal is quoted": {
			command: "show -c demo cpu",
			calls:   []call{{method: "GetPool", request: getPool.request, reply: &bootstorev1.Pool{Author: "a\x1b[2J"}}},
			stdout:  `"a\x1b[2J"`,
		},
		"diff compares the current revision with the one before": {
			command: "diff -c demo cpu",
			calls:   []call{getUserData(0, 5, "new\n"), listRevisions(6, 5, 2), getUserData(2, 2, "old\n")},
			stdout:  "--- cpu@2\n+++ cpu@5\n@@ -1 +1 @@\n-old\n+new\n",
		},
		"diff compares a file with the current revision": {
			command: "diff -c demo cpu -f -",
			stdin:   "\xff",
			calls:   []call{getUserData(0, 3, "text")},
			stdout:  "Binary content of cpu@3 and - differs\n",
		},
		"diff compares embedded files": {
			command: "diff -c demo cpu 1",
			calls:   []call{getUserData(0, 2, "cG9vbDogY3B1CmNvdW50OiAyCg==\n"), getUserData(1, 1, "cG9vbDogY3B1CmNvdW50OiAxCg==\n")},
			stdout:  "   | pool: cpu\n-  | count: 1\n+  | count: 2\n",
		},
		"revoke says when machines get no new stub": {
			command: "revoke -c demo cpu",
			calls: []call{{
				method:  "RevokeLinks",
				request: &bootstorev1.RevokeLinksRequest{Cluster: "demo", Pool: "cpu", Overlap: durationpb.New(0)},
				reply:   &bootstorev1.Pool{Revision: 1, Delivery: &bootstorev1.Delivery{HoldReason: "the Shoot is ignored"}},
			}},
			stderr: `"the Shoot is ignored". If its machine classes hold a stub, new machines cannot boot`,
		},
		"a forced rollback names the node-agent Secret": {
			command: "rollback -c demo cpu 1 --force",
			calls: []call{{
				method:  "RollbackPool",
				request: &bootstorev1.RollbackPoolRequest{Cluster: "demo", Pool: "cpu", Revision: 1, Force: true},
				reply:   &bootstorev1.Pool{Digest: "old", Source: &bootstorev1.Source{Digest: "new", Revision: 2}},
			}},
			stderr: "deleted the node-agent Secret",
		},
		"diff needs two revisions": {
			command: "diff -c demo cpu",
			calls:   []call{getUserData(0, 4, "a"), listRevisions(4)},
			problem: "only one revision",
		},
		"set changes only the options that are named": {
			command: "set -c demo cpu --scale-down-unneeded-time 2m --scale-down-unready-time=",
			calls: []call{{
				method: "UpdatePool",
				request: &bootstorev1.UpdatePoolRequest{
					Cluster:  "demo",
					Pool:     "cpu",
					Settings: &bootstorev1.Pool{Autoscaler: twoMinutes},
					UpdateMask: &fieldmaskpb.FieldMask{
						Paths: []string{"autoscaler.scale_down_unneeded_time", "autoscaler.scale_down_unready_time"},
					},
				},
				reply: cpuPool,
			}},
			stdout: "cpu",
		},
		"cluster set keeps the settings that are not named": {
			command: "cluster set -c demo --tolerations a=b",
			calls: []call{
				{
					method:  "GetCluster",
					request: &bootstorev1.GetClusterRequest{Cluster: "demo"},
					reply:   &bootstorev1.Cluster{AutoscalerDefaults: twoMinutes},
				},
				{
					method: "PutCluster",
					request: &bootstorev1.PutClusterRequest{Cluster: "demo", Settings: &bootstorev1.Cluster{
						AutoscalerDefaults: twoMinutes,
						Tolerations:        []*bootstorev1.Toleration{{Key: "a", Value: "b"}},
					}},
					reply: &bootstorev1.Cluster{Name: "demo", AutoscalerDefaults: twoMinutes},
				},
			},
			stdout: "scale-down-unneeded-time=2m0s",
		},
		"list joins the pages": {
			command: "list",
			calls: []call{
				{
					method:  "ListClusters",
					request: &bootstorev1.ListClustersRequest{},
					reply:   &bootstorev1.ListClustersResponse{NextPageToken: "2"},
				},
				{
					method:  "ListClusters",
					request: &bootstorev1.ListClustersRequest{PageToken: "2"},
					reply:   &bootstorev1.ListClustersResponse{Clusters: []*bootstorev1.Cluster{{Name: "second"}}},
				},
			},
			stdout: "\nsecond ",
		},
		"delete does nothing without --yes, whatever is piped in": {
			command: "delete -c demo cpu",
			stdin:   "yes\n",
			calls:   []call{getPool},
			stderr:  `This deletes pool "cpu"`,
			problem: "add --yes",
		},
		"delete removes only the revision that it warned of": {
			command: "delete -c demo cpu --yes",
			calls: []call{getPool, {
				method:  "DeletePool",
				request: &bootstorev1.DeletePoolRequest{Cluster: "demo", Pool: "cpu", ExpectedRevision: new(uint32(3))},
				reply:   &emptypb.Empty{},
			}},
			stdout: "Deleted pool cpu.\n",
		},
		"prune --dry-run only previews": {
			command: "prune -c demo cpu --keep 1 --dry-run",
			calls:   []call{previewPrune},
			stdout:  "\n2 ",
		},
		"prune drops only what it previewed": {
			command: "prune -c demo cpu --keep 1 --yes",
			calls: []call{previewPrune, {
				method: "PrunePool",
				request: &bootstorev1.PrunePoolRequest{
					Cluster:          "demo",
					Pool:             "cpu",
					Keep:             1,
					ExpectedRevision: new(uint32(3)),
				},
				reply: previewPrune.reply,
			}},
			stderr: "drops revisions 1 to 2",
		},
		"verify fails if it finds a problem": {
			command: "verify -c demo",
			calls: []call{{
				method:  "Verify",
				request: &bootstorev1.VerifyRequest{Cluster: "demo"},
				reply:   &bootstorev1.VerifyResponse{Blobs: 2, Revisions: 3, Problems: []string{"a damaged blob"}},
			}},
			stdout:  "Checked 2 blobs and 3 revisions in 1 cluster(s).\na damaged blob\n",
			problem: "found 1 problems",
		},
		"token create prints the secret, and explains on standard error": {
			command: "token create ci --role write",
			calls: []call{{
				method:  "CreateToken",
				request: &bootstorev1.CreateTokenRequest{Name: "ci", Role: bootstorev1.Role_ROLE_WRITE},
				reply:   &bootstorev1.Token{Secret: new("secret")},
			}},
			stdout: "secret\n",
			stderr: "the role write for all clusters",
		},
		"watch resumes after an outage, and fails if changes were missed": {
			command: "watch",
			calls: []call{
				probeServer,
				{
					method:  "Watch",
					request: &bootstorev1.WatchRequest{},
					reply: &bootstorev1.WatchResponse{
						Cursor: "7",
						Events: []*bootstorev1.Event{
							{Type: bootstorev1.Event_TYPE_POOL_DELETED, Cluster: "demo", Pool: "cpu"},
						},
					},
					err: status.Error(codes.Unavailable, "restarting"),
				},
				{
					method:  "Watch",
					request: &bootstorev1.WatchRequest{Cursor: "7"},
					err:     status.Error(codes.OutOfRange, "expired"),
				},
				{method: "Watch", request: &bootstorev1.WatchRequest{}, reply: &bootstorev1.WatchResponse{Cursor: "9"}},
			},
			stdout:  "pool-deleted    demo/cpu\n",
			problem: "the cursor is too old",
		},
	} {
		t.Run(name, func(t *testing.T) {
			got := startFake(t, test.calls...).run(test.stdin, strings.Fields(test.command)...)
			if test.problem == "" {
				require.NoError(t, got.err)
			} else {
				require.ErrorContains(t, got.err, test.problem)
			}
			assert.Contains(t, got.stdout, test.stdout)
			assert.Contains(t, got.stderr, test.stderr)
		})
	}
}

func TestAMistakeIsRefusedBeforeAnyCall(t *testing.T) {
	fake := startFake(t)
	for command, problem := range map[string]string{
		"put -c demo cpu.sh cpu":          "The pool comes before the file",
		"show cpu":                        "name the cluster",
		"show -c demo":                    "usage: bootstore show POOL",
		"list -o yaml":                    "not table or json",
		"rollback -c demo cpu 0":          "numbered from 1",
		"diff -c demo cpu 1 2 -f a":       "--file takes the place of TO",
		"put -c demo cpu --wait":          "needs --canary N",
		"put -c demo cpu --canary 0":      "at least 1 machine",
		"revoke -c demo cpu -r 0":         "leave --revision out",
		"set -c demo cpu --boot-output y": "not on or off",
		"set -c demo cpu":                 "name an option",
		"token create ci --role root":     "not view, read, write or admin",
		"token create ci --ttl 0":         "more than 0",
		"get -c demo sha256:abc":          "4 to 64 hex digits",
		"get -c demo sha256:abcd -r 1":    "not for a digest",
		"apply -c demo . --exit-code":     "needs --diff",
		"apply -c demo cpu.sh --prune":    "needs a folder",
		"link -c demo cpu --expires-in 7": "7d or 2w",
		"collect -c demo --skip-grace":    "add --yes",
		"list --data-dir " + t.TempDir():  "start `bootstore serve`",
	} {
		got := fake.run("", strings.Fields(command)...)
		require.ErrorContains(t, got.err, problem, command)
		assert.Empty(t, got.stdout, command)
	}
	tooLarge := strings.Repeat("a", limits.Payload+1)
	require.ErrorContains(t, fake.run(tooLarge, "put", "-c", "demo", "cpu").err, "past the limit of 16 MiB")
}

func TestAShortDigestMustMatchOneContent(t *testing.T) {
	const old = "old content"
	whole := digest.Of([]byte(old)).String()
	similar := whole[:len("sha256:")+6] + strings.Repeat("0", 58)
	pools := call{
		method:  "ResolvePools",
		request: &bootstorev1.ResolvePoolsRequest{Cluster: "demo"},
		reply: &bootstorev1.ResolvePoolsResponse{
			Pools: []*bootstorev1.Pool{cpuPool, {Name: "gpu", Revision: 1, Digest: similar}},
		},
	}
	history := call{
		method:  "ListRevisions",
		request: &bootstorev1.ListRevisionsRequest{Cluster: "demo", Pool: "cpu"},
		reply:   &bootstorev1.ListRevisionsResponse{Revisions: []*bootstorev1.Revision{{Digest: whole}, {Digest: whole}}},
	}
	blob := call{
		method:  "GetBlob",
		request: &bootstorev1.GetBlobRequest{Cluster: "demo", Digest: whole},
		reply:   &bootstorev1.Blob{Digest: whole, Data: []byte(old)},
	}
	fake := startFake(t, pools, history, blob, pools, history)
	assert.Equal(t, result{stdout: old}, fake.run("", "get", "-c", "demo", whole[:len("sha256:")+12]))
	require.ErrorContains(t, fake.run("", "get", "-c", "demo", whole[:len("sha256:")+6]).err, "is ambiguous")
}

func TestGetWritesExactlyTheContent(t *testing.T) {
	const content = "\x00\xff\tno final line end"
	got := startFake(t, getUserData(2, 2, content)).run("", "get", "-c", "demo", "cpu", "-r", "2")
	assert.Equal(t, result{stdout: content}, got)
}

func TestTheTokenComesFromTheFlagTheEnvironmentOrTheDataFolder(t *testing.T) {
	fake := startFake(t, getPool, getPool, getPool, getPool)
	tokenSent := func(flags ...string) []string {
		require.NoError(t, fake.run("", append([]string{"show", "-c", "demo", "cpu"}, flags...)...).err)
		return fake.lastAuthorization()
	}
	assert.Equal(t, []string{"Bearer admin-secret"}, tokenSent())
	t.Setenv("BOOTSTORE_TOKEN", "from-environment")
	assert.Equal(t, []string{"Bearer from-environment"}, tokenSent())
	file := filepath.Join(folderWith(t, map[string]string{"token": "\ufefffrom-file\r\n"}), "token")
	assert.Equal(t, []string{"Bearer from-file"}, tokenSent("--token-file", file))
	pipe := filepath.Join(t.TempDir(), "pipe")
	require.NoError(t, syscall.Mkfifo(pipe, 0o600))
	go func() { assert.NoError(t, os.WriteFile(pipe, []byte("from.a.pipe\n"), 0o600)) }()
	assert.Equal(t, []string{"Bearer from.a.pipe"}, tokenSent("--token-file", pipe))
}

func TestApplySendsOnePoolForEachFile(t *testing.T) {
	dir := folderWith(t, map[string]string{"cpu.tar.gz": "a", "cpu.sh~": "backup", ".hidden": "b"})
	write := &bootstorev1.PoolWrite{Name: "cpu", Content: &bootstorev1.PoolWrite_UserData{UserData: []byte("a")}}
	reply := &bootstorev1.ApplyPoolsResponse{Pools: []*bootstorev1.Pool{cpuPool}}
	fake := startFake(t,
		call{
			method: "ApplyPools",
			request: &bootstorev1.ApplyPoolsRequest{
				Cluster:      "demo",
				Pools:        []*bootstorev1.PoolWrite{write},
				ValidateOnly: true,
			},
			reply: reply,
		},
		call{
			method:  "ApplyPools",
			request: &bootstorev1.ApplyPoolsRequest{Cluster: "demo", Pools: []*bootstorev1.PoolWrite{write}},
			reply:   reply,
		},
	)
	got := fake.run("", "apply", "-c", "demo", dir, "--dry-run")
	require.NoError(t, got.err)
	assert.Regexp(t, `^Skipped ".*/.hidden": hidden.\nSkipped ".*/cpu.sh~": left by .*\nDry run: nothing was stored.\n$`, got.stderr)
	require.NoError(t, fake.run("", "apply", "-c", "demo", dir).err)

	clashing := folderWith(t, map[string]string{"cpu.sh": "a", "cpu.yaml": "b"})
	require.ErrorContains(t, fake.run("", "apply", "-c", "demo", clashing).err, `would both be pool "cpu"`)
	require.ErrorContains(t, fake.run("", "apply", "-c", "demo", t.TempDir()).err, "has no files")
}

func TestALargeFolderIsCheckedWholeBeforeAnyStepIsStored(t *testing.T) {
	content := strings.Repeat("a", limits.Payload)
	files := map[string]string{}
	var writes []*bootstorev1.PoolWrite
	for _, name := range []string{"a", "b", "c", "d"} {
		files[name] = content
		userData := &bootstorev1.PoolWrite_UserData{UserData: []byte(content)}
		writes = append(writes, &bootstorev1.PoolWrite{Name: name, Content: userData})
	}
	firstStep, secondStep := writes[:3], writes[3:]
	alreadyClean := &bootstorev1.ApplyPoolsResponse{Pools: []*bootstorev1.Pool{{Name: "a"}, {Name: "b"}, {Name: "c"}}}
	needsCleaning := &bootstorev1.ApplyPoolsResponse{Pools: []*bootstorev1.Pool{{Name: "d", Changes: []string{"a change"}}}}
	fake := startFake(t,
		call{
			method:  "ApplyPools",
			request: &bootstorev1.ApplyPoolsRequest{Cluster: "demo", Pools: firstStep, ValidateOnly: true},
			reply:   alreadyClean,
		},
		call{
			method:  "ApplyPools",
			request: &bootstorev1.ApplyPoolsRequest{Cluster: "demo", Pools: secondStep, ValidateOnly: true},
			reply:   needsCleaning,
		},
		call{
			method:  "ApplyPools",
			request: &bootstorev1.ApplyPoolsRequest{Cluster: "demo", Pools: firstStep, Exact: true},
			reply:   alreadyClean,
		},
		call{
			method:  "ApplyPools",
			request: &bootstorev1.ApplyPoolsRequest{Cluster: "demo", Pools: secondStep},
			err:     status.Error(codes.ResourceExhausted, "the store is full"),
		},
	)
	got := fake.run("", "apply", "-c", "demo", folderWith(t, files))
	require.ErrorContains(t, got.err, "only the first 3 pools are stored")

	warned := &bootstorev1.ApplyPoolsResponse{Pools: []*bootstorev1.Pool{{Name: "a", Warnings: []string{"a warning"}}}}
	step := func(pools []*bootstorev1.PoolWrite, isCheck bool, reply *bootstorev1.ApplyPoolsResponse) call {
		request := &bootstorev1.ApplyPoolsRequest{Cluster: "demo", Pools: pools, ValidateOnly: isCheck, Exact: !isCheck}
		return call{method: "ApplyPools", request: request, reply: reply}
	}
	empty := &bootstorev1.ApplyPoolsResponse{}
	fake = startFake(t, step(firstStep, true, warned), step(secondStep, true, empty),
		step(firstStep, false, alreadyClean), step(secondStep, false, empty))
	got = fake.run("", "apply", "-c", "demo", folderWith(t, files))
	require.NoError(t, got.err)
	assert.Equal(t, "Warning: pool \"a\": a warning\n", got.stderr, "a warning of the check outlasts the step that stores")
}

func TestABackupFileIsKeptOnlyIfItIsUsable(t *testing.T) {
	backupEndingIn := func(code codes.Code) call {
		return call{
			method:  "Backup",
			request: &bootstorev1.BackupRequest{},
			reply:   &httpbody.HttpBody{Data: []byte("sealed")},
			err:     status.Error(code, "a problem"),
		}
	}
	fake := startFake(t, backupEndingIn(codes.Internal), backupEndingIn(codes.DataLoss))
	path := filepath.Join(t.TempDir(), "backup")
	require.ErrorContains(t, fake.run("", "backup", path).err, "a problem")
	assert.NoFileExists(t, path)

	require.ErrorContains(t, fake.run("", "backup", path).err, "a problem")
	require.ErrorContains(t, fake.run("", "backup", path).err, "exists: choose another name")
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Equal(t, "sealed", string(content))
}

func TestRestoreSendsAFileOrStandardInput(t *testing.T) {
	path := filepath.Join(folderWith(t, map[string]string{"backup": "sealed"}), "backup")
	request := &bootstorev1.RestoreRequest{Data: []byte("sealed")}
	fake := startFake(t,
		call{method: "Restore", request: request, err: status.Error(codes.AlreadyExists, "a pool differs")},
		call{method: "Restore", request: request, reply: &bootstorev1.RestoreResponse{Pools: 42}},
	)
	require.ErrorContains(t, fake.run("", "restore", path).err, "(see --overwrite)")
	got := fake.run("sealed", "restore", "-")
	require.NoError(t, got.err)
	assert.Contains(t, got.stdout, "42")
}

func TestRetireKeepsTheOldKeysUnlessTheServerHasRotated(t *testing.T) {
	path := filepath.Join(t.TempDir(), "master.key")
	keys := keyring.Generate()
	keys.AddMaster()
	require.NoError(t, keys.Save(path))
	keysInFile := func() []uint32 {
		loaded, err := keyring.Load(path)
		require.NoError(t, err)
		return loaded.MasterIDs()
	}
	request := &bootstorev1.RotateKeyRequest{Key: 2, Fingerprint: keys.Masters[2].Fingerprint()}
	fake := startFake(t,
		call{method: "RotateKey", request: request, err: status.Error(codes.FailedPrecondition, "unknown key")},
		call{method: "RotateKey", request: request, reply: &bootstorev1.RotateKeyResponse{}},
	)
	require.ErrorContains(t, fake.run("", "key", "retire", path, "--yes").err, "unknown key")
	assert.Equal(t, []uint32{1, 2}, keysInFile())
	require.NoError(t, fake.run("", "key", "retire", path, "--yes").err)
	assert.Equal(t, []uint32{2}, keysInFile())
}
