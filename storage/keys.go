package storage

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"slices"

	recordv1 "github.com/bootstore/bootstore/gen/bootstore/record/v1"
	"github.com/bootstore/bootstore/internal/errdefs"
	"github.com/bootstore/bootstore/internal/keyring"
	"github.com/bootstore/bootstore/storage/internal/header"
	"github.com/bootstore/bootstore/storage/internal/schema"
)

// Keys matches key files with the store, and changes its master key.
type Keys interface {
	// Accept refuses a key file that does not belong to the store. Otherwise the caller must start to use it.
	Accept(ctx context.Context, keys *keyring.Keyring) error
	// CheckAdmin fails if another replica has replaced the admin token of the current key file.
	CheckAdmin() error
	// LinkKeyHasEnded reports whether another replica has replaced a link key. It needs no backend.
	LinkKeyHasEnded(key *keyring.Secret) bool
	// ConfirmLinkKey fails unless a key is the store's link key right now. Only then is a link with another signature wrong.
	ConfirmLinkKey(ctx context.Context, key *keyring.Secret) error
	// Rotate seals all content with one master key, after which the store needs no other. It returns the number
	// of blobs that it sealed again. Reads and writes go on meanwhile, and after a failure it can be run again.
	Rotate(ctx context.Context, id uint32, fingerprint []byte) (int, error)
}

type keys struct {
	*core
	header *header.Keeper
	ready  func(space string) error
}

func (k keys) Accept(ctx context.Context, keys *keyring.Keyring) error {
	return k.header.Accept(ctx, keys)
}

func (k keys) CheckAdmin() error { return k.header.CheckAdmin() }

func (k keys) LinkKeyHasEnded(key *keyring.Secret) bool { return k.header.LinkKeyHasEnded(key) }

func (k keys) ConfirmLinkKey(ctx context.Context, key *keyring.Secret) error {
	if err := k.ready(schema.SystemSpace); err != nil {
		return err
	}
	return k.header.ConfirmLinkKey(ctx, key)
}

func (k keys) Rotate(ctx context.Context, id uint32, fingerprint []byte) (int, error) {
	master, err := k.header.Master(id)
	if err != nil || !bytes.Equal(master.Fingerprint(), fingerprint) {
		return 0, errdefs.Unavailable.Errorf(
			"this server's key file lacks that master key %d: give the new file to every replica first", id)
	}
	err = k.editHeader(ctx, id, func(stored *recordv1.Header) {
		stored.ActiveKey = id
		stored.Keys[id] = fingerprint
	})
	if err != nil {
		return 0, err
	}
	resealed, err := k.resealAll(ctx, id)
	if err != nil {
		return resealed, err
	}
	return resealed, k.editHeader(ctx, id, func(stored *recordv1.Header) {
		former := map[uint32][]byte{}
		maps.Copy(former, stored.GetFormerKeys())
		maps.Copy(former, stored.GetKeys())
		delete(former, id)
		stored.FormerKeys = former
		stored.Keys = map[uint32][]byte{id: fingerprint}
	})
}

// editHeader changes the header, unless another rotation has overtaken the one to this key.
func (k keys) editHeader(ctx context.Context, id uint32, edit func(*recordv1.Header)) error {
	return k.header.Edit(ctx, func(stored *recordv1.Header) error {
		if stored.GetActiveKey() > id {
			return errdefs.Refused.Errorf("the store already uses the later master key %d", stored.GetActiveKey())
		}
		edit(stored)
		return nil
	})
}

// resealAll goes through the clusters until it finds no new one, since one may be created meanwhile.
func (k keys) resealAll(ctx context.Context, id uint32) (int, error) {
	total := 0
	done := map[string]bool{}
	for {
		spaces, err := k.db.Spaces(ctx, schema.ClusterScope, schema.BootScope)
		if err != nil {
			return total, err
		}
		remaining := slices.DeleteFunc(spaces, func(cluster string) bool { return done[cluster] })
		if len(remaining) == 0 {
			return total, nil
		}
		for _, cluster := range remaining {
			resealed, err := k.reseal(ctx, cluster, id)
			if err != nil {
				return total, fmt.Errorf("cluster %q: %w", cluster, err)
			}
			total += resealed
			done[cluster] = true
		}
	}
}

// reseal counts only blobs, not the outputs of boots.
func (k keys) reseal(ctx context.Context, space string, id uint32) (int, error) {
	if schema.ScopeOf(space) == schema.BootScope {
		return 0, k.bootLog.Reseal(ctx, space, id)
	}
	return k.blobs.Reseal(ctx, space, id)
}
