package secrets_test

import (
	"context"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/officed/officed/ledger"
	"github.com/officed/officed/ledger/ledgertest"
	"github.com/officed/officed/office/secrets"
)

const stored = 2*secrets.Batch + 3

func fill(t *testing.T, box *secrets.Box) *ledger.Ledger {
	l := ledgertest.New(t)
	require.NoError(t, l.Update(t.Context(), func(tx *ledger.Tx) error {
		tx.Bookkeeping()
		for i := range stored {
			box.Put(tx, strconv.Itoa(i), "value")
		}
		return nil
	}))
	return l
}

func readable(t *testing.T, box *secrets.Box, l *ledger.Ledger) (n int) {
	require.NoError(t, l.View(t.Context(), func(r ledger.Reader) error {
		for i := range stored {
			if value, err := box.Get(r, strconv.Itoa(i)); err == nil && value == "value" {
				n++
			}
		}
		return nil
	}))
	return n
}

func keysIn(t *testing.T, dir string) []string {
	text, err := os.ReadFile(filepath.Join(dir, secrets.KeyFile))
	require.NoError(t, err)
	return strings.Fields(string(text))
}

func TestAfterARotationOnlyTheNewKeyOpensAnything(t *testing.T) {
	dir := t.TempDir()
	box, old := open(t, dir), open(t, dir)
	l, before := fill(t, box), box.Seal("a", []byte("read from an older snapshot"))
	done, err := box.Rotate(t.Context(), l)
	require.NoError(t, err)
	require.Equal(t, secrets.Rotated{Resealed: stored}, done)
	require.Len(t, keysIn(t, dir), 1)
	require.Equal(t, stored, readable(t, open(t, dir), l))
	require.Zero(t, readable(t, old, l))
	_, err = box.Open("a", before)
	require.NoError(t, err)
}

func TestARotationThatIsCutOffLosesNothingAndIsFinishedLater(t *testing.T) {
	for _, cutAtStart := range []bool{true, false} {
		dir := t.TempDir()
		box := open(t, dir)
		l, first := fill(t, box), keysIn(t, dir)[0]
		ctx, cut := context.WithCancel(t.Context())
		if cutAtStart {
			cut()
		}
		_, err := box.Rotate(ctx, l, func(tx *ledger.Tx, _ string, _ func(string, []byte) []byte) string {
			tx.Fail(context.Canceled)
			return ""
		})
		cut()
		require.ErrorIs(t, err, context.Canceled)
		require.Len(t, keysIn(t, dir), 2)

		box = open(t, dir)
		require.Equal(t, stored, readable(t, box, l))
		done, err := box.Resume(t.Context(), l)
		require.NoError(t, err)
		require.Equal(t, stored, done.Resealed)
		require.NotContains(t, keysIn(t, dir), first)
		require.Equal(t, stored, readable(t, open(t, dir), l))
		done, err = box.Resume(t.Context(), l)
		require.NoError(t, err)
		require.Nil(t, done)
	}
}

func TestARotationKeepsWhatItCannotOpen(t *testing.T) {
	lost := open(t, t.TempDir())
	l := fill(t, lost)
	done, err := open(t, t.TempDir()).Rotate(t.Context(), l)
	require.NoError(t, err)
	require.Equal(t, secrets.Rotated{Unreadable: stored}, done)
	require.Equal(t, stored, readable(t, lost, l))
}
