package issuers

import (
	"crypto/sha256"
	"encoding/json"
	"errors"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/go-jose/go-jose/v4"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// keySet is the public keys that an issuer had at one time. It never changes.
type keySet struct {
	keys []jose.JSONWebKey
	// checksum is that of the text that the keys came from.
	checksum [sha256.Size]byte
}

// parseKeySet reads a JSON Web Key Set. As RFC 7517 asks, it skips the keys that it cannot use.
// A set whose list is empty is valid: it ends all tokens.
func parseKeySet(text []byte) (*keySet, error) {
	// A shell on Windows saves a command's output with a byte order mark, often as UTF-16.
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), text)
	if err != nil {
		return nil, err
	}
	var document struct {
		Keys []json.RawMessage `json:"keys"`
	}
	if err := json.Unmarshal(text, &document); err != nil || document.Keys == nil {
		return nil, errors.New(`it is not a JSON Web Key Set, which looks like {"keys": [...]}`)
	}
	set := &keySet{checksum: sha256.Sum256(text)}
	for _, raw := range document.Keys {
		var key jose.JSONWebKey
		if json.Unmarshal(raw, &key) == nil && key.IsPublic() && key.Use != "enc" {
			set.keys = append(set.keys, key)
		}
	}
	if len(set.keys) == 0 && len(document.Keys) > 0 {
		return nil, errors.New("it has no public RSA, EC or Ed25519 key for signatures")
	}
	return set, nil
}

// candidates returns the keys that may have signed a token with this header. A nil set has none.
func (s *keySet) candidates(header jose.Header) *oidc.StaticKeySet {
	found := &oidc.StaticKeySet{}
	if s == nil {
		return found
	}
	for _, key := range s.keys {
		hasID := header.KeyID == "" || key.KeyID == "" || key.KeyID == header.KeyID
		hasAlgorithm := key.Algorithm == "" || key.Algorithm == header.Algorithm
		if hasID && hasAlgorithm {
			found.PublicKeys = append(found.PublicKeys, key.Key)
		}
	}
	return found
}
