//go:build integration

package shoots_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/bootstore/bootstore/clients/gardener/test/gardenlet"
)

var (
	randomSeed = flag.Uint64("seed", 1, "seed of the random changes")
	lives      = flag.Int("lives", 1, "how many lives of a Shoot get random changes, each with the next seed")
)

// flow is something that happens to a Shoot, whether it uses bootstore or not.
type flow struct {
	name string
	run  func(*shoot)
}

// newLife returns the flows of a Shoot from its creation to its deletion, in a random order.
func newLife(random *rand.Rand, destination *site) []flow {
	groups := [][]flow{
		{{name: "reconcile", run: func(s *shoot) {
			s.Autoscale(2)
			s.Reconcile()
		}}},
		{{name: "upgrade gardenlet", run: (*shoot).UpgradeGardenlet}},
		{{name: "upgrade Kubernetes", run: (*shoot).UpgradeKubernetes}},
		{
			{name: "start a CA rotation", run: (*shoot).StartCARotation},
			{name: "complete the CA rotation", run: (*shoot).CompleteCARotation},
		},
		{
			{name: "ask for a hibernation", run: func(s *shoot) {
				s.Object.Spec.Hibernation = &gardencorev1beta1.Hibernation{Enabled: new(true)}
				s.SyncOnly()
			}},
			{name: "hibernate", run: (*shoot).Hibernate},
			{name: "wake up", run: (*shoot).WakeUp},
		},
		{{name: "migrate", run: func(s *shoot) { s.migrate(destination) }}},
	}
	random.Shuffle(len(groups), func(i, j int) { groups[i], groups[j] = groups[j], groups[i] })
	last := flow{name: "delete", run: (*shoot).Delete}
	if random.IntN(2) == 0 {
		last = flow{name: "delete by force", run: (*shoot).ForceDelete}
	}
	return slices.Concat([]flow{{name: "create", run: (*shoot).Reconcile}}, slices.Concat(groups...), []flow{last})
}

// point is a step of a flow.
type point struct {
	flow string
	// index counts the steps of the flow. A migration has some steps twice.
	index int
}

// providerMayRun reports whether gardenlet has started the provider at a step, and has yet to wait for it.
func providerMayRun(step gardenlet.Step) bool {
	return step == gardenlet.WorkerDeployed || step == gardenlet.WorkerDeleted
}

// live takes a Shoot through its flows.
func live(s *shoot, life []flow, afterStep func(point, gardenlet.Step), afterFlow func()) {
	for _, flow := range life {
		at := point{flow: flow.name}
		s.AfterStep = func(step gardenlet.Step) {
			at.index++
			afterStep(at, step)
		}
		flow.run(s)
		if s.Object.DeletionTimestamp == nil {
			afterFlow()
		}
	}
}

// testRandomChanges takes a twin without bootstore through a life, and records its machines after every step. Shoots
// with bootstore then live the same life with random changes, and must have the same machines at each step.
func testRandomChanges(t *testing.T, origin, destination *site) {
	for seed := *randomSeed; seed < *randomSeed+uint64(*lives); seed++ {
		life := newLife(rand.New(rand.NewPCG(seed, 0)), destination)
		twinMachines := map[point]map[string]int32{}
		twin := origin.newShoot(t, fmt.Sprint("twin-", seed), copies)
		record := func(at point, step gardenlet.Step) {
			if !providerMayRun(step) {
				twinMachines[at] = twin.Machines(t)
			}
		}
		live(twin, life, record, func() {})
		require.Empty(t, twin.writes("secrets", "workers"))

		subtests := map[string]func(*testing.T){}
		for i, choice := range []string{copies, stubs, byLabel} {
			name := fmt.Sprintf("%s-%d", choice, seed)
			subtests[name] = func(t *testing.T) {
				subject := newSubject(origin.newShoot(t, name, choice), choice, rand.New(rand.NewPCG(seed, uint64(i+1))))
				subject.twinMachines = twinMachines
				live(subject.shoot, life, subject.afterStep, subject.afterFlow)
				subject.afterLife()
			}
		}
		together(t, subtests)
	}
}

// byLabel is the choice of a Shoot that has no Extension, and gets the mode of the seed that it is in.
const byLabel = "label"

// subject is a Shoot that gets random changes, with a model of what its machines should run.
type subject struct {
	*shoot
	choice       string
	random       *rand.Rand
	twinMachines map[point]map[string]int32
	// wantsIn is the user's choice, and isIn whether it has taken effect. An Extension needs a reconcile for that.
	wantsIn, isIn bool
	// labelledIn is the seed whose namespace has the label.
	labelledIn *gardenlet.Seed
	pools      map[string]*poolModel
	// log lists the changes, for a failure's message.
	log []string
}

// poolModel knows what a pool may hold.
type poolModel struct {
	// source is what Gardener had written at the end of the last flow in which the Shoot used bootstore.
	source string
	// allowed has one entry, unless a write and a new source came in the same flow. Either may then be the later one.
	allowed []string
	// written says whether there was a write or rollback since source was set.
	written bool
}

func newSubject(s *shoot, choice string, random *rand.Rand) *subject {
	subject := &subject{shoot: s, choice: choice, random: random, pools: map[string]*poolModel{}}
	subject.setOptIn(true)
	s.t.Cleanup(func() {
		if s.t.Failed() {
			s.t.Logf("The changes were: %q", subject.log)
		}
	})
	return subject
}

func (s *subject) setOptIn(in bool) {
	s.wantsIn = in
	switch {
	case s.choice == byLabel:
		s.Label(in)
		s.labelledIn = s.Seed
		s.isIn = in
	case in:
		s.OptIn(gardenlet.Config(s.choice))
	default:
		s.OptOut()
	}
}

func (s *subject) afterStep(at point, step gardenlet.Step) {
	if s.choice == byLabel && s.labelledIn != s.Seed {
		s.setOptIn(s.wantsIn) // The label does not migrate.
	}
	if s.choice != byLabel && step == gardenlet.StaleObjectsGone {
		s.isIn = s.HasExtension()
	}
	// A wrong run of the provider shows only while the Cluster is ahead of the Worker, so that point is never skipped.
	if step == gardenlet.ClusterSynced || s.random.IntN(3) == 0 {
		s.change(at, step)
	}
	if providerMayRun(step) {
		return
	}
	if step == gardenlet.ClusterSynced && s.hasWorker() {
		s.awaitClassesFollowStore()
		s.AwaitProvider()
	}
	require.Equal(s.t, s.twinMachines[at], s.Machines(s.t), "the twin's machines in %q, after %q", at.flow, step)
}

func (s *subject) hasWorker() bool {
	return len(s.Deployments(s.t)) > 0
}

// change writes, rolls back or revokes a pool, or opts out or in.
func (s *subject) change(at point, step gardenlet.Step) {
	isLeaving := s.Object.DeletionTimestamp != nil
	if len(s.pools) == 0 || isLeaving && step != gardenlet.ClusterSynced {
		return // The store does not have the pools for certain.
	}
	pool := []string{rolling, inPlace}[s.random.IntN(2)]
	var what string
	switch kind := s.random.IntN(10); {
	case step != gardenlet.NamespaceGone && !isLeaving && (kind == 0 || !s.wantsIn && kind < 5):
		s.setOptIn(!s.wantsIn)
		what = fmt.Sprint("opt in: ", s.wantsIn)
	case kind < 5:
		userData := fmt.Sprintf("#!/bin/sh\necho change %d\n", len(s.log))
		s.write(pool, userData)
		s.pools[pool].set(userData)
		what = "write " + pool
	case kind < 7:
		revisions := s.stored(s.t)[pool].GetRevision()
		revision := 1 + uint32(s.random.Float64()*float64(revisions))
		s.pools[pool].set(s.store.CLI("get", "-c", s.Namespace, pool, "--revision", fmt.Sprint(revision)).Output(s.t))
		s.rollBack(pool, revision, true).JSON(s.t)
		what = fmt.Sprintf("roll %s back to %d", pool, revision)
	default:
		s.revoke(pool)
		what = "revoke " + pool
	}
	s.log = append(s.log, fmt.Sprintf("%s, after %s: %s", at.flow, step, what))
}

func (p *poolModel) set(userData string) {
	p.allowed = []string{userData}
	p.written = true
}

// observeSource applies the rule that a new source replaces what was written before it.
func (p *poolModel) observeSource(source string) {
	switch {
	case source == p.source:
	case p.written:
		p.allowed = append(p.allowed, source)
	default:
		p.allowed = []string{source}
	}
	p.source = source
	p.written = false
}

// awaitClassesFollowStore waits until the reconciler has acted on every change so far.
func (s *subject) awaitClassesFollowStore() {
	if !s.isIn {
		return
	}
	gardenlet.Eventually(s.t, func(t *assert.CollectT) {
		stored := s.stored(t)
		for pool, userData := range s.Classes(t) {
			isCurrent := s.boot(t, userData) == string(stored[pool].GetUserData())
			require.True(t, isCurrent, "pool %s: %v", pool, stored[pool].GetDelivery())
			require.Equal(t, stored[pool].GetRevision(), stored[pool].GetDelivery().GetRevision(), pool)
		}
	})
}

func (s *subject) afterFlow() {
	if s.isIn {
		s.AwaitClaimed()
		for pool, source := range s.Sources(s.t) {
			if s.pools[pool] == nil {
				s.pools[pool] = &poolModel{}
			}
			s.pools[pool].observeSource(source)
		}
	}
	// The next flow starts only after the last push has been served. A provider that is late sees the next Cluster.
	gardenlet.Eventually(s.t, func(t *assert.CollectT) {
		classes := s.Classes(t)
		for pool, userData := range classes {
			s.requireRightUserData(t, pool, userData)
		}
		if s.IsSettled() {
			requireSame(t, classes, s.InWorker(t), "the Worker")
		}
	})
	if !s.isIn && s.IsSettled() {
		s.awaitRestored()
	}
	s.AwaitProvider()
}

func (s *subject) requireRightUserData(t require.TestingT, pool, userData string) {
	booted := s.boot(t, userData)
	if !s.isIn {
		return // Until the Worker is restored, its machines only have to boot.
	}
	stored := s.stored(t)[pool]
	require.True(t, slices.Contains(s.pools[pool].allowed, booted), "pool %s boots %.100q", pool, booted)
	isCurrent := booted == string(stored.GetUserData()) // require.Equal would print whole payloads.
	require.True(t, isCurrent, "pool %s: %v", pool, stored.GetDelivery())
	if s.IsSettled() {
		// The origin delivers stubs by default, and the destination copies.
		wantsStub := s.choice == stubs || s.choice == byLabel && s.Seed.Name == "second"
		require.Equal(t, wantsStub, linkIn(s.store, userData) != "", "whether pool %s has a stub", pool)
	}
}

func (s *subject) afterLife() {
	if s.isIn {
		s.requireNoCluster()
	}
	s.t.Logf("%d changes", len(s.log))
}
