package authn

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"os"
	"strings"

	"github.com/bootstore/bootstore/internal/keyring"
	"github.com/bootstore/bootstore/storage"
)

const (
	tokenPrefix          = "bst_"
	secretSize           = 32
	minWriterTokenLength = 32
)

func formatToken(id storage.TokenID, secret []byte) string {
	return tokenPrefix + id.Cluster + "_" + id.Name + "_" + hex.EncodeToString(secret)
}

// parseTokenID returns the id that a bearer token claims to have. It does not check the secret.
func parseTokenID(bearer string) (storage.TokenID, bool) {
	rest, ok := strings.CutPrefix(bearer, tokenPrefix)
	if !ok {
		return storage.TokenID{}, false
	}
	cluster, rest, _ := strings.Cut(rest, "_")
	name, _, _ := strings.Cut(rest, "_")
	id := storage.TokenID{Cluster: cluster, Name: name}
	return id, id.Check() == nil
}

func looksLikeJWT(bearer string) bool { return strings.Count(bearer, ".") == 2 }

// AdminToken returns the bearer token of Admin.
func AdminToken(keys *keyring.Keyring) string {
	return formatToken(Admin.TokenID, keys.Admin.AppendMAC(nil, []byte("admin token")))
}

// LoadWriterToken reads the bearer token of Writer from a file. It ignores a byte order mark and outer white space.
func LoadWriterToken(path string) ([]byte, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	token := bytes.TrimSpace(bytes.TrimPrefix(text, []byte("\ufeff")))
	if len(token) < minWriterTokenLength || bytes.ContainsFunc(token, isNotVisibleASCII) {
		return nil, fmt.Errorf("the token must be one word of at least %d random ASCII characters", minWriterTokenLength)
	}
	return token, nil
}

func isNotVisibleASCII(r rune) bool { return r <= ' ' || r > '~' }
