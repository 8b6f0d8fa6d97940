package bolt_test

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/bootstore/bootstore/internal/bootlink"
	"github.com/bootstore/bootstore/internal/errdefs"
	"github.com/bootstore/bootstore/internal/keyring"
	"github.com/bootstore/bootstore/storage"
	"github.com/bootstore/bootstore/storage/backend"
	"github.com/bootstore/bootstore/storage/backend/bolt"
)

var pageSize = os.Getpagesize()

func randomBytes(random *rand.Rand, size int) []byte {
	data := make([]byte, size)
	for i := range data {
		data[i] = byte(random.Uint32())
	}
	return data
}

// damages are the ways in which a page goes bad. bbolt itself notices only the first two, and panics.
var damages = map[string]func(page []byte, random *rand.Rand){
	"zeroed":  func(page []byte, _ *rand.Rand) { clear(page) },
	"garbled": func(page []byte, random *rand.Rand) { copy(page, randomBytes(random, len(page))) },
	"garbled after its header": func(page []byte, random *rand.Rand) {
		copy(page[16:], randomBytes(random, len(page)))
	},
	"one bit flipped": func(page []byte, random *rand.Rand) {
		used := max(len(bytes.TrimRight(page, "\x00")), 1)
		page[random.IntN(used)] ^= 1 << random.IntN(8)
	},
}

// sample is a small store, and what its links must serve. A revoked link has no content.
type sample struct {
	keys  *keyring.Keyring
	file  []byte
	links map[bootlink.Link][]byte
}

func (s sample) open(t *testing.T, path string) (*storage.Store, func(), error) {
	b, err := bolt.Open(path)
	if err != nil {
		return nil, nil, err
	}
	store, err := storage.Open(t.Context(), b, storage.Options{Keys: func() *keyring.Keyring { return s.keys }, Grace: time.Hour})
	if err != nil {
		require.NoError(t, b.Close())
		return nil, nil, err
	}
	return store, func() {
		store.Close()
		require.NoError(t, b.Close())
	}, nil
}

func newSample(t *testing.T) sample {
	s := sample{keys: keyring.Generate(), links: map[bootlink.Link][]byte{}}
	path := filepath.Join(t.TempDir(), "store.db")
	store, closeStore, err := s.open(t, path)
	require.NoError(t, err)
	random := rand.New(rand.NewPCG(1, 1))
	var leaked bootlink.Link
	for cluster, sizes := range map[string][]int{"a": {18_000, 6_000, 100}, "b": slices.Repeat([]int{150}, 20)} {
		var writes []storage.Write
		for i, size := range sizes {
			writes = append(writes, storage.Write{Pool: fmt.Sprint("p", i), Data: randomBytes(random, size)})
		}
		written, err := store.PoolWriter.Apply(t.Context(), cluster, storage.Origin{}, writes, false)
		require.NoError(t, err)
		for i, result := range written {
			leaked = result.Link()
			s.links[leaked] = writes[i].Data
		}
	}
	// The revocation is the last write, so it is lost if the store goes back by one.
	_, err = store.Links.Revoke(t.Context(), leaked.Cluster, leaked.Pool, 0)
	require.NoError(t, err)
	s.links[leaked] = nil
	closeStore()
	s.file, err = os.ReadFile(path)
	require.NoError(t, err)
	return s
}

// fetchAll checks the answer for each link, and returns how many met damage.
func (s sample) fetchAll(t *testing.T, store *storage.Store, about string) (failed int) {
	for link, want := range s.links {
		content, _, err := store.Links.Fetch(t.Context(), link)
		data := content.Bytes()
		switch {
		case errors.Is(err, errdefs.Damaged) || errors.Is(err, errdefs.Unavailable):
			failed++
		case want == nil:
			require.ErrorIs(t, err, errdefs.NotFound, "%s: a revoked link works", about)
		default:
			require.NoError(t, err, about)
			require.True(t, bytes.Equal(want, data), "%s: wrong bytes", about)
		}
	}
	return failed
}

func TestDamageToAnyPageGivesAnErrorOrTheRightAnswer(t *testing.T) {
	s := newSample(t)
	pageCount := (len(bytes.TrimRight(s.file, "\x00")) + pageSize - 1) / pageSize
	for name, damage := range damages {
		for _, whileOpen := range []bool{false, true} {
			if whileOpen && name == "one bit flipped" {
				continue // Only a start notices a page number that has turned into that of an outdated page.
			}
			t.Run(fmt.Sprintf("%s, while open: %t", name, whileOpen), func(t *testing.T) {
				t.Parallel()
				random := rand.New(rand.NewPCG(2, 2))
				path := filepath.Join(t.TempDir(), "store.db")
				partlyServed := 0
				for page := range pageCount {
					content := bytes.Clone(s.file[page*pageSize:][:pageSize])
					damage(content, random)
					failed := s.tryWithPage(t, path, page, content, whileOpen)
					if failed > 0 && failed < len(s.links) {
						partlyServed++
					}
				}
				assert.Greater(t, partlyServed, 1, "damage must affect only what it touches")
			})
		}
	}
}

// tryWithPage uses the store with other content in one page, and returns how many links met damage.
func (s sample) tryWithPage(t *testing.T, path string, page int, content []byte, whileOpen bool) int {
	about := fmt.Sprint("page ", page)
	require.NoError(t, os.WriteFile(path, s.file, 0o600))
	if !whileOpen {
		writePage(t, path, page, content)
	}
	store, closeStore, err := s.open(t, path)
	if err != nil {
		require.False(t, whileOpen, "%s: %v", about, err)
		require.ErrorContains(t, err, "damaged", about)
		return len(s.links)
	}
	defer closeStore()
	if whileOpen {
		writePage(t, path, page, content)
	}

	requireNoOtherError := func(err error) {
		if err != nil {
			require.Contains(t, []errdefs.Kind{errdefs.Damaged, errdefs.Unavailable}, errdefs.KindOf(err), "%s: %v", about, err)
		}
	}
	// Writes come first, while the caches are empty, so that the reads show any harm that they did.
	for _, cluster := range []string{"a", "b"} {
		writes := []storage.Write{{Pool: "new", Data: []byte("new content")}}
		_, err := store.PoolWriter.Apply(t.Context(), cluster, storage.Origin{}, writes, false)
		requireNoOtherError(err)
		_, err = store.Inspector.Verify(t.Context(), cluster)
		requireNoOtherError(err)
	}
	return s.fetchAll(t, store, about)
}

func writePage(t *testing.T, path string, page int, content []byte) {
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	require.NoError(t, err)
	_, err = file.WriteAt(content, int64(page*pageSize))
	require.NoError(t, errors.Join(err, file.Close()))
}

func TestAFileThatIsCutShortIsRefusedAndLeftAsItIs(t *testing.T) {
	s := newSample(t)
	path := filepath.Join(t.TempDir(), "store.db")
	for _, size := range []int{0, 100, pageSize, 2 * pageSize, 4 * pageSize, len(bytes.TrimRight(s.file, "\x00")) - 1} {
		require.NoError(t, os.WriteFile(path, s.file[:size], 0o600))
		_, err := bolt.Open(path)
		require.ErrorIs(t, err, errdefs.Damaged, size)
		require.ErrorContains(t, err, "docs/storage.md")
		left, err := os.ReadFile(path)
		require.NoError(t, err)
		assert.True(t, bytes.Equal(s.file[:size], left))
	}
}

func TestAFileThatIsCutShortWhileOpenGivesErrors(t *testing.T) {
	s := newSample(t)
	path := filepath.Join(t.TempDir(), "store.db")
	for _, size := range []int{0, 2 * pageSize} {
		require.NoError(t, os.WriteFile(path, s.file, 0o600))
		store, closeStore, err := s.open(t, path)
		require.NoError(t, err)
		require.NoError(t, os.Truncate(path, int64(size)))
		assert.Equal(t, len(s.links), s.fetchAll(t, store, "cut short"))
		_, err = store.Links.Revoke(t.Context(), "a", "p0", 0)
		require.Error(t, err)
		closeStore()
	}
}

// spaceWriter commits to one space.
type spaceWriter struct {
	t       *testing.T
	backend *bolt.Backend
	path    string
	version backend.Version
}

func newSpaceWriter(t *testing.T) *spaceWriter {
	w := &spaceWriter{t: t, path: filepath.Join(t.TempDir(), "store.db")}
	w.open()
	t.Cleanup(func() { assert.NoError(t, w.backend.Close()) })
	return w
}

func (w *spaceWriter) open() {
	b, err := bolt.Open(w.path)
	require.NoError(w.t, err)
	w.backend = b
}

func (w *spaceWriter) commit(entry []byte, writes ...backend.Item) {
	commit := backend.Commit{Space: "s", Expected: w.version, ID: w.version + 1, Writes: writes, Entry: entry}
	require.NoError(w.t, w.backend.Commit(w.t.Context(), commit))
	w.version++
}

// zeroPageWith zeroes the page in which a text starts.
func (w *spaceWriter) zeroPageWith(text []byte) {
	file, err := os.ReadFile(w.path)
	require.NoError(w.t, err)
	require.True(w.t, bytes.Contains(file, text))
	writePage(w.t, w.path, bytes.Index(file, text)/pageSize, make([]byte, pageSize))
}

func TestADamagedLargeValueCanBeReplaced(t *testing.T) {
	w := newSpaceWriter(t)
	item := backend.Item{Key: backend.Key{Table: 'f', Name: "large"}, Value: bytes.Repeat([]byte("large "), 10_000)}
	get := func() []byte {
		values, _, err := w.backend.Get(t.Context(), "s", []backend.Key{item.Key})
		require.NoError(t, err)
		return values[0]
	}
	w.commit(nil, item)
	w.zeroPageWith(item.Value)
	assert.Equal(t, backend.DamagedValue(), get())
	w.commit(nil, item)
	require.NoError(t, w.backend.Close())
	w.open()
	assert.Equal(t, item.Value, get())
}

func TestADamagedLogIsReplacedByOneThatShowsTheGap(t *testing.T) {
	w := newSpaceWriter(t)
	first := bytes.Repeat([]byte("first "), pageSize/12)
	w.commit(first)
	w.zeroPageWith(first)
	w.commit([]byte("second"))
	entries, err := w.backend.Entries(t.Context(), backend.PartitionOf("s"), 0, 10)
	require.NoError(t, err)
	require.Len(t, entries, 2)
	assert.NotEqual(t, uint64(len(entries[0].Data)), entries[0].End.Offset, "it must not look like a log's first entry")
	assert.Equal(t, "second", string(entries[1].Data))
}

// The checks rely on how bbolt lays out its pages, so this takes a tree through splits and merges on three levels.
func TestAWholeFileIsNeverTakenForDamaged(t *testing.T) {
	w := newSpaceWriter(t)
	random := rand.New(rand.NewPCG(3, 3))
	want := map[string][]byte{}
	content := randomBytes(random, 20_000)
	for round := range 60 {
		writes := map[string][]byte{}
		start := random.IntN(1000)
		for i := range 1 + random.IntN(400) {
			name := fmt.Sprintf("%0200d", start+i*(1+round%2))
			writes[name] = nil
			if round < 10 || (round < 45 && round%3 == 0) {
				writes[name] = content[:1+random.IntN(len(content)>>random.IntN(12))]
			}
		}
		var items []backend.Item
		for _, name := range slices.Sorted(maps.Keys(writes)) {
			items = append(items, backend.Item{Key: backend.Key{Table: 't', Name: name}, Value: writes[name]})
			want[name] = writes[name]
		}
		maps.DeleteFunc(want, func(_ string, value []byte) bool { return value == nil })
		w.commit([]byte("entry"), items...)
		if round%5 == 0 {
			require.NoError(t, w.backend.Close())
			before, err := os.ReadFile(w.path)
			require.NoError(t, err)
			w.open()
			after, err := os.ReadFile(w.path)
			require.NoError(t, err)
			require.True(t, bytes.Equal(before, after), "a start has repaired something")
		}
		page, err := w.backend.Scan(t.Context(), "s", 't', "", 10_000)
		require.NoError(t, err)
		require.Len(t, page.Items, len(want))
		for _, item := range page.Items {
			require.True(t, bytes.Equal(want[item.Name], item.Value))
		}
	}
}
