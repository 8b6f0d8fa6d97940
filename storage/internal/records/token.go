package records

import (
	"bytes"

	recordv1 "github.com/bootstore/bootstore/gen/bootstore/record/v1"
	"github.com/bootstore/bootstore/storage/internal/schema"
	"github.com/bootstore/bootstore/storage/internal/txn"
)

// HasExpired reports whether a token, which may be nil, has ended by itself at the time now.
func HasExpired(token *recordv1.Token, now int64) bool {
	return token.GetExpireTime() != 0 && token.GetExpireTime() <= now
}

// RevokeToken deletes a token, and leaves a tombstone that keeps a restore from bringing it back.
// Name is the name of the token's record.
func RevokeToken(tx *txn.Tx, name string, token *recordv1.Token) {
	tx.Delete(schema.Tokens.Key(name))
	tx.Put(schema.RevokedTokenKey(token.GetProof()), &recordv1.RevokedToken{Time: tx.Now})
	tx.Emit(&recordv1.Event{Kind: recordv1.Event_KIND_TOKEN_REVOKED, Name: name, Proof: token.GetProof()})
}

// RevokeProof revokes the token with this proof, whether or not the store has it. A later token of its name stays.
func RevokeProof(tx *txn.Tx, name string, proof []byte) error {
	token, err := txn.Load[recordv1.Token](tx.Reader, schema.Tokens.Key(name))
	if err != nil {
		return err
	}
	if bytes.Equal(token.GetProof(), proof) {
		RevokeToken(tx, name, token)
	} else {
		tx.Put(schema.RevokedTokenKey(proof), &recordv1.RevokedToken{Time: tx.Now})
	}
	return nil
}
