package bolt_test

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/bootstore/bootstore/storage/backend"
	"github.com/bootstore/bootstore/storage/backend/backendtest"
	"github.com/bootstore/bootstore/storage/backend/bolt"
)

func TestMain(m *testing.M) {
	// A cache's goroutine ends when the cache is garbage.
	goleak.VerifyTestMain(m, goleak.IgnoreAnyFunction("github.com/maypok86/otter/v2.(*cache[...]).periodicCleanUp"))
}

func openEmpty(t *testing.T) backend.Backend {
	b, err := bolt.Open(filepath.Join(t.TempDir(), "store.db"))
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, b.Close()) })
	return b
}

func TestConformance(t *testing.T) { backendtest.Run(t, openEmpty) }

func TestAFloodOfBootReports(t *testing.T) { backendtest.RunFlood(t, openEmpty(t)) }
