//go:build integration

// Package shoots_test runs the built reconciler between Gardener's real components. A test starts the seeds, and its
// subtests are Shoots that share them.
package shoots_test

import (
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/bootstore/bootstore/clients/gardener/test/gardenlet"
	"github.com/bootstore/bootstore/clients/gardener/test/seed"
	bootstorev1 "github.com/bootstore/bootstore/gen/bootstore/v1"
	"github.com/bootstore/bootstore/test/rig"
)

const (
	rolling = gardenlet.RollingPool
	inPlace = gardenlet.InPlacePool

	copies = "copy"
	stubs  = "stub"

	hotfix = "#!/bin/sh\necho hotfix\n"
	// ownSecrets selects the Secrets that bootstore makes.
	ownSecrets = "app.kubernetes.io/managed-by=bootstore"
)

// site is a seed with its reconciler, and the store that this uses.
type site struct {
	*gardenlet.Seed
	reconciler *seed.Reconciler
	store      *rig.Server
}

func startSite(t *testing.T, name string, schema seed.Schema, store *rig.Server, flags ...string) *site {
	s := &site{Seed: gardenlet.StartSeed(t, name, schema), store: store}
	s.reconciler = s.StartWithWebhook(store, append([]string{"--cleanup-delay", "1s", "--pace", "0"}, flags...)...)
	return s
}

// command returns a command of bootstore-gardener, as an operator runs it.
func (s *site) command(name string) rig.Command {
	return rig.Command{Args: []string{
		s.reconciler.Path, name, "--kubeconfig", s.AdminKubeconfig,
		"--server", s.store.GRPCAddr, "--token-file", s.store.TokenFile,
	}}
}

// together runs subtests at the same time. They mostly wait, so t.Parallel's limit of one for each core is too low.
func together(t *testing.T, tests map[string]func(*testing.T)) {
	var running sync.WaitGroup
	for name, test := range tests {
		running.Go(func() { t.Run(name, test) })
	}
	running.Wait()
}

// shoot is a Shoot, and the store that has its pools.
type shoot struct {
	*gardenlet.Shoot
	t     *testing.T
	store *rig.Server
	// mode is what the Shoot's machine classes should hold.
	mode string
}

// newShoot returns a Shoot that has not been reconciled, and has not opted in.
func (s *site) newShoot(t *testing.T, name, mode string) *shoot {
	return &shoot{Shoot: s.NewShoot(t, name), t: t, store: s.store, mode: mode}
}

// createShoot creates a Shoot that chooses its mode through an Extension.
func (s *site) createShoot(t *testing.T, name, mode string) *shoot {
	t.Helper()
	created := s.newShoot(t, name, mode)
	created.OptIn(gardenlet.Config(mode))
	created.Reconcile()
	created.awaitDelivered(nil)
	return created
}

// createLabelledShoot creates a Shoot that opts in through its namespace. The mode must be the reconciler's.
func (s *site) createLabelledShoot(t *testing.T, name, mode string) *shoot {
	t.Helper()
	created := s.newShoot(t, name, mode)
	created.Label(true)
	created.Reconcile()
	created.awaitDelivered(nil)
	return created
}

func (s *shoot) migrate(destination *site) {
	s.t.Helper()
	s.store = destination.store
	s.Migrate(destination.Seed)
}

func (s *shoot) clusterPath() string { return "/v1/clusters/" + s.Namespace }

func (s *shoot) poolPath(pool string) string { return s.clusterPath() + "/pools/" + pool }

func (s *shoot) write(pool, userData string) {
	s.t.Helper()
	s.store.REST(http.MethodPut, s.poolPath(pool)+"/userdata", userData).JSON(s.t)
}

func (s *shoot) revoke(pool string) {
	s.t.Helper()
	s.store.REST(http.MethodPost, s.poolPath(pool)+":revoke", "").JSON(s.t)
}

func (s *shoot) rollBack(pool string, revision uint32, force bool) rig.Reply {
	body := fmt.Sprintf(`{"revision":%d,"force":%t}`, revision, force)
	return s.store.REST(http.MethodPost, s.poolPath(pool)+":rollback", body)
}

// stored returns the Shoot's pools in the store, with their content and stubs.
func (s *shoot) stored(t require.TestingT) map[string]*bootstorev1.Pool {
	request := &bootstorev1.ResolvePoolsRequest{Cluster: s.Namespace, IncludeStub: true, IncludeUserData: true}
	reply, err := s.store.API.ResolvePools(s.t.Context(), request)
	require.NoError(t, err)
	pools := map[string]*bootstorev1.Pool{}
	for _, pool := range reply.GetPools() {
		pools[pool.GetName()] = pool
	}
	return pools
}

// awaitStore waits until the JSON at a path of the store, or the error in its place, matches a regular expression.
func (s *shoot) awaitStore(path, pattern string) {
	s.t.Helper()
	gardenlet.Eventually(s.t, func(t *assert.CollectT) {
		assert.Regexp(t, pattern, strings.ReplaceAll(s.store.REST(http.MethodGet, path, "").Body, ", ", ","))
	})
}

// linkIn returns the link in a stub of this store, or "" for other userData.
func linkIn(store *rig.Server, userData string) string {
	return regexp.MustCompile(`http://` + regexp.QuoteMeta(store.BootAddr) + `/[^'"\s]+`).FindString(userData)
}

// boot returns what a machine runs if it gets this userData.
func (s *shoot) boot(t require.TestingT, userData string) string {
	link := linkIn(s.store, userData)
	if link == "" {
		return userData
	}
	reply, err := s.store.Try(http.MethodGet, link, nil)
	require.NoError(t, err)
	require.Equal(t, http.StatusOK, reply.Code, "the stub's link does not work")
	return reply.Body
}

// requireSame compares userData by pool. require.Equal would print whole payloads.
func requireSame(t require.TestingT, want, got map[string]string, what string) {
	require.Equal(t, slices.Sorted(maps.Keys(want)), slices.Sorted(maps.Keys(got)), what)
	for pool := range want {
		same := want[pool] == got[pool]
		require.True(t, same, "%s: pool %s has %d bytes, %.100q, and not %d bytes, %.100q",
			what, pool, len(got[pool]), got[pool], len(want[pool]), want[pool])
	}
}

// requireBoots checks that new machines run what Gardener wrote, but for the hotfixes, and get it in the Shoot's mode.
func (s *shoot) requireBoots(t require.TestingT, hotfixes map[string]string) {
	want := s.Sources(t)
	maps.Copy(want, hotfixes)
	booted := map[string]string{}
	for pool, userData := range s.Classes(t) {
		require.Equal(t, s.mode == stubs, linkIn(s.store, userData) != "", "whether pool %s has a stub", pool)
		booted[pool] = s.boot(t, userData)
	}
	requireSame(t, want, booted, "new machines")
}

func (s *shoot) awaitBoots(hotfixes map[string]string) {
	s.t.Helper()
	gardenlet.Eventually(s.t, func(t *assert.CollectT) { s.requireBoots(t, hotfixes) })
}

// awaitDelivered is awaitBoots for a settled Shoot. It also waits for the Worker, the provider and the store's report.
func (s *shoot) awaitDelivered(hotfixes map[string]string) {
	s.t.Helper()
	gardenlet.Eventually(s.t, func(t *assert.CollectT) {
		s.requireBoots(t, hotfixes)
		classes := s.Classes(t)
		requireSame(t, classes, s.InWorker(t), "the Worker")
		stored := s.stored(t)
		for name := range classes {
			require.Contains(t, stored, name)
			require.Equal(t, stored[name].GetRevision(), stored[name].GetDelivery().GetRevision(), name)
			require.Empty(t, stored[name].GetDelivery().GetWaitReason(), name)
		}
	})
	s.AwaitProvider()
}

// awaitRestored waits until nothing of bootstore's is left in the Worker, the machine classes or the Secrets.
func (s *shoot) awaitRestored() {
	s.t.Helper()
	gardenlet.Eventually(s.t, func(t *assert.CollectT) {
		worker := s.Worker()
		require.NotContains(t, fmt.Sprint(worker.GetAnnotations(), worker.GetFinalizers(), worker.Object["spec"]), "bootstore")
		requireSame(t, s.Sources(t), s.Classes(t), "the machine classes")
		require.Empty(t, s.SecretNames(ownSecrets))
	})
	s.AwaitProvider()
}

// writes returns the reconciler's writes to these resources in the Shoot's namespace, from the audit log.
func (s *shoot) writes(resources ...string) []string {
	pattern := regexp.MustCompile("/namespaces/" + s.Namespace + "/(" + strings.Join(resources, "|") + ")")
	return slices.DeleteFunc(s.Writes(), func(request string) bool { return !pattern.MatchString(request) })
}

// newTenantToken creates a token for the Shoot's cluster, and returns a function that tells whether it works.
func (s *shoot) newTenantToken() (works func() bool) {
	tenant := s.store.Client(s.store.NewToken("tenant", bootstorev1.Role_ROLE_READ, s.Namespace))
	return func() bool {
		_, err := tenant.GetCluster(s.t.Context(), &bootstorev1.GetClusterRequest{Cluster: s.Namespace})
		return err == nil
	}
}

func (s *shoot) requireNoCluster() {
	s.t.Helper()
	reply := s.store.REST(http.MethodGet, s.clusterPath(), "")
	require.Equal(s.t, http.StatusNotFound, reply.Code, reply.Body)
}
