package records

import (
	"math/rand/v2"

	recordv1 "github.com/bootstore/bootstore/gen/bootstore/record/v1"
	"github.com/bootstore/bootstore/internal/digest"
	"github.com/bootstore/bootstore/storage/internal/schema"
	"github.com/bootstore/bootstore/storage/internal/txn"
)

// LoadGCCandidate returns a blob's candidate for collection, or nil. One that is damaged counts as none.
func LoadGCCandidate(r *txn.Reader, d digest.Digest) (*recordv1.GcCandidate, error) {
	return txn.LoadIfIntact[recordv1.GcCandidate](r, schema.GCCandidateKey(d))
}

// MarkForCollection says that a blob has lost a holder, or was stored without one. It stays at least until
// keepUntil, whatever grace period the collecting replica has. Then the collector looks for other holders.
func MarkForCollection(tx *txn.Tx, d digest.Digest, keepUntil int64) error {
	earlier, err := LoadGCCandidate(tx.Reader, d)
	if err != nil {
		return err
	}
	putGCCandidate(tx, d, earlier, keepUntil)
	ScheduleCollection(tx, keepUntil)
	return nil
}

// NoteNewHolder must be called whenever a revision begins to hold a blob.
// It stops a collection in progress from removing the blob.
func NoteNewHolder(tx *txn.Tx, d digest.Digest) error {
	if !HasGCCandidates(tx) {
		return nil
	}
	earlier, err := LoadGCCandidate(tx.Reader, d)
	if earlier != nil {
		putGCCandidate(tx, d, earlier, 0)
	}
	return err
}

// HasGCCandidates reports whether the cluster may have candidates for collection.
func HasGCCandidates(tx *txn.Tx) bool { return tx.Cluster.GetNextCollection() != 0 }

// putGCCandidate writes a candidate with a new token. It keeps the promises of the earlier one, which may be nil.
func putGCCandidate(tx *txn.Tx, d digest.Digest, earlier *recordv1.GcCandidate, keepUntil int64) {
	tx.Put(schema.GCCandidateKey(d), &recordv1.GcCandidate{
		Time:      earlier.GetTime(),
		KeepUntil: max(earlier.GetKeepUntil(), keepUntil),
		Token:     rand.Uint64() | 1,
	})
}

// ScheduleCollection notes in the cluster's record that the collector has work at the given time.
func ScheduleCollection(tx *txn.Tx, at int64) {
	if next := tx.Cluster.GetNextCollection(); next == 0 || at < next {
		tx.Cluster.NextCollection = at
	}
	tx.Cluster.GcToken = rand.Uint64()
}
