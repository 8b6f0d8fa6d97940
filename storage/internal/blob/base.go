package blob

import (
	"bytes"
	"cmp"
	"slices"

	recordv1 "github.com/bootstore/bootstore/gen/bootstore/record/v1"
	"github.com/bootstore/bootstore/internal/digest"
	"github.com/bootstore/bootstore/storage/internal/delta"
	"github.com/bootstore/bootstore/storage/internal/schema"
	"github.com/bootstore/bootstore/storage/internal/txn"
)

const (
	// maxBases is how many bases a cluster remembers for new blobs to try.
	maxBases = 32
	// maxBaseBytes bounds the content that one write compares itself with.
	maxBaseBytes = 20 << 20
	// minLikeness is the share of a blob that a base must seem to hold to be worth a trial.
	minLikeness = 0.2
	// maxTrials is how many of the likeliest bases get a real delta.
	maxTrials = 6
	// closeMatch is the length of a delta that no other base would shorten much.
	closeMatch = 80
	// maxSplits bounds how often the waste that calls for a new base doubles.
	// Where new bases do not help, they then add a sixteenth to the stored size.
	maxSplits = 4
)

// encode writes data as a delta against the best base, or whole, as a new base.
//
// Pools fall into families, such as one for each base64 alignment, and a delta across families is
// small but not tiny. So a base counts the bytes that its deltas waste. Once those would have paid for
// another base, the next blob becomes one, which is called a split.
func (s *Store) encode(tx *txn.Tx, d digest.Digest, data, previous []byte) error {
	if err := preferBaseOf(tx, previous); err != nil {
		return err
	}
	base, deltaFrame, err := s.bestDelta(tx, data)
	if err != nil {
		return err
	}
	if base == nil {
		return s.putWhole(tx, d, data, 0)
	}

	baseRecord, err := LoadRecord(tx.Reader, digest.FromBytes(base.GetDigest()))
	if err != nil {
		return err
	}
	baseCost := frameSize(baseRecord)
	base.Waste += uint32(max(0, len(deltaFrame)-closeMatch))
	preferBase(tx, base)
	wastesLittle := int(base.GetWaste()) <= baseCost<<base.GetSplits()
	if wastesLittle && (len(deltaFrame) < baseCost/2 || len(deltaFrame) < len(packFrame(data))*3/4) {
		return s.putSealed(tx, d, len(data), base.GetDigest(), deltaFrame)
	}
	base.Waste = 0
	base.Splits = min(base.GetSplits()+1, maxSplits)
	return s.putWhole(tx, d, data, base.GetSplits())
}

// putWhole writes data without a base, and makes it a base for others unless it is tiny.
func (s *Store) putWhole(tx *txn.Tx, d digest.Digest, data []byte, splits uint32) error {
	if len(data) > 2*closeMatch {
		preferBase(tx, &recordv1.Base{Digest: d[:], Size: uint32(len(data)), Splits: splits})
		s.markVerified(tx, d, data)
	}
	return s.putSealed(tx, d, len(data), nil, packFrame(data))
}

// preferBaseOf makes the base of a pool's previous content the first to try.
func preferBaseOf(tx *txn.Tx, previous []byte) error {
	if previous == nil {
		return nil
	}
	record, err := LoadRecord(tx.Reader, digest.FromBytes(previous))
	if err != nil && !IsLost(err) {
		return err
	}
	if !Exists(record) {
		return nil
	}
	base := &recordv1.Base{Digest: previous, Size: record.GetSize()}
	if record.GetBase() != nil {
		base.Digest = record.GetBase()
	}
	if i := slices.IndexFunc(tx.Cluster.GetBases(), hasDigest(base.GetDigest())); i >= 0 {
		base = tx.Cluster.GetBases()[i]
	}
	preferBase(tx, base)
	return nil
}

func hasDigest(d []byte) func(*recordv1.Base) bool {
	return func(base *recordv1.Base) bool { return bytes.Equal(base.GetDigest(), d) }
}

// preferBase puts a base first among those that the cluster remembers.
func preferBase(tx *txn.Tx, base *recordv1.Base) {
	forgetBase(tx, base.GetDigest())
	bases := slices.Insert(tx.Cluster.GetBases(), 0, base)
	tx.Cluster.Bases = bases[:min(len(bases), maxBases)]
}

func forgetBase(tx *txn.Tx, d []byte) {
	tx.Cluster.Bases = slices.DeleteFunc(tx.Cluster.GetBases(), hasDigest(d))
}

// similarBase is a base that seems to hold a part of new content.
type similarBase struct {
	record   *recordv1.Base
	index    *delta.Base
	likeness float64
}

// similarBases returns the bases that resemble data, the likeliest first.
func (s *Store) similarBases(tx *txn.Tx, data []byte) ([]similarBase, error) {
	var found []similarBase
	bytesLeft := maxBaseBytes
	for _, record := range tx.Cluster.GetBases() {
		size := int(record.GetSize())
		if size > bytesLeft || size < len(data)/4 || size > len(data)*16 {
			continue
		}
		bytesLeft -= size
		index, err := s.indexOf(tx, digest.FromBytes(record.GetDigest()))
		if IsLost(err) {
			continue
		}
		if err != nil {
			return nil, err
		}
		if likeness := index.Likeness(data); likeness >= minLikeness {
			found = append(found, similarBase{record: record, index: index, likeness: likeness})
		}
	}
	slices.SortStableFunc(found, func(a, b similarBase) int { return cmp.Compare(b.likeness, a.likeness) })
	return found[:min(len(found), maxTrials)], nil
}

// indexOf returns a base for comparing. It may come from the cache, since only the winner needs verifying.
func (s *Store) indexOf(tx *txn.Tx, d digest.Digest) (*delta.Base, error) {
	if index, ok := txn.Local[verifiedSet](tx).bases[d]; ok {
		return index, nil
	}
	return s.cachedBases(tx.Reader)(d, 0)
}

// bestDelta returns a verified base and the frame of data against it, or nil if no base helps.
func (s *Store) bestDelta(tx *txn.Tx, data []byte) (*recordv1.Base, []byte, error) {
	for {
		found, err := s.similarBases(tx, data)
		if err != nil {
			return nil, nil, err
		}
		base, body := shortestDelta(found, data)
		if base == nil {
			return nil, nil, nil
		}
		isUsable, err := s.isUsableBase(tx, digest.FromBytes(base.GetDigest()))
		if err != nil {
			return nil, nil, err
		}
		if isUsable {
			return base, packFrame(body), nil
		}
		forgetBase(tx, base.GetDigest())
	}
}

// isUsableBase reports whether the backend has a base undamaged, and the collector is not about to remove it.
func (s *Store) isUsableBase(tx *txn.Tx, d digest.Digest) (bool, error) {
	if tx.Cluster.GetNextCollection() != 0 {
		candidate, err := txn.Load[recordv1.GcCandidate](tx.Reader, schema.GCCandidateKey(d))
		if IsLost(err) || candidate.GetCondemned() {
			return false, nil
		}
		if err != nil {
			return false, err
		}
	}
	_, err := s.verifiedBases(tx)(d, 0)
	if IsLost(err) {
		return false, nil
	}
	return err == nil, err
}

func shortestDelta(bases []similarBase, data []byte) (best *recordv1.Base, shortest []byte) {
	limit := len(data) * 3 / 4
	for _, base := range bases {
		body, ok := base.index.Encode(data, limit)
		if !ok {
			continue
		}
		best, shortest = base.record, body
		if len(body) <= closeMatch {
			break
		}
		limit = len(body) - 1
	}
	return best, shortest
}
