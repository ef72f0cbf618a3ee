package pgstore_test

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/iotest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/officed/officed/internal/must"
	"github.com/officed/officed/internal/pgtest"
	"github.com/officed/officed/ledger"
	"github.com/officed/officed/ledger/ledgertest"
	"github.com/officed/officed/ledger/pgstore"
)

// server is shared by the tests that leave it running. It is nil where there is none.
var server *pgtest.Server

func TestMain(m *testing.M) {
	var err error
	if server, err = pgtest.Launch("synchronous_commit=off", "max_connections=300"); err != nil && !errors.Is(err, pgtest.ErrNotInstalled) {
		panic(err)
	}
	code := m.Run()
	if server != nil {
		_ = server.Close()
	}
	os.Exit(code)
}

var quiet = slog.New(slog.DiscardHandler)

// newSchema returns the URL of an empty schema.
func newSchema(t testing.TB) string {
	if server == nil {
		pgtest.New(t) // skips, or fails
	}
	return server.URL + "&search_path=s" + strings.ToLower(rand.Text())
}

func connect(t testing.TB, url string) *pgstore.Store {
	t.Helper()
	s, err := pgstore.Open(context.Background(), pgstore.Config{URL: url, Logger: quiet})
	require.NoError(t, err)
	t.Cleanup(func() { _ = s.Close() })
	return s
}

func openLedger(t testing.TB, dir string, s ledger.Store) *ledger.Ledger {
	t.Helper()
	l, err := ledger.Open(ledger.Config{Dir: dir, Store: s, Logger: quiet})
	require.NoError(t, err)
	t.Cleanup(func() { _ = l.Close() })
	return l
}

// onBoth runs a test on each kind of store. On PostgreSQL, a and b are two processes' views of one.
func onBoth(t *testing.T, test func(t *testing.T, a, b ledger.Store)) {
	t.Parallel()
	t.Run("bbolt", func(t *testing.T) {
		s := must.Get(ledger.OpenFileStore(filepath.Join(t.TempDir(), "store")))
		t.Cleanup(func() { _ = s.Close() })
		test(t, s, s)
	})
	t.Run("postgres", func(t *testing.T) {
		url := newSchema(t)
		test(t, connect(t, url), connect(t, url))
	})
}

func commit(s ledger.Store, writes ...ledger.Write) error {
	batch, err := s.Write(context.Background())
	if err != nil {
		return err
	}
	defer batch.Close()
	return batch.Commit(writes, nil)
}

func set(key, value string) ledger.Write {
	return ledger.Write{Space: "s", Key: key, Value: []byte(value)}
}

func get(s ledger.Store, key string) string {
	snap := must.Get(s.Read(context.Background()))
	defer snap.Close()
	return string(must.Get(snap.Get("s", key)))
}

func scan(snap ledger.Snapshot, space string, r ledger.Range) (pairs []string) {
	must.Get(0, snap.Scan(space, r, func(key, value []byte) bool {
		pairs = append(pairs, string(key)+"="+string(value))
		return true
	}))
	return pairs
}

// Snapshots of several ages stay open while two processes write, so the caches are tried from every side.
func TestEverySnapshotAgreesWithAMap(t *testing.T) {
	onBoth(t, func(t *testing.T, a, b ledger.Store) {
		text := func(least int) *rapid.Generator[string] {
			return rapid.Map(rapid.SliceOfN(rapid.SampledFrom([]byte{0, 'a', 0xff}), least, 2), func(b []byte) string { return string(b) })
		}
		stores, trial := []ledger.Store{a, b}, 0
		rapid.Check(t, func(t *rapid.T) {
			trial++
			space, now := fmt.Sprint([]string{"$", "s"}[trial%2], trial), map[string][]byte{}
			var snaps [2]ledger.Snapshot
			var then [2]map[string][]byte
			for range 16 {
				i, store := rapid.IntRange(0, 1).Draw(t, "slot"), stores[rapid.IntRange(0, 1).Draw(t, "process")]
				key := text(1).Draw(t, "key")
				switch step := rapid.IntRange(0, 6).Draw(t, "step"); {
				case step == 0:
					delete(now, key)
					require.NoError(t, commit(store, ledger.Write{Space: space, Key: key}))
				case step == 1:
					now[key] = append([]byte{}, text(0).Draw(t, "value")...)
					require.NoError(t, commit(store, ledger.Write{Space: space, Key: key, Value: now[key]}))
				case step == 2 || snaps[i] == nil:
					if snaps[i] != nil {
						snaps[i].Close()
					}
					snaps[i], then[i] = must.Get(store.Read(t.Context())), maps.Clone(now)
					defer snaps[i].Close()
					fallthrough
				default:
					r := ledger.Range{Prefix: text(0).Draw(t, "prefix"), After: text(0).Draw(t, "after"), Reverse: rapid.Bool().Draw(t, "reverse")}
					for _, r := range []ledger.Range{r, {}} {
						require.Equal(t, expected(then[i], r), scan(snaps[i], space, r))
					}
					for _, key := range append(slices.Collect(maps.Keys(now)), key) {
						require.Equal(t, then[i][key], must.Get(snaps[i].Get(space, key)))
					}
				}
			}
		})
	})
}

func expected(state map[string][]byte, r ledger.Range) (pairs []string) {
	for _, key := range slices.Sorted(maps.Keys(state)) {
		if strings.HasPrefix(key, r.Prefix) && (r.After == "" || key != r.After && key > r.After != r.Reverse) {
			pairs = append(pairs, key+"="+string(state[key]))
		}
	}
	if r.Reverse {
		slices.Reverse(pairs)
	}
	return pairs
}

func TestLargeCommitsKeysAndValues(t *testing.T) {
	onBoth(t, func(t *testing.T, a, b ledger.Store) {
		require.Empty(t, get(b, "00007"))
		longest := make([]byte, ledger.MaxKeySize)
		_, _ = rand.Read(longest)
		writes := []ledger.Write{{Space: string(longest[:ledger.MaxSpaceSize]), Key: string(longest), Value: []byte{}}}
		state := map[string][]byte{}
		for i := range 5000 {
			w := set(fmt.Sprintf("%05d", i), "v")
			if i%1000 == 1 {
				w.Value = bytes.Repeat([]byte{byte(i)}, 5<<20)
			}
			writes, state[w.Key] = append(writes, w), w.Value
		}
		require.NoError(t, commit(a, writes...))
		require.Equal(t, "v", get(b, "00007"))
		snap := must.Get(b.Read(t.Context()))
		defer snap.Close()
		for _, r := range []ledger.Range{{}, {Reverse: true}} {
			require.True(t, slices.Equal(expected(state, r), scan(snap, "s", r)))
		}
		assert.ElementsMatch(t, []string{"s", writes[0].Space}, must.Get(snap.Spaces()))
		assert.WithinDuration(t, time.Now(), snap.Now(), time.Minute)
	})
}

func TestWritersTakeTurnsAndReadersNeverLag(t *testing.T) {
	onBoth(t, func(t *testing.T, a, b ledger.Store) {
		var wg sync.WaitGroup
		for i := range 8 {
			mine, other := []ledger.Store{a, b}[i%2], []ledger.Store{b, a}[i%2]
			wg.Go(func() {
				for range 25 {
					batch := must.Get(mine.Write(t.Context()))
					tally := string(must.Get(batch.Get("s", "tally"))) + "|"
					assert.NoError(t, batch.Commit([]ledger.Write{set("tally", tally)}, nil))
					batch.Close()
					assert.GreaterOrEqual(t, len(get(other, "tally")), len(tally))
				}
			})
		}
		wg.Wait()
		assert.Len(t, get(a, "tally"), 200)
	})
}

func TestALedgerVerifiesAndCopies(t *testing.T) {
	onBoth(t, func(t *testing.T, a, _ ledger.Store) {
		l := openLedger(t, t.TempDir(), a)
		for range 3 {
			require.NoError(t, l.Append(t.Context(), slices.Repeat([]ledger.Event{{Actor: "system:test", Action: "thing.done"}}, 900)...))
		}
		ledgertest.Verify(t, l)
		assert.Len(t, ledgertest.Entries(t, l, ledger.Query{Action: "thing"}), 2700)
		other := connect(t, newSchema(t))
		require.NoError(t, l.CopyTo(t.Context(), other))
		report := must.Get(ledger.VerifyDir(t.Context(), ledger.Config{Dir: t.TempDir(), Store: other}, ledger.VerifyOptions{Anchor: must.Get(l.Anchor(t.Context()))}))
		assert.True(t, report.OK, report.Problem)
	})
}

func TestBlobs(t *testing.T) {
	onBoth(t, func(t *testing.T, a, _ ledger.Store) {
		ctx, blobs := t.Context(), openLedger(t, t.TempDir(), a).Blobs()
		var ids []ledger.BlobID
		for _, size := range []int{0, 5, 512 << 10, 1<<20 + 1} {
			content := make([]byte, size)
			_, _ = rand.Read(content)
			blob := must.Get(blobs.Put(ctx, bytes.NewReader(content)))
			r := must.Get(blobs.Open(ctx, blob.ID))
			require.Equal(t, blob.ID, must.Get(blobs.Put(ctx, bytes.NewReader(content))).ID, "under a reader")
			require.True(t, bytes.Equal(content, must.Get(io.ReadAll(r))))
			must.Get(r.Seek(int64(size/3), io.SeekStart))
			require.True(t, bytes.Equal(content[size/3:], must.Get(io.ReadAll(r))))
			require.NoError(t, r.Close())
			ids = append(ids, blob.ID)
		}
		_, err := blobs.Put(ctx, io.MultiReader(bytes.NewReader(make([]byte, 600<<10)), iotest.ErrReader(io.ErrUnexpectedEOF)))
		require.Equal(t, io.ErrUnexpectedEOF, err)

		onlyFirst := func(id ledger.BlobID) (bool, error) { return id == ids[0], nil }
		assert.Zero(t, must.Get(blobs.Sweep(ctx, time.Hour, onlyFirst)))
		assert.Equal(t, 3, must.Get(blobs.Sweep(ctx, -time.Hour, onlyFirst)))
		require.NoError(t, blobs.Delete(ctx, ids[0]))
		for _, id := range ids {
			_, err := blobs.Open(ctx, id)
			assert.ErrorIs(t, err, fs.ErrNotExist)
		}
	})
}
