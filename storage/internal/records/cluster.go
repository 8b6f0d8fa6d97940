// Package records reads and changes the records of clusters, pools, revisions and tokens within a
// transaction, and keeps them in step with each other. The store's operations and restores share it.
package records

import (
	"google.golang.org/protobuf/proto"

	recordv1 "github.com/bootstore/bootstore/gen/bootstore/record/v1"
	"github.com/bootstore/bootstore/internal/errdefs"
	"github.com/bootstore/bootstore/storage/internal/schema"
	"github.com/bootstore/bootstore/storage/internal/txn"
)

// AdmitFunc may complete or refuse the next settings of a cluster.
type AdmitFunc func(old, next *recordv1.Settings, creating bool) error

// ClusterExists reports whether a record, which may be nil, is that of a cluster that is not deleted.
func ClusterExists(cluster *recordv1.Cluster) bool { return cluster.GetCreateTime() != 0 }

// ClusterNotFound returns the error for a cluster that does not exist.
func ClusterNotFound(name string) error {
	return errdefs.NotFound.Errorf("there is no cluster %q", name)
}

// LiveCluster returns the record of the reader's cluster, which must exist.
func LiveCluster(r *txn.Reader) (*recordv1.Cluster, error) {
	cluster, err := txn.Load[recordv1.Cluster](r, schema.ClusterKey)
	if err != nil {
		return nil, err
	}
	if !ClusterExists(cluster) {
		return nil, ClusterNotFound(r.Space())
	}
	return cluster, nil
}

// ClaimCluster gives the cluster an owner's UID, unless that is "". It fails if the cluster has another.
func ClaimCluster(tx *txn.Tx, ownerUID string) error {
	if ownerUID == "" {
		return nil
	}
	if stored := tx.Cluster.GetOwnerUid(); stored != "" && stored != ownerUID {
		return errdefs.OtherOwner.Errorf("cluster %q belongs to another owner", tx.Space())
	}
	tx.Cluster.OwnerUid = ownerUID
	return nil
}

// SetReleaseTime says when the collector is to release the cluster. The time 0 calls that off.
func SetReleaseTime(tx *txn.Tx, at int64) {
	if tx.Cluster.GetReleaseTime() != at {
		tx.Cluster.ReleaseTime = at
		tx.Emit(&recordv1.Event{Kind: recordv1.Event_KIND_CLUSTER_CHANGED})
	}
}

// EnsureCluster creates the cluster unless it exists, and puts it in region unless that is "".
func EnsureCluster(tx *txn.Tx, region string, admit AdmitFunc) error {
	isInRegion := region == "" || region == tx.Cluster.GetSettings().GetRegion()
	if ClusterExists(tx.Cluster) && tx.Cluster.GetDeletion() == 0 && isInRegion {
		return nil
	}
	settings := copySettings(tx.Cluster.GetSettings())
	settings.Region = region
	return PutCluster(tx, settings, admit)
}

// PutCluster creates the cluster or replaces its settings. An empty region keeps the current one.
func PutCluster(tx *txn.Tx, settings *recordv1.Settings, admit AdmitFunc) error {
	if tx.Cluster.GetDeletion() != 0 {
		return errdefs.Unavailable.Errorf(
			"cluster %q is being deleted: try again soon, or delete it again to finish that now", tx.Space())
	}
	old, next := tx.Cluster.GetSettings(), copySettings(settings)
	if next.GetRegion() == "" {
		next.Region = old.GetRegion()
	}
	if old.GetRegion() != "" && old.GetRegion() != next.GetRegion() {
		return errdefs.Refused.Errorf("cluster %q is in region %q, and a region cannot change", tx.Space(), old.GetRegion())
	}
	creating := !ClusterExists(tx.Cluster)
	if err := admit(old, next, creating); err != nil {
		return err
	}
	if proto.Equal(tx.Cluster, &recordv1.Cluster{OwnerUid: tx.Cluster.GetOwnerUid()}) {
		tx.Cluster.TombstonesMoved = true // a new space has none of format 1
	}
	if creating {
		tx.Cluster.CreateTime = tx.Now
	} else if proto.Equal(next, old) {
		return nil
	}
	tx.Cluster.Settings = next
	tx.Emit(&recordv1.Event{Kind: recordv1.Event_KIND_CLUSTER_CHANGED})
	return nil
}

// copySettings returns a deep copy, which is empty if settings is nil.
func copySettings(settings *recordv1.Settings) *recordv1.Settings {
	copied := &recordv1.Settings{}
	proto.Merge(copied, settings)
	return copied
}
