package storage

import (
	"context"

	recordv1 "github.com/bootstore/bootstore/gen/bootstore/record/v1"
)

// Usage is what a cluster holds, and what that costs.
type Usage struct {
	// LogicalBytes adds up the sizes of all held revisions.
	LogicalBytes uint64
	// StoredBytes adds up the cluster's keys, values and log entries.
	StoredBytes             uint64
	Pools, Revisions, Blobs uint32
}

// logKeySize is the size of a Position.
const logKeySize = 12

// Usage measures a cluster. Writes that run meanwhile may be counted in part.
func (s *Store) Usage(ctx context.Context, cluster string) (Usage, error) {
	rec, err := s.Cluster(ctx, cluster)
	if err != nil {
		return Usage{}, err
	}
	usage, v := Usage{Pools: rec.GetPools()}, s.glance(ctx, cluster)
	count := func(name string, size int) { usage.StoredBytes += uint64(1 + len(name) + size) }
	for _, table := range []Table{tableCluster, tablePools, tableRevisions, tableReleases, tableBlobs} {
		if err := v.scan(table, func(name string, value []byte) error {
			if count(name, len(value)); table != tableBlobs {
				return nil
			}
			if blob, err := decode[recordv1.Blob](Key{table, name}, value); err == nil && !isTombstone(blob) {
				if usage.Blobs++; blob.GetFrameSize() > 0 {
					count(name, int(blob.GetFrameSize()))
				}
			}
			return nil
		}); err != nil {
			return Usage{}, err
		}
	}
	if err := v.eachRevision(func(_ string, revision *recordv1.Revision) {
		usage.Revisions++
		usage.LogicalBytes += uint64(revision.GetSize())
	}); err != nil {
		return Usage{}, err
	}
	logged, err := s.loggedBytes(ctx, cluster)
	usage.StoredBytes += logged
	return usage, err
}

func (s *Store) loggedBytes(ctx context.Context, cluster string) (total uint64, err error) {
	for offset := uint64(0); ; {
		entries, err := s.backend.Entries(ctx, PartitionOf(cluster), offset, logReadLimit)
		for _, entry := range entries {
			if change, err := decodeChange(entry); err == nil && change.GetSpace() == cluster {
				total += uint64(logKeySize + len(entry.Data))
			}
			offset = entry.End.Offset + 1
		}
		if err != nil || len(entries) < logReadLimit {
			return total, err
		}
	}
}
