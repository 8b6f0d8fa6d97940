package storage

import (
	"context"
	"errors"
	"maps"
	"slices"

	"google.golang.org/protobuf/proto"

	recordv1 "github.com/bootstore/bootstore/gen/bootstore/record/v1"
	"github.com/bootstore/bootstore/internal/names"
	"github.com/bootstore/bootstore/storage/internal/records"
	"github.com/bootstore/bootstore/storage/internal/schema"
	"github.com/bootstore/bootstore/storage/internal/txn"
)

// PoolWriter creates, changes and deletes pools.
type PoolWriter interface {
	// Apply makes all writes or none, and returns their outcomes in the same order.
	// It creates the cluster if needed. With dryRun it writes nothing, but answers alike.
	Apply(ctx context.Context, cluster string, origin Origin, writes []Write, dryRun bool) ([]Written, error)
	// Delete drops all of a pool's revisions. Its following links end now, and its pinned links with the grace period.
	Delete(ctx context.Context, target Target) error
	// Edit changes some of a pool's settings.
	Edit(ctx context.Context, target Target, edits PoolEdits) (Pool, error)
	// AddFollower notes that a following stub of this kind is about to be handed out. From then on, content that
	// Options.CheckFollower refuses for it needs force. A revocation of all links without an overlap ends that.
	AddFollower(ctx context.Context, target Target, kind string) error
	// ReportDelivery stores an owner's reports, by pool name. It skips pools without an owner, and causes no event.
	ReportDelivery(ctx context.Context, cluster string, reports map[string]Delivery) error
}

// PoolEdits are changes to a pool's settings.
type PoolEdits struct {
	// Autoscaler sets some of the options. The value "" unsets one.
	Autoscaler map[string]string
	// SetsBootOutput replaces the pool's own setting with BootOutput, which may be nil.
	SetsBootOutput bool
	BootOutput     *bool
}

type poolWriter struct{ *core }

func (w poolWriter) Delete(ctx context.Context, target Target) error {
	options := txn.Options{AllowWhenFull: true}
	_, err := updatePool(ctx, w.db, target, options, func(tx *txn.Tx, pool records.Pool) (struct{}, error) {
		return struct{}{}, records.DeletePool(tx, pool, w.graceEnd(tx))
	})
	return err
}

func (w poolWriter) Edit(ctx context.Context, target Target, edits PoolEdits) (Pool, error) {
	return updatePool(ctx, w.db, target, txn.Options{}, func(tx *txn.Tx, pool records.Pool) (Pool, error) {
		options := map[string]string{}
		maps.Copy(options, pool.GetAutoscaler())
		maps.Copy(options, edits.Autoscaler)
		maps.DeleteFunc(options, func(_, value string) bool { return value == "" })
		before := proto.CloneOf(pool.Pool)
		if _, err := setAutoscaler(pool, options, Origin{}); err != nil {
			return Pool{}, err
		}
		if edits.SetsBootOutput {
			pool.BootOutput = edits.BootOutput
		}
		if !proto.Equal(before, pool.Pool) {
			records.SavePool(tx, pool, recordv1.Event_KIND_POOL_CHANGED)
		}
		return w.poolOf(pool, tx.Cluster), nil
	})
}

// setAutoscaler replaces the options in a pool's record, unless they are nil.
func setAutoscaler(pool records.Pool, options map[string]string, origin Origin) (changed bool, err error) {
	if options == nil || maps.Equal(options, pool.GetAutoscaler()) {
		return false, nil
	}
	if pool.GetSource() != nil && origin.Owner == "" {
		return false, ownerError(OwnerSetsOptions, pool)
	}
	pool.Autoscaler = options
	return true, nil
}

func (w poolWriter) ReportDelivery(ctx context.Context, cluster string, reports map[string]Delivery) error {
	poolNames := slices.Collect(maps.Keys(reports))
	if err := errors.Join(CheckPoolCount(len(poolNames)), names.CheckCluster(cluster, poolNames...)); err != nil {
		return err
	}
	options := txn.Options{Prefetch: schema.KeysOf(poolNames, schema.PoolKey)}
	return w.db.Write(ctx, cluster, options, func(tx *txn.Tx) error {
		for name, report := range reports {
			pool, err := records.LoadPool(tx.Reader, name)
			if err != nil {
				return err
			}
			delivery := &recordv1.Delivery{Revision: report.Revision, WaitReason: report.WaitReason, HoldReason: report.HoldReason}
			if pool.GetSource() != nil && !proto.Equal(pool.GetDelivery(), delivery) {
				pool.Delivery = delivery
				records.SavePoolQuietly(tx, pool)
			}
		}
		return nil
	})
}
