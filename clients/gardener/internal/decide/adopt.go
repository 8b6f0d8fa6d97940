package decide

import (
	"fmt"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"
	"k8s.io/apimachinery/pkg/util/sets"

	bootstorev1 "github.com/bootstore/bootstore/gen/bootstore/v1"
	"github.com/bootstore/bootstore/internal/bootlink"
)

// CountSourceSecrets returns the number of active pools whose source is a Secret.
func CountSourceSecrets(state *State) int {
	return len(filter(state.ActivePools(), func(pool *Pool) bool { return pool.Record.Ref != nil }))
}

// FallsBackToInline reports whether a pool's inline userData serves as its source when its Secret is lost.
// It does not once the pool is adopted and pushed, because the inline bytes may be older than the Secret was.
func FallsBackToInline(pool *Pool) bool {
	adoptedAndPushed := pool.Pushed && pool.Stored != nil
	return pool.Record.Inline != "" && !adoptedAndPushed
}

// InlineIsAdopted reports whether bootstore already has the inline userData that a push replaced. If so, the saved
// copy need not be read.
func InlineIsAdopted(pool *Pool) bool {
	return pool.Pushed && strings.HasPrefix(pool.Stored.GetSource().GetDigest(), "sha256:"+pool.Record.Inline)
}

// NeedsSource reports whether a pool must be left alone when its source is lost. A pool that is adopted and pushed
// goes on without it.
func NeedsSource(pool *Pool) bool {
	return !pool.Pushed || pool.Stored == nil
}

// adoptionWrite returns the write that gives bootstore a pool's source and autoscaler options, or nil if it has
// both. The write fails if the stored pool changed meanwhile, so a slow caller cannot put an old source over a
// newer one.
func adoptionWrite(cluster string, pool *Pool) *bootstorev1.PoolWrite {
	write := optionsWrite(pool)
	if hasNewSource(cluster, pool) {
		write.Content = &bootstorev1.PoolWrite_UserData{UserData: pool.Source.Data}
		return write
	}
	if pool.Stored.GetSource() != nil && !sameOptions(write.GetAutoscaler(), pool.Stored.GetAutoscaler()) {
		return write
	}
	return nil
}

func optionsWrite(pool *Pool) *bootstorev1.PoolWrite {
	options, _ := pool.AutoscalerOptions() // NewReport names an invalid option.
	return &bootstorev1.PoolWrite{Name: pool.Name, Autoscaler: options, ExpectedRevision: new(pool.Stored.GetRevision())}
}

// droppedHotfix returns a message if a write replaces content that came through the API, or else "".
func droppedHotfix(pool *Pool, write *bootstorev1.PoolWrite) string {
	if holdsSource(pool.Stored) || write.GetUserData() == nil || pool.Source.Digest.String() == pool.Stored.GetDigest() {
		return ""
	}
	return pool.Message(fmt.Sprintf(
		"new userData from Gardener replaces revision %d, which was written in bootstore; make that change again "+
			"if it is still needed", pool.Stored.GetRevision()))
}

func hasNewSource(cluster string, pool *Pool) bool {
	if pool.Source.Data == nil || pool.Source.Digest.String() == pool.Stored.GetSource().GetDigest() {
		return false
	}
	// If a pool's own stub became its content, machines would have nothing to boot.
	return !bootlink.LeadsTo(pool.Source.Data, cluster, pool.Name)
}

// sameOptions treats nil like empty options.
func sameOptions(a, b *bootstorev1.AutoscalerOptions) bool {
	bothEmpty := proto.Size(a) == 0 && proto.Size(b) == 0
	return bothEmpty || proto.Equal(a, b)
}

// Adoption is what to do about the sources and options of a Worker's pools.
type Adoption struct {
	// Writes are to be sent to bootstore.
	Writes []*bootstorev1.PoolWrite
	// DroppedHotfixes holds, by pool name, what to say once a write has replaced a hotfix.
	DroppedHotfixes map[string]string
	// AwaitAdmission are the pools to leave alone for now.
	AwaitAdmission []*Pool
	// Timer measures how long they have waited.
	Timer Timer
}

// Adopt decides what to write to bootstore.
//
// If a stored source came from the Worker's next generation, the webhook is admitting that generation, and this
// Worker is out of date. Such a pool waits. If the cleanup delay passes, the admitted write must have failed, and
// the pool is written after all.
func Adopt(state *State, settings Settings, admission Timer, now time.Time) Adoption {
	w := state.Worker
	writes := map[*Pool]*bootstorev1.PoolWrite{}
	var ahead []*Pool
	for _, pool := range state.ActivePools() {
		writes[pool] = adoptionWrite(w.Namespace, pool)
		if writes[pool] != nil && pool.Stored.GetSource().GetGeneration() == w.Generation+1 {
			ahead = append(ahead, pool)
		}
	}
	sourceDigest := func(pool *Pool) string { return pool.Stored.GetSource().GetDigest() }
	overdue, timer := expired(admission, now, settings.CleanupDelay, ahead, sourceDigest)
	waits := sets.New(ahead...).Delete(overdue...)

	adoption := Adoption{Timer: timer, DroppedHotfixes: map[string]string{}}
	for _, pool := range state.ActivePools() {
		switch {
		case waits.Has(pool):
			adoption.AwaitAdmission = append(adoption.AwaitAdmission, pool)
		case writes[pool] != nil:
			adoption.Writes = append(adoption.Writes, writes[pool])
			if message := droppedHotfix(pool, writes[pool]); message != "" {
				adoption.DroppedHotfixes[pool.Name] = message
			}
		}
	}
	if len(adoption.Writes) == 0 && len(adoption.AwaitAdmission) == 0 {
		adoption.Writes = shootUIDWrite(state)
	}
	return adoption
}
