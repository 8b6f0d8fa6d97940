// Package reload keeps a value in step with the files that it is read from.
package reload

import (
	"bytes"
	"context"
	"crypto/sha256"
	"log/slog"
	"os"
	"sync/atomic"
	"time"
)

const pollInterval = time.Second

// Value is the latest good result of a load function.
type Value[T any] struct {
	current atomic.Pointer[T]
	load    func(ReadFile) (T, error)
	// paths are the files that current came from, and loadedSum is their checksum.
	paths     []string
	loadedSum []byte
	// failedSum is the checksum of the files at the last failure, so that each is logged once.
	failedSum []byte
}

// Hooks take part in a reload. Each may be nil.
type Hooks[T any] struct {
	// Check may refuse a new value.
	Check func(T) error
	// Changed runs after a new value has taken effect.
	Changed func()
}

// ReadFile is os.ReadFile that also makes a value follow the file.
type ReadFile func(path string) ([]byte, error)

// New calls load for the first time. Paths are the files that load reads.
func New[T any](load func() (T, error), paths ...string) (*Value[T], error) {
	return NewTracking(func(readFile ReadFile) (T, error) {
		for _, path := range paths {
			_, _ = readFile(path) // load reports a file that cannot be read.
		}
		return load()
	})
}

// NewTracking is New for a file that names other files. The value follows all that load reads with its argument.
func NewTracking[T any](load func(ReadFile) (T, error)) (*Value[T], error) {
	v := &Value[T]{load: load}
	if err := v.replace(nil); err != nil {
		return nil, err
	}
	return v, nil
}

// Get returns the value. It is safe to call while Follow runs.
func (v *Value[T]) Get() T { return *v.current.Load() }

// Follow loads the value again whenever a file changes, until ctx ends.
// The old value stays for as long as the new one fails to load or to pass the check.
func (v *Value[T]) Follow(ctx context.Context, log *slog.Logger, hooks Hooks[T]) {
	ticker := time.NewTicker(pollInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			v.reloadIfChanged(log, hooks)
		}
	}
}

func (v *Value[T]) reloadIfChanged(log *slog.Logger, hooks Hooks[T]) {
	sum := v.checksum()
	if bytes.Equal(sum, v.loadedSum) {
		return
	}
	if err := v.replace(hooks.Check); err != nil {
		if !bytes.Equal(sum, v.failedSum) {
			log.Error("keeping the old content of a changed file", "files", v.paths, "error", err)
		}
		v.failedSum = sum
		return
	}
	if hooks.Changed != nil {
		hooks.Changed()
	}
	log.Info("reloaded", "files", v.paths)
}

func (v *Value[T]) replace(check func(T) error) error {
	var paths []string
	hash := sha256.New()
	next, err := v.load(func(path string) ([]byte, error) {
		content, err := os.ReadFile(path)
		paths = append(paths, path)
		hash.Write(content)
		return content, err
	})
	if err != nil {
		return err
	}
	if check != nil {
		if err := check(next); err != nil {
			return err
		}
	}
	v.current.Store(&next)
	v.paths = paths
	v.loadedSum = hash.Sum(nil)
	return nil
}

// checksum covers the files' content, because a file can be replaced by one of the same time and size.
func (v *Value[T]) checksum() []byte {
	hash := sha256.New()
	for _, path := range v.paths {
		content, _ := os.ReadFile(path) // load reports a file that cannot be read.
		hash.Write(content)
	}
	return hash.Sum(nil)
}
