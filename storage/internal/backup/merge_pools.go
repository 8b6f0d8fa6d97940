package backup

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"sort"

	"google.golang.org/protobuf/proto"

	recordv1 "github.com/bootstore/bootstore/gen/bootstore/record/v1"
	"github.com/bootstore/bootstore/internal/digest"
	"github.com/bootstore/bootstore/internal/errdefs"
	"github.com/bootstore/bootstore/storage/internal/blob"
	"github.com/bootstore/bootstore/storage/internal/records"
	"github.com/bootstore/bootstore/storage/internal/schema"
	"github.com/bootstore/bootstore/storage/internal/txn"
)

// poolsPerStep allows for the reads from the backend that each pool needs.
const poolsPerStep = 100

// mergePools restores pools and tombstones, in steps.
func (s *spaceRestorer) mergePools(backup *txn.Reader) error {
	cluster, err := txn.Load[recordv1.Cluster](backup, schema.ClusterKey)
	if err != nil {
		return err
	}
	// A dry run forgets each step's writes, so it must count the new pools itself.
	newPools := 0
	for poolNames := range slices.Chunk(s.savedPoolNames(), poolsPerStep) {
		var waiting []savedPool
		for _, name := range poolNames {
			saved, err := s.loadSavedPool(backup, name)
			if err != nil {
				return err
			}
			// A cluster that was being deleted during the backup may still have had pools.
			if !saved.IsLive() || records.ClusterExists(cluster) {
				waiting = append(waiting, saved)
			}
		}
		for len(waiting) > 0 {
			var finished, added int
			err := s.step(backup.Context(), records.PoolKeys(poolNames...), func(m *merger) (err error) {
				before := int(m.tx.Cluster.GetPools())
				finished, err = m.mergeSomePools(waiting)
				if err != nil {
					return err
				}
				added = int(m.tx.Cluster.GetPools()) - before
				return records.CheckPoolCount(before + newPools + added)
			})
			if err != nil {
				return err
			}
			waiting = waiting[finished:]
			if len(waiting) > 0 {
				waiting[0].isUnderWay = true
			}
			if s.options.DryRun {
				newPools += added
			}
		}
	}
	return nil
}

// mergeSomePools restores pools until the step is full, and returns how many of them are finished.
// It has begun the next one.
func (m *merger) mergeSomePools(pools []savedPool) (int, error) {
	room := txn.StepSize
	for i, saved := range pools {
		stored, err := m.mergePool(saved)
		if err != nil {
			return 0, err
		}
		if m.options.DryRun || !saved.IsLive() || !stored.GetRestoring() {
			continue
		}
		used, err := m.extendHistory(stored, saved, room)
		if err != nil {
			return 0, err
		}
		if stored.GetRestoring() {
			return i, nil
		}
		room -= used
	}
	return len(pools), nil
}

// mergePool brings a pool's record in line with the backup, and returns it. Earlier revisions may still be missing.
func (m *merger) mergePool(saved savedPool) (records.Pool, error) {
	stored, err := records.LoadPool(m.tx.Reader, saved.Name)
	if err != nil || saved.isUnderWay {
		return stored, err
	}
	if saved.IsLive() && (!stored.IsLive() || !saved.isRestoredAs(stored)) {
		return m.replacePool(stored, saved)
	}

	before := proto.CloneOf(stored.Pool)
	if stored.IsLive() {
		stored.Links = records.WithRevocationsOf(stored.GetLinks(), saved.GetLinks())
	} else {
		stored.Links = mergeLinks(stored.GetLinks(), saved.GetLinks())
	}
	if saved.HighestRevision() > stored.HighestRevision() {
		stored.LastRevision = saved.HighestRevision()
		if !stored.IsLive() {
			stored.LastCurrent = saved.GetLastCurrent()
		}
	}
	if !proto.Equal(before, stored.Pool) {
		records.SavePool(m.tx, stored, recordv1.Event_KIND_LINKS_REVOKED)
	}
	return stored, nil
}

// mergeLinks keeps the revocations of both sides, and the deletions of the side that knows the later epoch.
func mergeLinks(stored, saved *recordv1.Links) *recordv1.Links {
	if records.LinkEpoch(saved) > records.LinkEpoch(stored) {
		return records.WithRevocationsOf(saved, stored)
	}
	return records.WithRevocationsOf(stored, saved)
}

// replacePool makes the saved pool current. It has no earlier revisions yet.
func (m *merger) replacePool(stored records.Pool, saved savedPool) (records.Pool, error) {
	if !m.options.DryRun && !records.ClusterExists(m.tx.Cluster) {
		return stored, errdefs.Unavailable.Errorf("it was deleted during the restore: run that again")
	}
	next := stored
	next.Pool = proto.CloneOf(saved.Pool.Pool)
	next.Serial = stored.GetSerial()
	// The machines of a rollout have long booted, and their reports went to the store that made the backup.
	next.Rollout = nil
	for _, kind := range stored.GetFollowers() {
		next.AddFollower(kind)
	}
	// The links that the saved pool handed out work again, unless they were revoked.
	next.Links = records.UndeleteLinks(mergeLinks(stored.GetLinks(), saved.GetLinks()), records.LinkEpoch(saved.GetLinks()))
	if err := m.numberCurrent(next, stored, saved); err != nil {
		return stored, err
	}
	next.Pruned = next.Revision() - 1
	next.Restoring = true

	if stored.IsLive() {
		next.Fetches = stored.GetFetches()
		next.Delivery = stored.GetDelivery()
		if err := m.checkOverwrite(fmt.Sprintf("pool %q", stored.Name)); err != nil {
			return stored, err
		}
		if err := records.DropHistory(m.tx, stored, m.graceEnd()); err != nil {
			return stored, err
		}
	} else {
		records.CountNewPool(m.tx)
	}
	m.stepCounts.Pools++
	records.SavePool(m.tx, next, recordv1.Event_KIND_POOL_CHANGED)
	return next, m.holdContent([]*recordv1.Revision{next.GetCurrent()})
}

// numberCurrent keeps a precondition on an old revision number from passing for other content. The saved revision
// keeps its number if the store has never used that, or used it for the same content. Otherwise it gets a new one.
func (m *merger) numberCurrent(next, stored records.Pool, saved savedPool) error {
	highest := max(stored.HighestRevision(), saved.HighestRevision())
	known := stored.GetLastCurrent()
	if stored.HasRevision(saved.Revision()) {
		var err error
		known, err = records.Revision(m.tx.Reader, stored, saved.Revision())
		if err != nil && !errors.Is(err, errdefs.Damaged) {
			return err
		}
	}
	isSame := known.GetNumber() == saved.Revision() && bytes.Equal(known.GetDigest(), saved.GetCurrent().GetDigest())
	if saved.Revision() <= stored.HighestRevision() && !isSame {
		next.Current = saved.currentAs(highest + 1)
		next.AddGap(saved.Revision(), next.Revision())
	}
	next.LastRevision = 0
	if highest > next.Revision() {
		next.LastRevision = highest
	}
	return nil
}

// extendHistory gives a restored pool up to limit of its earlier revisions, going back from those that it has.
// It first sweeps the revisions that were replaced, whose numbers may be the same. It returns the records used.
func (m *merger) extendHistory(pool records.Pool, saved savedPool, limit int) (int, error) {
	swept, isSwept, err := records.Sweep(m.tx, pool, limit)
	if err != nil || !isSwept {
		return swept, err
	}
	firstPresent := sort.Search(len(saved.revisions), func(i int) bool { return saved.revisions[i].GetNumber() > pool.GetPruned() })
	missing := saved.revisions[:firstPresent]
	added := missing[max(0, len(missing)-(limit-swept)):]
	for _, revision := range added {
		m.tx.Put(schema.RevisionKey(pool.Name, revision.GetNumber()), revision)
	}
	if len(added) == len(missing) {
		pool.Pruned = saved.GetPruned()
		pool.Restoring = false
	} else if len(added) > 0 {
		pool.Pruned = added[0].GetNumber() - 1
	}
	records.SavePoolQuietly(m.tx, pool)
	return swept + len(added), m.holdContent(added)
}

// holdContent checks that the content of restored revisions is still there, and takes it off the collector's list.
func (m *merger) holdContent(revisions []*recordv1.Revision) error {
	if m.options.DryRun {
		return nil
	}
	digests := make([]digest.Digest, len(revisions))
	for i, revision := range revisions {
		digests[i] = digest.FromBytes(revision.GetDigest())
	}
	if err := m.tx.Prefetch(schema.KeysOf(digests, schema.BlobKey)...); err != nil {
		return err
	}
	for _, d := range digests {
		// Like a new token, deleting the candidate stops a collection in progress.
		m.tx.Delete(schema.GCCandidateKey(d))
		if _, wasInBackup := m.written[[8]byte(d[:])]; !wasInBackup {
			continue
		}
		record, err := blob.LoadRecord(m.tx.Reader, d)
		if err != nil {
			return err
		}
		if !blob.Exists(record) {
			return errdefs.Unavailable.Errorf("content was collected during the restore: run it again")
		}
	}
	return nil
}
