package poolfiles

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/git-pkgs/gitignore"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// IgnoreFile is the name of the file that lists what to skip, in the syntax of .gitignore.
const IgnoreFile = ".bootstoreignore"

// ignoreRules are the rules that hold in one folder.
type ignoreRules struct {
	matcher *gitignore.Matcher
	// folder is the folder's path below that of the topmost rules, with slashes.
	folder string
}

// loadIgnoreRules reads the ignore file of a folder, and those above it within its git repository.
func loadIgnoreRules(dir string) (ignoreRules, error) {
	absolute, err := filepath.Abs(dir)
	if err != nil {
		return ignoreRules{}, err
	}
	rules := ignoreRules{matcher: gitignore.New("")}
	folders := foldersFromRepositoryRoot(absolute)
	for i, folder := range folders {
		if i > 0 {
			rules.folder = path.Join(rules.folder, filepath.Base(folder))
		}
		source := filepath.Join(dir, strings.Repeat("../", len(folders)-1-i), IgnoreFile)
		text, err := readText(filepath.Join(folder, IgnoreFile))
		if err != nil {
			return rules, fmt.Errorf("reading %q: %w", source, err)
		}
		rules.matcher.AddPatternsWithSource(text, rules.folder, source)
	}
	// A rule that was dropped would let a file through that must not be stored.
	if errs := rules.matcher.Errors(); len(errs) > 0 {
		return rules, errs[0]
	}
	return rules, nil
}

// foldersFromRepositoryRoot ends with dir. Outside a git repository, it returns only that.
func foldersFromRepositoryRoot(dir string) []string {
	folders := []string{dir}
	for {
		if _, err := os.Lstat(filepath.Join(folders[0], ".git")); err == nil {
			return folders
		}
		parent := filepath.Dir(folders[0])
		if parent == folders[0] {
			return []string{dir}
		}
		folders = slices.Insert(folders, 0, parent)
	}
}

// readText returns a file as UTF-8 with LF line ends, or nil if there is none.
func readText(path string) ([]byte, error) {
	if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return nil, err
	}
	if bytes.IndexByte(text, 0) >= 0 {
		return nil, errors.New("it is not text: save it as UTF-8")
	}
	return []byte(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(text))), nil
}

func (r ignoreRules) match(name string, isFolder bool) gitignore.MatchResult {
	relative := path.Join(r.folder, name)
	if isFolder {
		relative += "/"
	}
	return r.matcher.MatchDetail(relative)
}

// isLiteral reports whether a pattern has no wildcard.
func isLiteral(pattern string) bool { return !strings.ContainsAny(pattern, "*?[") }
