package backup

import (
	"cmp"

	"google.golang.org/protobuf/proto"

	recordv1 "github.com/bootstore/bootstore/gen/bootstore/record/v1"
	"github.com/bootstore/bootstore/internal/errdefs"
	"github.com/bootstore/bootstore/storage/internal/records"
	"github.com/bootstore/bootstore/storage/internal/schema"
	"github.com/bootstore/bootstore/storage/internal/txn"
)

// merger brings records from a backup into one transaction.
type merger struct {
	*spaceRestorer
	tx *txn.Tx
	// stepCounts count what the transaction writes.
	stepCounts Counts
}

func (m *merger) graceEnd() int64 { return m.tx.Now + m.Grace.Milliseconds() }

// checkOverwrite fails unless the restore may replace existing records.
func (m *merger) checkOverwrite(what string) error {
	if !m.options.Overwrite {
		return errdefs.Exists.Errorf("%s differs from the backup's: restore with overwrite to replace it", what)
	}
	m.stepCounts.Overwritten++
	return nil
}

func (m *merger) mergeCluster(backup *txn.Reader) error {
	saved, err := txn.Load[recordv1.Cluster](backup, schema.ClusterKey)
	if err != nil || !records.ClusterExists(saved) {
		return err
	}
	m.stepCounts.Clusters++
	if stored := m.tx.Cluster.GetSettings(); proto.Size(stored) > 0 && !proto.Equal(stored, saved.GetSettings()) {
		if err := m.checkOverwrite("the cluster's settings"); err != nil {
			return err
		}
	}
	existed := records.ClusterExists(m.tx.Cluster)
	if err := records.PutCluster(m.tx, saved.GetSettings(), m.Admit); err != nil {
		return err
	}
	if !existed {
		m.tx.Cluster.CreateTime = saved.GetCreateTime()
	}
	// A release that is overdue would take away at once what the restore has brought back.
	if !existed && saved.GetReleaseTime() > m.tx.Now {
		records.SetReleaseTime(m.tx, saved.GetReleaseTime())
	}
	m.tx.Cluster.OwnerUid = cmp.Or(m.tx.Cluster.GetOwnerUid(), saved.GetOwnerUid())
	return nil
}
