package ledger

import (
	"bytes"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestCompactWhereAnOpenFileCannotBeReplaced(t *testing.T) {
	dir, ctx := t.TempDir(), t.Context()
	l, err := Open(Config{Dir: dir, File: "ledger.db"})
	require.NoError(t, err)
	defer l.Close()
	l.store.(*boltStore).closeToRename = true
	change := func(do func(*Tx)) error {
		return l.Update(ctx, func(tx *Tx) error {
			tx.Append(Event{Actor: "system:test", Action: "note.changed"})
			do(tx)
			return nil
		})
	}
	secret := []byte("a phrase to forget")
	require.NoError(t, change(func(tx *Tx) { tx.Put("notes", "secret", bytes.Repeat(secret, 50_000)) }))
	require.NoError(t, change(func(tx *Tx) { tx.Delete("notes", "secret") }))

	var written atomic.Int64
	var stop atomic.Bool
	var others sync.WaitGroup
	present := func(key string) {
		assert.NoError(t, l.View(ctx, func(r Reader) error {
			assert.NotNil(t, r.Get("notes", key))
			return nil
		}))
	}
	for range 3 {
		others.Go(func() {
			for !stop.Load() {
				key := strconv.FormatInt(written.Add(1), 10)
				assert.NoError(t, change(func(tx *Tx) { tx.Put("notes", key, []byte(key)) }))
				present(key)
			}
		})
	}
	for i := 0; i < 10 || written.Load() < 50; i++ {
		assert.NoError(t, l.Compact(ctx))
	}
	stop.Store(true)
	others.Wait()
	for n := range written.Load() {
		present(strconv.FormatInt(n+1, 10))
	}
	file, err := os.ReadFile(filepath.Join(dir, "ledger.db"))
	require.NoError(t, err)
	assert.False(t, bytes.Contains(file, secret))
}
