package keyring

import (
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"strings"

	"github.com/bootstore/bootstore/internal/privatefile"
)

const (
	masterPrefix = "master-"
	// A line with lineageSuffix after a secret's name follows that secret once it has been replaced.
	lineageSuffix = "-replaces"
)

// Load reads a key file.
func Load(path string) (*Keyring, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("reading the key file: %w", err)
	}
	keys, err := Parse(string(text))
	if err != nil {
		return nil, fmt.Errorf("%s is not a key file from `bootstore keygen`: %w", path, err)
	}
	return keys, nil
}

// Create writes a key file of fresh secrets. It never replaces a file.
func Create(path string) (*Keyring, error) {
	keys := Generate()
	err := privatefile.Create(path, keys.Text())
	if errors.Is(err, fs.ErrExist) {
		return nil, fmt.Errorf("%s exists, and replacing it would make its store unreadable: %w", path, fs.ErrExist)
	}
	if err != nil {
		return nil, err
	}
	return keys, nil
}

// Save replaces a key file.
func (k *Keyring) Save(path string) error { return privatefile.Replace(path, k.Text()) }

// Text returns the content of a key file.
func (k *Keyring) Text() []byte {
	text := []byte("# bootstore key file. Keep it secret, and keep a copy: the store is unreadable without it.\n")
	for _, id := range k.MasterIDs() {
		text = fmt.Appendf(text, "%s%d %x\n", masterPrefix, id, k.Masters[id].secret.raw)
	}
	text = k.Link.appendLines(text, "link")
	text = k.Token.appendLines(text, "token")
	return k.Admin.appendLines(text, "admin")
}

func (s *Secret) appendLines(text []byte, name string) []byte {
	text = fmt.Appendf(text, "%s %x\n", name, s.raw)
	if len(s.replaced) == 0 {
		return text
	}
	return fmt.Appendf(text, "%s%s %x\n", name, lineageSuffix, s.lineage())
}

// Parse reads the text of a key file. Its errors quote none of it.
func Parse(text string) (*Keyring, error) {
	keys := &Keyring{Masters: map[uint32]Master{}}
	lineages := map[string][]byte{}
	for i, line := range strings.Split(strings.TrimPrefix(text, "\ufeff"), "\n") {
		fields := strings.Fields(line)
		if len(fields) == 0 || strings.HasPrefix(fields[0], "#") {
			continue
		}
		raw, err := hex.DecodeString(fields[len(fields)-1])
		name, isLineage := strings.CutSuffix(fields[0], lineageSuffix)
		if isLineage && len(fields) == 2 && err == nil && lineages[name] == nil {
			lineages[name] = raw
			continue
		}
		if len(fields) != 2 || err != nil || len(raw) != secretSize {
			return nil, fmt.Errorf("line %d is not a name and 64 hex digits", i+1)
		}
		added := keys.add(fields[0], secretOf(raw))
		if !added {
			return nil, fmt.Errorf("line %d has an unknown or repeated name", i+1)
		}
	}
	if len(keys.Masters) == 0 || keys.Link == nil || keys.Token == nil || keys.Admin == nil {
		return nil, errors.New("it lacks one of the lines master-N, link, token and admin")
	}
	if err := keys.setLineages(lineages); err != nil {
		return nil, err
	}
	return keys, nil
}

// setLineages tells each named secret which ones it has replaced.
func (k *Keyring) setLineages(lineages map[string][]byte) error {
	replaceable := map[string]*Secret{"link": k.Link, "admin": k.Admin}
	for name, lineage := range lineages {
		secret := replaceable[name]
		if secret == nil {
			return errors.New("a line has an unknown name")
		}
		if !secret.setLineage(lineage) {
			return fmt.Errorf("one of the lines %q and %q was changed", name, name+lineageSuffix)
		}
	}
	return nil
}

// add stores a secret under its name in the key file. It returns false if the name is unknown or taken.
func (k *Keyring) add(name string, secret *Secret) bool {
	switch {
	case name == "link" && k.Link == nil:
		k.Link = secret
	case name == "token" && k.Token == nil:
		k.Token = secret
	case name == "admin" && k.Admin == nil:
		k.Admin = secret
	case strings.HasPrefix(name, masterPrefix):
		id, err := strconv.ParseUint(strings.TrimPrefix(name, masterPrefix), 10, 32)
		if err != nil || id == 0 {
			return false
		}
		if _, taken := k.Masters[uint32(id)]; taken {
			return false
		}
		k.Masters[uint32(id)] = newMaster(secret)
	default:
		return false
	}
	return true
}
