package bootlog

import (
	"context"
	"encoding/binary"
	"errors"
	"slices"

	recordv1 "github.com/bootstore/bootstore/gen/bootstore/record/v1"
	"github.com/bootstore/bootstore/internal/errdefs"
	"github.com/bootstore/bootstore/storage/backend"
	"github.com/bootstore/bootstore/storage/internal/schema"
	"github.com/bootstore/bootstore/storage/internal/txn"
)

// placeOf ties a sealed output to its boot, so that it opens nowhere else.
func placeOf(space, pool string, boot *recordv1.Boot) []byte {
	return binary.BigEndian.AppendUint64([]byte(space+"\x00"+pool+"\x00"), boot.GetKey())
}

func (l *Log) seal(tx *txn.Tx, pool string, boot *recordv1.Boot) (err error) {
	boot.OutputKey = 0
	if len(boot.GetOutput()) > 0 {
		boot.Output, boot.OutputKey, err = l.Sealer.Seal(tx, boot.GetOutput(), placeOf(tx.Space(), pool, boot))
	}
	return err
}

// open leaves a boot without output if that is damaged.
func (l *Log) open(ctx context.Context, space, pool string, boot *recordv1.Boot) (err error) {
	if len(boot.GetOutput()) > 0 {
		boot.Output, err = l.Sealer.Open(ctx, boot.GetOutput(), boot.GetOutputKey(), placeOf(space, pool, boot))
	}
	if errors.Is(err, errdefs.Damaged) {
		return nil
	}
	return err
}

// Reseal seals the outputs in a boot space with a master key, unless they have that or a later one.
func (l *Log) Reseal(ctx context.Context, space string, keyID uint32) error {
	if err := l.Sealer.RaiseKey(ctx, space, keyID); err != nil {
		return err
	}
	var keys []backend.Key
	err := l.DB.Stream(ctx, space, schema.Boots, func(name string, value []byte) error {
		key := schema.Boots.Key(name)
		if boot, _ := txn.Decode[recordv1.Boot](key, value); len(boot.GetOutput()) > 0 && boot.GetOutputKey() < keyID {
			keys = append(keys, key)
		}
		return nil
	})
	if err != nil {
		return err
	}
	for batch := range slices.Chunk(keys, bootsPerStep) {
		err := l.DB.Write(ctx, space, txn.Options{Prefetch: batch, Priority: txn.Step}, func(tx *txn.Tx) error {
			for _, key := range batch {
				if err := l.reseal(tx, key); err != nil {
					return err
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (l *Log) reseal(tx *txn.Tx, key backend.Key) error {
	boot, err := txn.LoadIfIntact[recordv1.Boot](tx.Reader, key)
	if err != nil || boot == nil {
		return err
	}
	pool := schema.PoolOf(key.Name)
	if err := l.open(tx.Context(), tx.Space(), pool, boot); err != nil {
		return err
	}
	if err := l.seal(tx, pool, boot); err != nil {
		return err
	}
	tx.Put(key, boot)
	return nil
}
