// Package poolfiles decides which files of a repository are userData, and which pool each of them sets.
//
// userData can be any bytes, so a file is skipped only if it plainly is something else. A file in doubt is
// taken, and the checks then refuse it if it is broken.
package poolfiles

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/bootstore/bootstore/internal/limits"
	"github.com/bootstore/bootstore/internal/names"
)

// File is a file that is meant as userData.
type File struct {
	Path string
	// IsGuess says that it was taken from a folder although nothing shows that it is userData.
	IsGuess bool
}

// Pool returns the name of the pool that the file sets: its own name, up to the first dot.
func (f File) Pool() string {
	pool, _, _ := strings.Cut(filepath.Base(f.Path), ".")
	return pool
}

// Skipped is an entry of a folder that sets no pool.
type Skipped struct {
	Path string
	// Reason completes "skipped: ", as "documentation" does.
	Reason   string
	IsFolder bool
	// LooksLikeOtherKind says that no rule skips it, only its name or content, which may be misleading.
	LooksLikeOtherKind bool
}

// Pool returns the pool that the entry may once have set. That of "#CPU.sh#" and ".cpu.sh.swp" is "cpu".
func (s Skipped) Pool() string {
	name := strings.Trim(filepath.Base(s.Path), ".#~")
	return strings.ToLower(File{Path: name}.Pool())
}

// Selection is what some files and folders hold.
type Selection struct {
	Files   []File
	Skipped []Skipped
	// HasFolder says that one of the paths was a folder.
	HasFolder bool
}

// Select takes each path that is not a folder as it is. It fails for a folder that holds no userData.
// A file that cannot be read is taken, so that reading it says why.
func Select(paths ...string) (Selection, error) {
	var selection Selection
	for _, path := range paths {
		info, err := os.Stat(path)
		if err != nil || !info.IsDir() {
			selection.Files = append(selection.Files, File{Path: path})
			continue
		}
		selection.HasFolder = true
		before := len(selection.Files)
		if err := selection.addFolder(path); err != nil {
			return selection, err
		}
		if len(selection.Files) == before {
			return selection, fmt.Errorf("%q has no files with userData", path)
		}
	}
	return selection, nil
}

func (s *Selection) addFolder(dir string) error {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	rules, err := loadIgnoreRules(dir)
	if err != nil {
		return err
	}
	buffer := make([]byte, startSize)
	for _, entry := range entries {
		name := entry.Name()
		if name == ".git" || name == IgnoreFile {
			continue
		}
		path := filepath.Join(dir, name)
		info, err := os.Stat(path) // This follows a symbolic link.
		isFolder := err == nil && info.IsDir()
		rule := rules.match(name, isFolder)
		var result verdict
		isClassified := false
		switch {
		case rule.Ignored:
			result.skipReason = fmt.Sprintf("ignored by line %d of %s", rule.Line, rule.Source)
		case isFolder:
			result.skipReason = "a folder"
		case err == nil && !info.Mode().IsRegular():
			result.skipReason = "not a regular file"
		case strings.HasPrefix(name, "."):
			result.skipReason = "hidden"
		case isLeftover(name):
			result.skipReason = "left by an editor or another tool"
		case rule.Negate && isLiteral(rule.Pattern):
			// Its owner has asked for this very file.
		default:
			result = classifyFile(path, info, buffer)
			isClassified = true
		}
		if result.skipReason == "" {
			s.Files = append(s.Files, File{Path: path, IsGuess: result.isGuess})
		} else {
			s.Skipped = append(s.Skipped, Skipped{
				Path:               path,
				Reason:             result.skipReason,
				IsFolder:           isFolder,
				LooksLikeOtherKind: isClassified,
			})
		}
	}
	return nil
}

// CheckNames refuses files that cannot all be pools of one cluster.
func (s Selection) CheckNames() error {
	if len(s.Files) > limits.Pools {
		return fmt.Errorf("these are %d files; the limit is %d pools a cluster", len(s.Files), limits.Pools)
	}
	var errs []error
	pathOfPool := map[string]string{}
	for _, file := range s.Files {
		pool := file.Pool()
		if err := names.Check("pool", pool); err != nil {
			errs = append(errs, fmt.Errorf("%q: %w. Rename the file, or list it in %s", file.Path, err, IgnoreFile))
		} else if other, ok := pathOfPool[pool]; ok {
			errs = append(errs, fmt.Errorf("%q and %q would both be pool %q: rename one, or list it in %s",
				other, file.Path, pool, IgnoreFile))
		}
		pathOfPool[pool] = file.Path
	}
	return errors.Join(errs...)
}

// SkippedPools returns the path of a skipped file for each pool that one may stand for.
// That includes the files in skipped folders, but not those in hidden ones, such as .terraform.
func (s Selection) SkippedPools() (map[string]string, error) {
	paths := map[string]string{}
	for _, skipped := range s.Skipped {
		paths[skipped.Pool()] = skipped.Path
		if !skipped.IsFolder || strings.HasPrefix(filepath.Base(skipped.Path), ".") {
			continue
		}
		err := fs.WalkDir(os.DirFS(skipped.Path), ".", func(path string, entry fs.DirEntry, err error) error {
			if err != nil {
				return err
			}
			if !entry.IsDir() {
				paths[Skipped{Path: path}.Pool()] = filepath.Join(skipped.Path, path)
			} else if path != "." && strings.HasPrefix(entry.Name(), ".") {
				return fs.SkipDir
			}
			return nil
		})
		if err != nil {
			return nil, fmt.Errorf("listing %q: %w", skipped.Path, err)
		}
	}
	return paths, nil
}
