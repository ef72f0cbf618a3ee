package ledgertest_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/officed/officed/ledger"
	"github.com/officed/officed/ledger/ledgertest"
)

// recorder keeps the failures of a test that is meant to fail.
type recorder struct {
	testing.TB
	dir      string
	failures []string
}

func (r *recorder) TempDir() string { return r.dir }

func (r *recorder) Errorf(format string, args ...any) {
	r.failures = append(r.failures, fmt.Sprintf(format, args...))
}

func TestCleanUpFailsATestWhoseLedgerIsBroken(t *testing.T) {
	r := &recorder{dir: t.TempDir()}
	t.Run("user's test", func(t *testing.T) {
		r.TB = t
		l := ledgertest.New(r)
		require.NoError(t, l.Append(t.Context(), ledger.Event{Actor: "a", Action: "paid.100"}, ledger.Event{Actor: "a", Action: "paid.5"}))
		require.Equal(t, []string{"paid.100", "paid.5"}, ledgertest.Actions(t, l, ledger.Query{Action: "paid"}))
		require.NoError(t, l.Close())
		path := filepath.Join(r.dir, "ledger.db")
		file, err := os.ReadFile(path)
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(path, bytes.ReplaceAll(file, []byte("paid.100"), []byte("paid.900")), 0o600))
	})
	require.Len(t, r.failures, 1)
	require.Contains(t, r.failures[0], "entry 2 has been changed")
}
