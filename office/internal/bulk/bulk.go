// Package bulk builds the large fixtures of benchmarks.
package bulk

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/officed/officed/office/session"
)

// batch is the number of steps in one transaction.
const batch = 2000

// Sizes returns a small size and a large one to compare it with: a million
// with OFFICED_FULL set, and else 100,000.
func Sizes() []int {
	if os.Getenv("OFFICED_FULL") != "" {
		return []int{1000, 1_000_000}
	}
	return []int{1000, 100_000}
}

// Fill takes n steps as the account with an email or a slug.
func Fill(t testing.TB, store *session.Store, handle string, n int, step func(tx *session.Tx, i int) error) {
	t.Helper()
	for from := 0; from < n; from += batch {
		require.NoError(t, store.Update(t.Context(), "test", func(tx *session.Tx) error {
			me, _ := tx.Account(handle)
			tx = tx.As(session.Identity{Actor: me.Actor(), Me: me})
			tx.Record("test.filled", me.Actor(), nil)
			for i := from; i < min(from+batch, n); i++ {
				if err := step(tx, i); err != nil {
					return err
				}
			}
			return nil
		}))
	}
}
