package backup

import (
	"bytes"
	"fmt"
	"maps"

	recordv1 "github.com/bootstore/bootstore/gen/bootstore/record/v1"
	"github.com/bootstore/bootstore/storage/backend"
	"github.com/bootstore/bootstore/storage/internal/records"
	"github.com/bootstore/bootstore/storage/internal/schema"
	"github.com/bootstore/bootstore/storage/internal/txn"
)

// mergeTokens adds the backup's tokens. A token that either side has revoked stays revoked.
// One that has expired counts as absent, on either side.
func (m *merger) mergeTokens(backup *txn.Reader) error {
	if keys := m.options.Keys; keys != nil && !bytes.Equal(keys.Token.Fingerprint(), m.Header.Keys().Token.Fingerprint()) {
		return nil // none of them would work here
	}
	stored, err := txn.All[recordv1.Token](m.tx.Reader, schema.Tokens)
	if err != nil {
		return err
	}
	saved, err := txn.All[recordv1.Token](backup, schema.Tokens)
	if err != nil {
		return err
	}
	hasExpired := func(_ string, token *recordv1.Token) bool { return records.HasExpired(token, m.tx.Now) }
	maps.DeleteFunc(stored, hasExpired)
	maps.DeleteFunc(saved, hasExpired)
	for name, token := range stored {
		if m.saved[schema.RevokedTokenKey(token.GetProof())] != nil {
			records.RevokeToken(m.tx, name, token)
			delete(stored, name)
		}
	}
	var tombstones []backend.Key
	for _, token := range saved {
		tombstones = append(tombstones, schema.RevokedTokenKey(token.GetProof()))
	}
	if err := m.tx.Prefetch(tombstones...); err != nil {
		return err
	}
	for name, token := range saved {
		if err := m.mergeToken(name, stored[name], token); err != nil {
			return err
		}
	}
	return nil
}

// mergeToken adds one saved token. Stored is the token of that name in the store, or nil.
func (m *merger) mergeToken(name string, stored, saved *recordv1.Token) error {
	tombstone, err := m.tx.Get(schema.RevokedTokenKey(saved.GetProof()))
	if err != nil {
		return err
	}
	// A token that was revoked during the backup is in it together with its tombstone.
	isRevoked := tombstone != nil || m.saved[schema.RevokedTokenKey(saved.GetProof())] != nil
	if isRevoked || bytes.Equal(stored.GetProof(), saved.GetProof()) {
		return nil
	}
	if stored != nil {
		if err := m.checkOverwrite(fmt.Sprintf("token %q", name)); err != nil {
			return err
		}
		records.RevokeToken(m.tx, name, stored)
	}
	m.stepCounts.Tokens++
	m.tx.Put(schema.Tokens.Key(name), saved)
	return nil
}
