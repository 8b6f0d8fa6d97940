package decide

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/bootstore/bootstore/clients/gardener/internal/worker"
	bootstorev1 "github.com/bootstore/bootstore/gen/bootstore/v1"
	"github.com/bootstore/bootstore/internal/bootlink"
	"github.com/bootstore/bootstore/internal/digest"
	"github.com/bootstore/bootstore/internal/names"
)

// Settings are the operator's choices that decisions depend on. They are passed in for each Worker.
type Settings struct {
	// Stubs delivers a stub in place of a full copy, for each pool that can have one.
	Stubs bool
	// CopiesOnly means that machines cannot reach bootstore. It overrules Stubs, which a Shoot may have chosen.
	CopiesOnly bool
	// ProvidersReadRefs allows dropping inline userData where the Worker schema has both fields.
	ProvidersReadRefs bool
	// CleanupDelay is how long something must be unused before it is removed. It must outlast an admission.
	CleanupDelay time.Duration
	// Pace is the time between the turns of two Workers. See TakeTurn.
	Pace time.Duration
}

// State is what is known about one Worker. NewState fills in what the Worker itself says, and the caller adds
// what it then observes elsewhere.
type State struct {
	Worker *worker.Worker
	// Record is the Worker's source record, as it was found.
	Record worker.SourceRecord
	// Pools are in the order of the Worker's spec.
	Pools []*Pool
	// OtherPools are the cluster's pools in bootstore that the Worker does not have.
	OtherPools []*bootstorev1.Pool
	// Cluster is the namespace's Cluster object, or nil if it has none.
	Cluster *worker.Cluster
	// StoredCluster is the cluster in bootstore, or nil.
	StoredCluster *bootstorev1.Cluster
	// DroppedHotfixes has a message for each pool in which a new source has just replaced a write or a rollback.
	DroppedHotfixes []string
	// Findings has what bootstore's checks said of the sources that have just been adopted.
	Findings []string
}

// Pool is what is known about one of the Worker's pools.
type Pool struct {
	worker.PoolSpec
	// Index is the pool's position in the Worker's spec.
	Index int
	// Record says what Gardener wrote for the pool, judged by the spec as it is now.
	Record worker.PoolRecord
	// Pushed is true if the spec holds what bootstore pushed, and false if it holds what Gardener wrote.
	Pushed bool
	// Source is the userData that Gardener wrote, if it had to be read.
	Source Content
	// SecretDigest is that of the userData in Gardener's Secret. It is zero if there is no such Secret.
	SecretDigest digest.Digest
	// Stored is the pool in bootstore, or nil.
	Stored *bootstorev1.Pool
	// Problem, if set, is why the pool is left as it is.
	Problem string
	// AwaitsAdmission means that a newer version of the Worker is being admitted, which takes care of the pool.
	AwaitsAdmission bool
	// Classes are the pool's machine classes.
	Classes []*Class
	// History holds the pool's revisions, if NeedsHistory says so.
	History []*bootstorev1.Revision
	// EarlierStubs holds today's stub for each revision that EarlierStubsNeeded returns.
	EarlierStubs map[uint32][]byte

	// cloudLimit is the size of the largest userData that the cloud takes, or 0 if that is not known.
	cloudLimit int
}

// Content is userData with its digest. Data is nil if the bytes are not at hand.
type Content struct {
	Digest digest.Digest
	Data   []byte
}

// NewContent returns data with its digest.
func NewContent(data []byte) Content {
	return Content{Digest: digest.Of(data), Data: data}
}

// NewState works out for each pool whether its spec holds what Gardener wrote, or what bootstore pushed. It fails if
// the Worker's source record is damaged.
func NewState(w *worker.Worker) (*State, error) {
	record, err := w.SourceRecord()
	if err != nil {
		return nil, err
	}
	countByName := map[string]int{}
	for _, spec := range w.Spec.Pools {
		countByName[spec.Name]++
	}
	state := &State{Worker: w, Record: record}
	for index, spec := range w.Spec.Pools {
		pool := &Pool{PoolSpec: spec, Index: index, cloudLimit: cloudLimit(w.Spec.Type)}
		pool.Record, pool.Pushed = currentRecord(w.Namespace, spec, record.Pools[spec.Name])
		pool.Problem = specProblem(pool, countByName[spec.Name])
		state.Pools = append(state.Pools, pool)
	}
	return state, nil
}

// currentRecord returns a pool's record for its present spec, and whether that spec holds what bootstore pushed.
func currentRecord(cluster string, spec worker.PoolSpec, previous worker.PoolRecord) (worker.PoolRecord, bool) {
	inline := worker.Fingerprint(spec.UserData)
	inlineIsOurs := inline != "" && (inline == previous.Pushed || bootlink.LeadsTo(spec.UserData, cluster, spec.Name))
	refIsGardeners := spec.Ref != nil && !spec.HasOwnRef()
	switch {
	case refIsGardeners && inlineIsOurs:
		return worker.PoolRecord{Ref: spec.Ref, Inline: previous.Inline}, false
	case refIsGardeners:
		return worker.PoolRecord{Ref: spec.Ref, Inline: inline}, false
	case inline != "" && !inlineIsOurs:
		return worker.PoolRecord{Inline: inline}, false
	case inline == "" && spec.Ref == nil:
		return worker.PoolRecord{}, false
	default:
		return previous, true
	}
}

func specProblem(pool *Pool, poolsOfThisName int) string {
	if err := names.Check("pool", pool.Name); err != nil {
		return err.Error()
	}
	if poolsOfThisName > 1 {
		return "the Worker has several pools of this name"
	}
	if !pool.Pushed && !pool.Record.HasSource() {
		return "it has no userData"
	}
	return ""
}

// SetStored adds the cluster's pools in bootstore to the state.
func (s *State) SetStored(stored []*bootstorev1.Pool) {
	unmatched := map[string]*bootstorev1.Pool{}
	for _, pool := range stored {
		unmatched[pool.GetName()] = pool
	}
	for _, pool := range s.Pools {
		pool.Stored = unmatched[pool.Name]
		delete(unmatched, pool.Name)
		owner := pool.Stored.GetSource().GetWorker()
		if owner != "" && owner != s.Worker.Name {
			pool.Problem = fmt.Sprintf("in bootstore it belongs to Worker %q", owner)
		}
	}
	s.OtherPools = slices.Collect(maps.Values(unmatched))
}

// StoredPools returns the pools that SetStored was given.
func (s *State) StoredPools() []*bootstorev1.Pool {
	stored := slices.Clone(s.OtherPools)
	for _, pool := range s.Pools {
		if pool.Stored != nil {
			stored = append(stored, pool.Stored)
		}
	}
	return stored
}

func (s *State) poolsByName() map[string]*Pool {
	pools := map[string]*Pool{}
	for _, pool := range s.Pools {
		pools[pool.Name] = pool
	}
	return pools
}

// ActivePools returns the pools to work on: those that have no problem, and do not await an admission.
func (s *State) ActivePools() []*Pool {
	return filter(s.Pools, func(pool *Pool) bool { return pool.Problem == "" && !pool.AwaitsAdmission })
}

func filter[T any](items []T, keep func(T) bool) []T {
	var kept []T
	for _, item := range items {
		if keep(item) {
			kept = append(kept, item)
		}
	}
	return kept
}
