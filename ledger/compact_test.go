//go:build !windows

package ledger_test

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/officed/officed/internal/must"
	"github.com/officed/officed/ledger"
	"github.com/officed/officed/ledger/ledgertest"
)

func putNote(ctx context.Context, l *ledger.Ledger, key string, value []byte) error {
	return l.Update(ctx, func(tx *ledger.Tx) error {
		if tx.Append(event("note.changed")); value == nil {
			tx.Delete("notes", key)
		} else {
			tx.Put("notes", key, value)
		}
		return nil
	})
}

func TestCompactRemovesDeletedBytesAndLosesNoWrite(t *testing.T) {
	dir, ctx := t.TempDir(), t.Context()
	l := open(t, config(dir))
	secret := []byte("a phrase to forget")
	require.NoError(t, putNote(ctx, l, "empty", []byte{}))
	require.NoError(t, putNote(ctx, l, "secret", bytes.Repeat(secret, 50_000)))
	require.NoError(t, putNote(ctx, l, "secret", nil))
	require.True(t, bytes.Contains(must.Get(os.ReadFile(dbPath(dir))), secret))

	var written atomic.Int64
	var stop atomic.Bool
	var others sync.WaitGroup
	for range 3 {
		others.Go(func() {
			for !stop.Load() {
				key := strconv.FormatInt(written.Add(1), 10)
				assert.NoError(t, putNote(ctx, l, key, []byte(key)))
				assert.NoError(t, l.View(ctx, func(r ledger.Reader) error {
					assert.Equal(t, key, string(r.Get("notes", key)))
					return nil
				}))
				_, err := ledger.OpenFileStore(dbPath(dir))
				assert.ErrorIs(t, err, ledger.ErrLocked)
			}
		})
	}
	for i := 0; i < 10 || written.Load() < 50; i++ {
		assert.NoError(t, l.Compact(ctx))
	}
	stop.Store(true)
	others.Wait()
	require.NoError(t, l.Close())
	assert.False(t, bytes.Contains(must.Get(os.ReadFile(dbPath(dir))), secret))

	leftover := filepath.Join(dir, ".new-ledger.db")
	require.NoError(t, os.WriteFile(leftover, []byte("half a copy"), 0o600))
	l = open(t, config(dir))
	assert.NoFileExists(t, leftover)
	ledgertest.Verify(t, l)
	require.NoError(t, l.View(ctx, func(r ledger.Reader) error {
		assert.NotNil(t, r.Get("notes", "empty"))
		for n := range written.Load() {
			assert.NotNil(t, r.Get("notes", strconv.FormatInt(n+1, 10)))
		}
		return nil
	}))
}
