package decide

import (
	"fmt"
	"maps"
	"slices"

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

func hasHotfix(stored *bootstorev1.Pool) bool {
	return stored.GetSource() != nil && stored.GetSource().GetDigest() != stored.GetDigest()
}

// HotfixesOf returns the hotfixes among pools in bootstore.
func HotfixesOf(stored []*bootstorev1.Pool) Hotfixes {
	hotfixes := Hotfixes{}
	for _, pool := range stored {
		if hasHotfix(pool) {
			hotfixes[pool.GetName()] = Hotfix{Digest: pool.GetDigest(), Source: pool.GetSource().GetDigest(), Size: pool.GetSize()}
		}
	}
	return hotfixes
}

// Arrival is what to do with the hotfixes that a Shoot has brought from its last seed.
type Arrival struct {
	// Writes put them into this seed's store.
	Writes []*bootstorev1.PoolWrite
	// Dropped has a message for each one that does not apply here.
	Dropped []string
	// Waits means that a pool is still being admitted, so its hotfix must be looked at again.
	Waits bool
}

// Arrive decides about hotfixes that have arrived. Contents holds their bytes by pool name, as far as those came
// along. The state must have the stored pools, with the sources adopted.
//
// As in one seed, the latest change wins: a hotfix gives way to a new source, and to any write in this store.
func Arrive(state *State, arrived Hotfixes, contents map[string][]byte) Arrival {
	pools := map[string]*Pool{}
	for _, pool := range state.Pools {
		pools[pool.Name] = pool
	}
	var arrival Arrival
	for _, name := range slices.Sorted(maps.Keys(arrived)) {
		hotfix, pool := arrived[name], pools[name]
		drop := func(cause string) {
			const format = "pool %.63q: what was written in the last seed's bootstore is dropped, because %s; " +
				"make that change again if it is still needed"
			arrival.Dropped = append(arrival.Dropped, fmt.Sprintf(format, name, cause))
		}
		switch {
		case pool != nil && pool.AwaitsAdmission:
			arrival.Waits = true
		case pool == nil || pool.Stored.GetSource() == nil:
			drop("this seed has not adopted the pool")
		case pool.isWrittenByAPI() || pool.Stored.GetDigest() == hotfix.Digest:
			continue
		case pool.Stored.GetSource().GetDigest() != hotfix.Source:
			drop("Gardener wrote other userData in this seed")
		case NewContent(contents[name]).Digest.String() != hotfix.Digest:
			drop("its content did not come along")
		default:
			arrival.Writes = append(arrival.Writes, &bootstorev1.PoolWrite{
				Name:             name,
				Content:          &bootstorev1.PoolWrite_UserData{UserData: contents[name]},
				ExpectedRevision: new(pool.Stored.GetRevision()),
			})
		}
	}
	return arrival
}
