// Package header keeps the record that describes a whole store: its format, and the keys that it needs.
package header

import (
	"bytes"
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	recordv1 "github.com/bootstore/bootstore/gen/bootstore/record/v1"
	"github.com/bootstore/bootstore/internal/errdefs"
	"github.com/bootstore/bootstore/internal/keyring"
	"github.com/bootstore/bootstore/storage/internal/schema"
	"github.com/bootstore/bootstore/storage/internal/txn"
)

// FormatVersion is the version of the stored format that this code reads and writes.
// It reads the records of format 1 as they are, so that store needs only a new header.
const FormatVersion = 2

// Keeper holds a replica's copy of the header, and matches it with the key file.
type Keeper struct {
	db      *txn.DB
	keys    func() *keyring.Keyring
	current atomic.Pointer[recordv1.Header]
	// incoming is the key file that Accept was last given, which is about to become the current one.
	incoming atomic.Pointer[keyring.Keyring]
	// endedLink is this replica's link key, if the store has ended that.
	endedLink atomic.Pointer[keyring.Secret]

	// confirming lets the callers of ConfirmLinkKey share reads. It guards confirmation.
	confirming   sync.Mutex
	confirmation confirmation
}

// confirmation is a read of the header.
type confirmation struct {
	start  time.Time
	header *recordv1.Header
	err    error
}

// NewKeeper returns a Keeper. It has no header until Reload succeeds.
func NewKeeper(db *txn.DB, keys func() *keyring.Keyring) *Keeper {
	return &Keeper{db: db, keys: keys}
}

// Keys returns the current key file.
func (k *Keeper) Keys() *keyring.Keyring { return k.keys() }

// ActiveKey returns the id of the master key that seals new data, as this replica last heard.
func (k *Keeper) ActiveKey() uint32 { return k.current.Load().GetActiveKey() }

// Master returns a master key from the key file.
func (k *Keeper) Master(id uint32) (keyring.Master, error) {
	master, ok := k.keys().Masters[id]
	if !ok {
		return master, errdefs.Unavailable.Errorf("this server's key file lacks master key %d", id)
	}
	return master, nil
}

// Read returns the header as the backend has it now, or nil if there is none.
func (k *Keeper) Read(ctx context.Context) (*recordv1.Header, error) {
	return txn.Load[recordv1.Header](k.db.Unpinned(ctx, schema.SystemSpace), schema.HeaderKey)
}

// Reload reads the header, and writes one if the backend is empty. It records the secrets that are new to the store.
// It refuses a store of a newer format, or one that the key file does not belong to.
func (k *Keeper) Reload(ctx context.Context) error {
	keys := k.keys()
	header, err := k.Read(ctx)
	if err == nil && header == nil {
		header, err = k.create(ctx, keys)
	}
	if err != nil {
		return err
	}
	if incoming := k.incoming.Load(); incoming != nil && check(header, keys) != nil && check(header, incoming) == nil {
		keys = incoming
	}
	if standingOf(keys.Link, header.GetLink()) == ended {
		k.endedLink.Store(keys.Link)
	}
	if err := check(header, keys); err != nil {
		return err
	}
	if needsUpdate(header, keys) {
		return k.recordSecrets(ctx, keys)
	}
	k.current.Store(header)
	return nil
}

func (k *Keeper) recordSecrets(ctx context.Context, keys *keyring.Keyring) error {
	return k.Edit(ctx, func(stored *recordv1.Header) error {
		if err := check(stored, keys); err != nil {
			return err
		}
		update(stored, keys)
		return nil
	})
}

// create writes the first header, unless another replica has just done so.
func (k *Keeper) create(ctx context.Context, keys *keyring.Keyring) (*recordv1.Header, error) {
	return txn.Update(ctx, k.db, schema.SystemSpace, txn.Options{}, func(tx *txn.Tx) (*recordv1.Header, error) {
		header, err := txn.Load[recordv1.Header](tx.Reader, schema.HeaderKey)
		if err != nil || header != nil {
			return header, err
		}
		id := keys.Newest()
		header = &recordv1.Header{
			Format:    FormatVersion,
			ActiveKey: id,
			Keys:      map[uint32][]byte{id: keys.Masters[id].Fingerprint()},
		}
		update(header, keys)
		tx.Put(schema.HeaderKey, header)
		return header, nil
	})
}

// Edit changes the header, and tells all replicas.
func (k *Keeper) Edit(ctx context.Context, edit func(*recordv1.Header) error) error {
	err := k.db.Write(ctx, schema.SystemSpace, txn.Options{AllowWhenFull: true}, func(tx *txn.Tx) error {
		header, err := txn.Load[recordv1.Header](tx.Reader, schema.HeaderKey)
		if err != nil {
			return err
		}
		if len(header.GetKeys()) == 0 {
			return errdefs.Unavailable.Errorf("the store has lost its header")
		}
		if err := edit(header); err != nil {
			return err
		}
		tx.Put(schema.HeaderKey, header)
		tx.Emit(&recordv1.Event{Kind: recordv1.Event_KIND_HEADER_CHANGED})
		return nil
	})
	if err != nil {
		return err
	}
	return k.Reload(ctx)
}

// Accept refuses a key file that does not belong to the store. Otherwise the caller must start to use it.
// A replaced secret is recorded first, so that no replica takes a link of the new key for a forgery.
func (k *Keeper) Accept(ctx context.Context, keys *keyring.Keyring) error {
	header, err := k.Read(ctx)
	if err != nil || header == nil {
		// A new master key may be just what this replica needs to use the store again.
		header = k.current.Load()
	}
	if header == nil {
		return errdefs.Unavailable.Errorf("the server has not read its store yet")
	}
	if err := check(header, keys); err != nil {
		return err
	}
	isOtherAdmin := !bytes.Equal(keys.Admin.Fingerprint(), k.keys().Admin.Fingerprint())
	if isOtherAdmin && standingOf(keys.Admin, header.GetAdmin()) == ended {
		return ErrAdminEnded
	}
	k.incoming.Store(keys)
	if !needsUpdate(header, keys) {
		return nil
	}
	return k.recordSecrets(ctx, keys)
}

// CheckAdmin fails if this replica has heard that its admin token was replaced.
func (k *Keeper) CheckAdmin() error {
	if standingOf(k.keys().Admin, k.current.Load().GetAdmin()) == ended {
		return ErrAdminEnded
	}
	return nil
}

// LinkKeyHasEnded reports whether this replica has heard that a link key was replaced.
func (k *Keeper) LinkKeyHasEnded(key *keyring.Secret) bool {
	endedLink := k.endedLink.Load()
	return endedLink != nil && bytes.Equal(key.Fingerprint(), endedLink.Fingerprint())
}

// ConfirmLinkKey fails unless a key is the store's link key, by a read that starts after the call.
// One read runs at a time, so callers without a valid link cannot load the backend.
func (k *Keeper) ConfirmLinkKey(ctx context.Context, key *keyring.Secret) error {
	called := time.Now()
	k.confirming.Lock()
	defer k.confirming.Unlock()
	if !k.confirmation.start.After(called) {
		start := time.Now()
		header, err := k.Read(ctx)
		k.confirmation = confirmation{start: start, header: header, err: err}
	}
	if k.confirmation.err != nil {
		return k.confirmation.err
	}
	if standingOf(key, k.confirmation.header.GetLink()) != current {
		return errdefs.Unavailable.Errorf("this server's key file lacks the store's link key")
	}
	return nil
}

func check(header *recordv1.Header, keys *keyring.Keyring) error {
	if header.GetFormat() == 0 || header.GetFormat() > FormatVersion {
		return fmt.Errorf("the store has format %d, and this bootstore reads format %d: upgrade bootstore",
			header.GetFormat(), FormatVersion)
	}
	for id, fingerprint := range header.GetKeys() {
		master, ok := keys.Masters[id]
		if !ok || !bytes.Equal(master.Fingerprint(), fingerprint) {
			return errdefs.Refused.Errorf("wrong key file: the store is sealed with a master key %d that it does not hold", id)
		}
	}
	for id, fingerprint := range header.GetFormerKeys() {
		if master, ok := keys.Masters[id]; ok && !bytes.Equal(master.Fingerprint(), fingerprint) {
			return wrongLine(fmt.Sprintf("master-%d", id))
		}
	}
	return checkSecrets(header, keys)
}
