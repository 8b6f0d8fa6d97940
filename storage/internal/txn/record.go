package txn

import (
	"context"

	"google.golang.org/protobuf/proto"

	"github.com/bootstore/bootstore/internal/errdefs"
	"github.com/bootstore/bootstore/storage/backend"
	"github.com/bootstore/bootstore/storage/internal/schema"
)

// record is a pointer to a message of package recordv1.
type record[T any] interface {
	*T
	proto.Message
}

// Decode returns the record in a value. A nil value gives an empty record.
func Decode[T any, P record[T]](key backend.Key, value []byte) (*T, error) {
	decoded := new(T)
	if err := proto.Unmarshal(value, P(decoded)); err != nil {
		return nil, errdefs.Damaged.Errorf("record %q of table %c is damaged", key.Name, key.Table)
	}
	return decoded, nil
}

// Load returns a fresh copy of a key's record, or nil if there is none.
func Load[T any, P record[T]](r *Reader, key backend.Key) (*T, error) {
	value, err := r.Get(key)
	if err != nil || value == nil {
		return nil, err
	}
	return Decode[T, P](key, value)
}

// LoadOrEmpty is Load with an empty record in place of nil.
func LoadOrEmpty[T any, P record[T]](r *Reader, key backend.Key) (*T, error) {
	value, err := r.Get(key)
	if err != nil {
		return nil, err
	}
	return Decode[T, P](key, value)
}

// LoadIfIntact is Load, but takes a damaged record for a missing one.
func LoadIfIntact[T any, P record[T]](r *Reader, key backend.Key) (*T, error) {
	value, err := r.Get(key)
	if err != nil || value == nil {
		return nil, err
	}
	decoded, _ := Decode[T, P](key, value)
	return decoded, nil
}

// Decoding adapts a visitor of records for Reader.Scan or DB.Stream, which then fail on a damaged record.
func Decoding[T any, P record[T]](table *schema.Table, visit func(name string, record *T)) func(string, []byte) error {
	return func(name string, value []byte) error {
		decoded, err := Decode[T, P](table.Key(name), value)
		if err != nil {
			return err
		}
		visit(name, decoded)
		return nil
	}
}

// Each calls visit for each record of a table, in any order. The visitor must not write.
func Each[T any, P record[T]](r *Reader, table *schema.Table, visit func(name string, record *T)) error {
	return r.Scan(table, Decoding[T, P](table, visit))
}

// All returns the records of a table by name.
func All[T any, P record[T]](r *Reader, table *schema.Table) (map[string]*T, error) {
	all := map[string]*T{}
	err := Each[T, P](r, table, func(name string, decoded *T) { all[name] = decoded })
	return all, err
}

// Snapshot returns the records of a space's bounded tables, at one version.
func (db *DB) Snapshot(ctx context.Context, space string) (map[backend.Key][]byte, error) {
	return Read(ctx, db, space, func(r *Reader) (map[backend.Key][]byte, error) {
		snapshot := map[backend.Key][]byte{}
		for _, table := range schema.TablesOf(space) {
			if !table.Bounded {
				continue
			}
			err := r.Scan(table, func(name string, value []byte) error {
				snapshot[table.Key(name)] = value
				return nil
			})
			if err != nil {
				return nil, err
			}
		}
		return snapshot, nil
	})
}
