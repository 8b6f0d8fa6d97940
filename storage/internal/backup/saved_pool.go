package backup

import (
	"cmp"
	"maps"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	recordv1 "github.com/bootstore/bootstore/gen/bootstore/record/v1"
	"github.com/bootstore/bootstore/storage/internal/records"
	"github.com/bootstore/bootstore/storage/internal/schema"
	"github.com/bootstore/bootstore/storage/internal/txn"
)

// savedPool is a pool or a tombstone as a backup has it.
type savedPool struct {
	records.Pool
	// revisions holds all its revisions, oldest first.
	revisions []*recordv1.Revision
	// isUnderWay says that an earlier step has made it current, and only its history is still incomplete.
	isUnderWay bool
}

// savedPoolNames returns the sorted names of the backup's pools and tombstones.
func (s *spaceRestorer) savedPoolNames() []string {
	var found []string
	for _, key := range slices.Concat(s.savedKeys(schema.Pools), s.savedKeys(schema.DeletedPools)) {
		found = append(found, key.Name)
	}
	slices.Sort(found)
	return slices.Compact(found)
}

// loadSavedPool reads a pool from the backup. A revision that the backup lacks, because it was
// damaged or was dropped during the backup, becomes a gap in the pool's history.
func (s *spaceRestorer) loadSavedPool(backup *txn.Reader, name string) (savedPool, error) {
	pool, err := records.LoadPool(backup, name)
	if err != nil || !pool.IsLive() {
		return savedPool{Pool: pool}, err
	}
	// The tombstone may be newer than the pool, and so have later revocations.
	tombstone, err := txn.Load[recordv1.Pool](backup, schema.DeletedPoolKey(name))
	if err != nil {
		return savedPool{}, err
	}
	pool.Links = records.WithRevocationsOf(pool.GetLinks(), tombstone.GetLinks())

	saved := savedPool{Pool: pool}
	for packed := s.histories[name]; len(packed) > 0; {
		value, length := protowire.ConsumeBytes(packed)
		packed = packed[length:]
		revision := &recordv1.Revision{}
		if proto.Unmarshal(value, revision) != nil {
			continue
		}
		if number := revision.GetNumber(); number != pool.Revision() && pool.HasRevision(number) {
			saved.revisions = append(saved.revisions, revision)
		}
	}
	slices.SortFunc(saved.revisions, func(a, b *recordv1.Revision) int { return cmp.Compare(a.GetNumber(), b.GetNumber()) })
	saved.revisions = slices.CompactFunc(saved.revisions, func(a, b *recordv1.Revision) bool {
		return a.GetNumber() == b.GetNumber()
	})

	saved.revisions = append(saved.revisions, pool.GetCurrent())

	saved.Gaps = nil
	previous := saved.GetPruned()
	for _, revision := range saved.revisions {
		saved.AddGap(previous, revision.GetNumber())
		previous = revision.GetNumber()
	}
	return saved, nil
}

// isRestoredAs reports whether a stored pool is this one, or is what a restore makes of it.
func (p savedPool) isRestoredAs(stored records.Pool) bool {
	// What machines have done since the backup is no difference.
	current := proto.CloneOf(stored.GetCurrent())
	current.Activity = p.GetCurrent().GetActivity()
	return (proto.Equal(current, p.GetCurrent()) || proto.Equal(current, p.currentAs(stored.Revision()))) &&
		proto.Equal(&recordv1.Pool{BootOutput: stored.BootOutput}, &recordv1.Pool{BootOutput: p.BootOutput}) &&
		(stored.GetRestoring() || stored.GetPruned() == p.GetPruned()) &&
		proto.Equal(stored.GetSource(), p.GetSource()) &&
		maps.Equal(stored.GetAutoscaler(), p.GetAutoscaler())
}

// currentAs returns the current revision under a new number, as a rollback to it.
func (p savedPool) currentAs(number uint32) *recordv1.Revision {
	revision := proto.CloneOf(p.GetCurrent())
	revision.Number = number
	revision.RollbackOf = p.Revision()
	return revision
}
