package backup

import (
	"context"
	"errors"
	"io"
	"math"

	"google.golang.org/protobuf/encoding/protodelim"
	"google.golang.org/protobuf/proto"

	recordv1 "github.com/bootstore/bootstore/gen/bootstore/record/v1"
	"github.com/bootstore/bootstore/internal/digest"
	"github.com/bootstore/bootstore/internal/errdefs"
	"github.com/bootstore/bootstore/storage/backend"
	"github.com/bootstore/bootstore/storage/internal/blob"
	"github.com/bootstore/bootstore/storage/internal/records"
	"github.com/bootstore/bootstore/storage/internal/schema"
	"github.com/bootstore/bootstore/storage/internal/txn"
)

// spaceWriter writes one space into a backup, without holding up its writers.
//
// The cluster and its pools are read at one version. Content never changes, and earlier revisions only in their
// counts, so they can be read at any time. Only what is dropped during the backup may then be gone,
// and the backup leaves that out.
type spaceWriter struct {
	*Archiver
	space string
	out   io.Writer
	// handled holds the blobs that were written, or found damaged.
	handled map[digest.Digest]struct{}
	damage  []error
}

// maxDamage ends the search for the revisions of a pool whose damaged record claims billions.
const maxDamage = 10_000

// errPoolChanged says that the content of a pool's current revision was collected after the pool was read.
var errPoolChanged = errors.New("the pool has changed")

func (w *spaceWriter) write(ctx context.Context) error {
	if err := w.Blobs.Walk(ctx, w.space, w.writeBlob); err != nil {
		return err
	}
	snapshot, err := w.DB.Snapshot(ctx, w.space)
	if err != nil {
		return err
	}
	atOneVersion := txn.InMemory(ctx, w.space, snapshot)
	for _, table := range schema.BackedUpTablesOf(w.space) {
		copyRecord := func(name string, value []byte) error { return w.writeValue(table.Key(name), value) }
		switch {
		case table == schema.Pools:
			err = w.writePools(atOneVersion)
		case table == schema.Revisions:
			// They go with their pools.
		case table.Bounded:
			err = atOneVersion.Scan(table, copyRecord)
		default:
			err = w.DB.Stream(ctx, w.space, table, copyRecord)
		}
		if err != nil {
			return err
		}
	}
	return w.writeItem(&recordv1.BackupItem{Item: &recordv1.BackupItem_End{End: true}})
}

func (w *spaceWriter) writePools(snapshot *txn.Reader) error {
	return snapshot.Scan(schema.Pools, func(name string, _ []byte) error {
		pool, err := records.LoadPool(snapshot, name)
		if err == nil {
			err = w.writePool(snapshot.Context(), pool)
		}
		return w.noteDamage(err)
	})
}

// writePool writes a pool with its revisions. If it is deleted or pruned and collected meanwhile, it starts again.
func (w *spaceWriter) writePool(ctx context.Context, pool records.Pool) error {
	for {
		r := w.DB.Unpinned(ctx, w.space)
		err := records.VisitRevisions(r, pool, pool.Revision(), math.MaxInt,
			func(number uint32, revision *recordv1.Revision, _ error) error {
				return w.writeRevision(ctx, pool, number, revision)
			})
		if !errors.Is(err, errPoolChanged) {
			if err := w.noteDamage(err); err != nil {
				return err
			}
			return w.writePoolRecord(pool)
		}
		pool, err = txn.Read(ctx, w.DB, w.space, func(r *txn.Reader) (records.Pool, error) {
			return records.LoadPool(r, pool.Name)
		})
		if err != nil {
			return err
		}
		if _, err := records.LiveCluster(r); pool.IsLive() && errors.Is(err, errdefs.NotFound) {
			return nil // the pool is about to go with its cluster
		}
	}
}

func (w *spaceWriter) writePoolRecord(pool records.Pool) error {
	if pool.IsLive() {
		return w.writeRecord(schema.PoolKey(pool.Name), pool.Pool)
	}
	return w.writeRecord(schema.DeletedPoolKey(pool.Name), pool.Pool)
}

// writeRevision writes one revision, and its content unless that is written. Revision is nil if it could not be read.
func (w *spaceWriter) writeRevision(ctx context.Context, pool records.Pool, number uint32, revision *recordv1.Revision) error {
	if _, isHandled := w.handled[digest.FromBytes(revision.GetDigest())]; revision == nil || !isHandled {
		stored, data, err := records.Recheck(ctx, w.DB, w.Blobs, pool, number)
		switch {
		case errors.Is(err, errdefs.NotFound) && number == pool.Revision():
			return errPoolChanged
		case errors.Is(err, errdefs.NotFound):
			return nil
		case stored == nil && len(w.damage) < maxDamage:
			return w.noteDamage(err)
		case stored == nil:
			return err
		}
		revision = stored
		if err := w.writeBlob(digest.FromBytes(revision.GetDigest()), data, err); err != nil {
			return err
		}
	}
	if number == pool.Revision() {
		return nil // it is in the pool's record
	}
	return w.writeRecord(schema.RevisionKey(pool.Name, number), revision)
}

// writeBlob deals with the outcome of reading a blob.
func (w *spaceWriter) writeBlob(d digest.Digest, data []byte, readErr error) error {
	switch {
	case readErr == nil:
		w.handled[d] = struct{}{}
		return w.writeItem(&recordv1.BackupItem{Item: &recordv1.BackupItem_Content{Content: data}})
	case errors.Is(readErr, errdefs.Damaged):
		w.handled[d] = struct{}{}
		return w.noteDamage(readErr)
	case errors.Is(readErr, blob.ErrRemoved):
		return w.writeItem(&recordv1.BackupItem{Item: &recordv1.BackupItem_Removed{Removed: d[:]}})
	case errors.Is(readErr, errdefs.NotFound):
		return nil
	default:
		return readErr
	}
}

// noteDamage remembers damage, so that the backup can go on. It returns any other error.
func (w *spaceWriter) noteDamage(err error) error {
	if errors.Is(err, errdefs.Damaged) {
		w.damage = append(w.damage, err)
		return nil
	}
	return err
}

func (w *spaceWriter) writeRecord(key backend.Key, record proto.Message) error {
	value, err := proto.Marshal(record)
	if err != nil {
		return err
	}
	return w.writeValue(key, value)
}

func (w *spaceWriter) writeValue(key backend.Key, value []byte) error {
	record := &recordv1.BackupRecord{Table: uint32(key.Table), Name: []byte(key.Name), Value: value}
	return w.writeItem(&recordv1.BackupItem{Item: &recordv1.BackupItem_Record{Record: record}})
}

func (w *spaceWriter) writeItem(item *recordv1.BackupItem) error {
	item.Space = w.space
	_, err := protodelim.MarshalTo(w.out, item)
	return err
}
