// Package digest names content by its SHA-256.
package digest

import (
	"crypto/sha256"
	"encoding/hex"
	"strings"

	"github.com/bootstore/bootstore/internal/errdefs"
)

const prefix = "sha256:"

// Digest is the SHA-256 of some content.
type Digest [sha256.Size]byte

// Of returns the digest of data.
func Of(data []byte) Digest { return sha256.Sum256(data) }

// Parse reads the form that String writes.
func Parse(text string) (Digest, error) {
	var d Digest
	digits, ok := strings.CutPrefix(text, prefix)
	if ok && len(digits) == hex.EncodedLen(len(d)) && !strings.ContainsAny(digits, "ABCDEF") {
		if _, err := hex.Decode(d[:], []byte(digits)); err == nil {
			return d, nil
		}
	}
	return Digest{}, errdefs.Invalid.Errorf("the digest is not %q followed by 64 lower-case hex digits", prefix)
}

// FromBytes converts a raw digest. It does not check the length: a wrong one gives a digest that matches no content.
func FromBytes(raw []byte) Digest {
	var d Digest
	copy(d[:], raw)
	return d
}

// Hex returns the 64 hex digits.
func (d Digest) Hex() string { return hex.EncodeToString(d[:]) }

// Append appends the text that String returns to dst.
func (d Digest) Append(dst []byte) []byte { return hex.AppendEncode(append(dst, prefix...), d[:]) }

// String returns "sha256:<hex>".
func (d Digest) String() string { return string(d.Append(make([]byte, 0, 80))) }
