// Package keyring holds a deployment's secrets, and reads and writes the key file.
package keyring

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"hash"
	"maps"
	"slices"
	"sync"
)

const secretSize = 32

// Secret is 32 random bytes that authenticate messages.
type Secret struct {
	raw []byte
	// replaced holds the fingerprints that Replaced returns.
	replaced [][]byte
	// macs holds keyed HMAC states, so that checking a link does not have to set one up.
	macs sync.Pool
}

func secretOf(raw []byte) *Secret {
	return &Secret{raw: raw, macs: sync.Pool{New: func() any { return hmac.New(sha256.New, raw) }}}
}

// NewSecret returns a fresh secret.
func NewSecret() *Secret {
	raw := make([]byte, secretSize)
	rand.Read(raw)
	return secretOf(raw)
}

// AppendMAC appends the HMAC-SHA-256 of message to dst.
func (s *Secret) AppendMAC(dst, message []byte) []byte {
	mac := s.macs.Get().(hash.Hash)
	defer s.macs.Put(mac)
	mac.Reset()
	mac.Write(message)
	return mac.Sum(dst)
}

// Master is a key that seals stored data.
type Master struct {
	// AEAD is AES-256-GCM. It makes its own nonces: pass none.
	cipher.AEAD
	secret *Secret
}

func newMaster(secret *Secret) Master {
	// Neither call can fail with a 32-byte key.
	block, _ := aes.NewCipher(secret.AppendMAC(nil, []byte("seal")))
	aead, _ := cipher.NewGCMWithRandomNonce(block)
	return Master{AEAD: aead, secret: secret}
}

// Fingerprint identifies the key without revealing it.
func (m Master) Fingerprint() []byte { return m.secret.Fingerprint() }

// Keyring is the content of a key file. Each secret has one use, so that
// replacing one leaves what the others protect alone.
type Keyring struct {
	// Masters are the master keys by id. A later key has a higher id.
	Masters map[uint32]Master
	// Link signs boot links.
	Link *Secret
	// Token authenticates API tokens, so that write access to a backend is not enough to create one.
	Token *Secret
	// Admin is the source of the token in admin.token.
	Admin *Secret
}

// Generate returns a keyring of fresh secrets.
func Generate() *Keyring {
	return &Keyring{
		Masters: map[uint32]Master{1: newMaster(NewSecret())},
		Link:    NewSecret(),
		Token:   NewSecret(),
		Admin:   NewSecret(),
	}
}

// MasterIDs returns the ids of the master keys, oldest first.
func (k *Keyring) MasterIDs() []uint32 { return slices.Sorted(maps.Keys(k.Masters)) }

// Newest returns the id of the latest master key.
func (k *Keyring) Newest() uint32 { return slices.Max(k.MasterIDs()) }

// AddMaster adds a fresh master key, which becomes the newest.
func (k *Keyring) AddMaster() { k.Masters[k.Newest()+1] = newMaster(NewSecret()) }
