package decide

import (
	"fmt"
	"maps"
	"slices"
	"time"

	bootstorev1 "github.com/bootstore/bootstore/gen/bootstore/v1"
)

// Hotfix is content that was written in bootstore in place of a pool's source. It is stored data: a Shoot's
// Extension carries it to the next seed.
type Hotfix struct {
	// Digest is that of the content, and Source that of the userData from Gardener that it stands in for.
	Digest string `json:"digest"`
	Source string `json:"source"`
	Size   uint32 `json:"size"`
}

// Hotfixes holds hotfixes by pool name.
type Hotfixes map[string]Hotfix

// holdsSource reports whether a pool's current revision has the content that Gardener wrote.
func holdsSource(stored *bootstorev1.Pool) bool {
	return stored.GetDigest() == stored.GetSource().GetDigest()
}

func hasHotfix(stored *bootstorev1.Pool) bool {
	return stored.GetSource() != nil && !holdsSource(stored)
}

// SavedHotfixes is the list of hotfixes that a Shoot's Extension keeps. It is stored data.
type SavedHotfixes struct {
	Hotfixes Hotfixes `json:"hotfixes"`
	// AsOf is the time of the latest revision that any pool had, by the store's clock.
	AsOf time.Time `json:"asOf"`
}

// HotfixesOf returns the hotfixes among a cluster's pools, in the form that its Extension keeps.
func HotfixesOf(stored []*bootstorev1.Pool) SavedHotfixes {
	saved := SavedHotfixes{Hotfixes: Hotfixes{}}
	for _, pool := range stored {
		if hasHotfix(pool) {
			saved.Hotfixes[pool.GetName()] = Hotfix{Digest: pool.GetDigest(), Source: pool.GetSource().GetDigest(), Size: pool.GetSize()}
		}
		if isNewerThan(pool, saved.AsOf) {
			saved.AsOf = pool.GetUpdateTime().AsTime()
		}
	}
	return saved
}

func isNewerThan(stored *bootstorev1.Pool, t time.Time) bool {
	return stored.GetUpdateTime().AsTime().After(t)
}

// LostHotfixes returns those of the hotfixes saved in this seed that its store has lost. Only after a loss does a pool
// start at revision 1 again: a deletion keeps the numbers, and a restore keeps the times.
func LostHotfixes(state *State, saved SavedHotfixes) Hotfixes {
	lost := Hotfixes{}
	for _, pool := range state.Pools {
		hotfix, isSaved := saved.Hotfixes[pool.Name]
		if isSaved && pool.Stored.GetRevision() == 1 && isNewerThan(pool.Stored, saved.AsOf) {
			lost[pool.Name] = hotfix
		}
	}
	return lost
}

// HotfixImport is what to do with hotfixes that were saved from another store, or before this one lost its data.
type HotfixImport struct {
	// Writes bring this store in line with them.
	Writes []*bootstorev1.PoolWrite
	// Dropped has a message for each one that does not apply here.
	Dropped []string
	// Waits means that a pool is still being admitted, so its hotfix must be looked at again.
	Waits bool
}

// ImportHotfixes decides about saved hotfixes. Contents holds their bytes by pool name, as far as those came along.
// The state must have the stored pools, with the sources adopted.
//
// The latest change wins. A hotfix gives way to a new source, and to a later write in this store. It replaces an
// earlier write, which is left from when the Shoot was last in this seed.
func ImportHotfixes(state *State, saved SavedHotfixes, contents map[string][]byte) HotfixImport {
	pools := state.poolsByName()
	var result HotfixImport
	for _, name := range slices.Sorted(maps.Keys(saved.Hotfixes)) {
		hotfix := saved.Hotfixes[name]
		pool := pools[name]
		drop := func(cause string) {
			const format = "pool %.63q: what was written in an earlier bootstore is dropped, because %s; " +
				"make that change again if it is still needed"
			result.Dropped = append(result.Dropped, fmt.Sprintf(format, name, cause))
		}
		switch {
		case pool != nil && pool.AwaitsAdmission:
			result.Waits = true
		case pool == nil || pool.Stored.GetSource() == nil:
			drop("this seed has not adopted the pool")
		case pool.Stored.GetDigest() == hotfix.Digest, pool.isWrittenByAPI() && isNewerThan(pool.Stored, saved.AsOf):
			continue
		case pool.Stored.GetSource().GetDigest() != hotfix.Source:
			drop("Gardener has since written other userData")
		case NewContent(contents[name]).Digest.String() != hotfix.Digest:
			drop("its content did not come along")
		default:
			result.Writes = append(result.Writes, &bootstorev1.PoolWrite{
				Name:             name,
				Content:          &bootstorev1.PoolWrite_UserData{UserData: contents[name]},
				ExpectedRevision: new(pool.Stored.GetRevision()),
			})
		}
	}
	return result
}

// UndoneHotfixes returns the writes that give pools their source back, because the Shoot has returned from a seed in
// which their hotfix was undone.
func UndoneHotfixes(state *State, saved SavedHotfixes) []*bootstorev1.PoolWrite {
	var writes []*bootstorev1.PoolWrite
	for _, pool := range state.ActivePools() {
		_, isSaved := saved.Hotfixes[pool.Name]
		if !isSaved && hasHotfix(pool.Stored) && !isNewerThan(pool.Stored, saved.AsOf) {
			writes = append(writes, &bootstorev1.PoolWrite{
				Name:             pool.Name,
				Content:          &bootstorev1.PoolWrite_Digest{Digest: pool.Stored.GetSource().GetDigest()},
				ExpectedRevision: new(pool.Stored.GetRevision()),
			})
		}
	}
	return writes
}
