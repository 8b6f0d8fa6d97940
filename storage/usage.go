package storage

import (
	"context"

	recordv1 "github.com/bootstore/bootstore/gen/bootstore/record/v1"
	"github.com/bootstore/bootstore/storage/internal/blob"
	"github.com/bootstore/bootstore/storage/internal/records"
	"github.com/bootstore/bootstore/storage/internal/schema"
	"github.com/bootstore/bootstore/storage/internal/txn"
)

func (i inspector) Usage(ctx context.Context, name string) (Usage, error) {
	cluster, err := i.clusters.Get(ctx, name)
	if err != nil {
		return Usage{}, err
	}
	m := &usageMeter{Usage: Usage{Pools: cluster.PoolCount}, pools: map[string]records.Pool{}}
	m.StoredBytes, err = i.log.StoredBytes(ctx, name)
	if err != nil {
		return Usage{}, err
	}
	for _, table := range schema.TablesOf(name) {
		if table.LargeValues {
			continue // the records that point to them give their sizes
		}
		err := i.db.Stream(ctx, name, table, func(name string, value []byte) error { return m.addRecord(table, name, value) })
		if err != nil {
			return Usage{}, err
		}
	}
	return m.Usage, nil
}

// usageMeter adds up records. It must see the pools before their revisions, which is the order of the schema.
type usageMeter struct {
	Usage
	pools map[string]records.Pool
}

func (m *usageMeter) addRecord(table *schema.Table, name string, value []byte) error {
	keySize := uint64(1 + len(name))
	m.StoredBytes += keySize + uint64(len(value))
	switch table {
	case schema.Pools:
		pool, err := txn.Decode[recordv1.Pool](table.Key(name), value)
		if pool.GetCurrent() != nil {
			m.pools[name] = records.Pool{Pool: pool}
			m.addRevision(pool.GetCurrent())
		}
		return err
	case schema.Revisions:
		revision, err := txn.Decode[recordv1.Revision](table.Key(name), value)
		// The record of a dropped revision stays until the next collection.
		pool := m.pools[schema.PoolOf(name)]
		if number := revision.GetNumber(); number != pool.Revision() && pool.HasRevision(number) {
			m.addRevision(revision)
		}
		return err
	case schema.Blobs:
		record, _ := txn.Decode[recordv1.Blob](table.Key(name), value)
		if blob.Exists(record) {
			m.Blobs++
		}
		if record.GetFrameSize() > 0 {
			m.StoredBytes += keySize + uint64(record.GetFrameSize())
		}
	}
	return nil
}

func (m *usageMeter) addRevision(revision *recordv1.Revision) {
	m.Revisions++
	m.LogicalBytes += uint64(revision.GetSize())
}
