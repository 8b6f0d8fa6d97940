// Package bootlink turns boot links into signed text and back.
//
// A link is unpadded base64url of: a byte of flags, the epoch and the expiry
// (uvarints), the digest unless the link follows, the nonce of a one-time link (8 bytes),
// the machine of a machine link and then the cluster (each after its length, a byte),
// the pool, and the first 16 bytes of an HMAC-SHA-256 of all that.
// Links sit in launch templates for months, so this format is stored data.
package bootlink

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"net/url"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/bootstore/bootstore/internal/digest"
	"github.com/bootstore/bootstore/internal/errdefs"
	"github.com/bootstore/bootstore/internal/keyring"
)

// Link is what a boot link claims.
type Link struct {
	Cluster, Pool string
	// Epoch is the epoch of the pool's links when this one was made. A revocation starts a new epoch.
	Epoch int64
	// Follow makes the link serve the pool's current content instead of Digest.
	Follow bool
	Digest digest.Digest
	// Expiry is when the link ends, in Unix seconds; 0 for never.
	Expiry int64
	// Machine is the name of the one machine that the link is for, or "". See CheckMachine.
	Machine string
	// Nonce is a random number other than 0 in a one-time link.
	Nonce uint64
}

// MaxMachineLength is that of the longest host name.
const MaxMachineLength = 253

// CheckMachine refuses a name that a link cannot carry. Any other text is allowed, so its users must escape it.
func CheckMachine(name string) error {
	if len(name) > MaxMachineLength || !utf8.ValidString(name) || strings.ContainsRune(name, 0) {
		return errdefs.Invalid.Errorf("a machine's name must be text in UTF-8, of at most %d bytes", MaxMachineLength)
	}
	return nil
}

const (
	// The high four bits of the flags are the version of the format, which is 1.
	flagsVersion = 0x10
	flagFollow   = 0x01
	flagMachine  = 0x02
	flagOnce     = 0x04
	nonceSize    = 8
	macSize      = 16
	// maxRawSize is more than the size of any decoded link, even with the whole HMAC.
	maxRawSize = 512
)

// Strict decoding allows one spelling for each link, so no changed link works.
var encoding = base64.RawURLEncoding.Strict()

// Sign returns the text of a link.
func Sign(key *keyring.Secret, link Link) string {
	body := make([]byte, 0, maxRawSize)
	body = append(body, flagsVersion)
	body = binary.AppendUvarint(body, uint64(link.Epoch))
	body = binary.AppendUvarint(body, uint64(link.Expiry))
	if link.Follow {
		body[0] |= flagFollow
	} else {
		body = append(body, link.Digest[:]...)
	}
	if link.Nonce != 0 {
		body[0] |= flagOnce
		body = binary.BigEndian.AppendUint64(body, link.Nonce)
	}
	if link.Machine != "" {
		body[0] |= flagMachine
		body = append(body, byte(len(link.Machine)))
		body = append(body, link.Machine...)
	}
	body = append(body, byte(len(link.Cluster)))
	body = append(body, link.Cluster...)
	body = append(body, link.Pool...)
	signed := key.AppendMAC(body, body)
	return encoding.EncodeToString(signed[:len(body)+macSize])
}

// Verify returns the link that text stands for, if key signed it.
func Verify(key *keyring.Secret, text []byte) (Link, bool) {
	if len(text) > encoding.EncodedLen(maxRawSize) {
		return Link{}, false
	}
	// One buffer holds the decoded link, and after it the expected HMAC.
	size := encoding.DecodedLen(len(text))
	raw, err := encoding.AppendDecode(make([]byte, 0, size+sha256.Size), text)
	// The decoder skips line ends, which shows as a shorter result.
	if err != nil || encoding.EncodedLen(len(raw)) != len(text) || size <= macSize {
		return Link{}, false
	}
	body, mac := raw[:size-macSize], raw[size-macSize:]
	expected := key.AppendMAC(raw[size:], body)
	if !hmac.Equal(mac, expected[:macSize]) {
		return Link{}, false
	}
	return parse(body)
}

// parse reads a link without its HMAC. The body must not be empty.
func parse(body []byte) (Link, bool) {
	flags, rest := body[0], body[1:]
	if flags&^(flagFollow|flagMachine|flagOnce) != flagsVersion {
		return Link{}, false
	}
	link := Link{Follow: flags&flagFollow != 0}
	for _, field := range [...]*int64{&link.Epoch, &link.Expiry} {
		value, size := binary.Uvarint(rest)
		if size <= 0 {
			return Link{}, false
		}
		*field = int64(value)
		rest = rest[size:]
	}
	if !link.Follow {
		size := copy(link.Digest[:], rest)
		rest = rest[size:]
	}
	if flags&flagOnce != 0 {
		if len(rest) < nonceSize {
			return Link{}, false
		}
		link.Nonce = binary.BigEndian.Uint64(rest)
		rest = rest[nonceSize:]
	}
	names := string(rest)
	var ok bool
	if flags&flagMachine != 0 {
		link.Machine, names, ok = cutName(names)
		if !ok {
			return Link{}, false
		}
	}
	link.Cluster, link.Pool, ok = cutName(names)
	if !ok {
		return Link{}, false
	}
	return link, true
}

// cutName takes a name, which follows its length, from the start of a text.
func cutName(text string) (name, rest string, ok bool) {
	if text == "" || int(text[0]) >= len(text) {
		return "", "", false
	}
	end := 1 + int(text[0])
	return text[1:end], text[end:], true
}

// BaseURL is the address at which machines reach the boot listener, without a final slash.
type BaseURL string

// plainURL allows only characters that have no special meaning to any boot client.
var plainURL = regexp.MustCompile(
	`^https?://([A-Za-z0-9._-]+|\[[0-9A-Fa-f:.]+\])(:[0-9]{1,5})?(/[A-Za-z0-9._~-]+)*$`)

// ParseBaseURL accepts an http or https URL with at most a plain path.
func ParseBaseURL(text string) (BaseURL, error) {
	trimmed := strings.TrimRight(text, "/")
	if _, err := url.Parse(trimmed); err != nil || !plainURL.MatchString(trimmed) {
		return "", fmt.Errorf(
			"%q is not of the form http(s)://HOST[:PORT][/PATH], with only letters, digits and ._~- in the path", text)
	}
	return BaseURL(trimmed), nil
}

// Path returns the URL's path: empty, or starting with a slash.
func (b BaseURL) Path() string {
	_, rest, _ := strings.Cut(string(b), "://")
	if i := strings.IndexByte(rest, '/'); i >= 0 {
		return rest[i:]
	}
	return ""
}

// URL returns the signed link's URL.
func (b BaseURL) URL(key *keyring.Secret, link Link) string {
	return string(b) + "/" + Sign(key, link)
}
