package table_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/officed/officed/internal/table"
	"github.com/officed/officed/ledger"
	"github.com/officed/officed/ledger/ledgertest"
)

// counted calls check on a counter that holds n under the group n%3 and the position n, for 1 to 200.
func counted(t *testing.T, check func(*table.Counter, ledger.Reader)) {
	c, l := table.NewCounter("counted"), ledgertest.New(t)
	require.NoError(t, l.Update(t.Context(), func(tx *ledger.Tx) error {
		tx.Bookkeeping()
		for n := 1; n <= 200; n++ {
			c.Add(tx, countedKey(n), int64(n))
		}
		return nil
	}))
	require.NoError(t, l.View(t.Context(), func(r ledger.Reader) error { check(c, r); return nil }))
}

func countedKey(n int) string { return table.Key(fmt.Sprint(n%3)) + fmt.Sprintf("%03d", n) }

func TestACursorSkipsAheadOverSeveralPrefixes(t *testing.T) {
	counted(t, func(c *table.Counter, r ledger.Reader) {
		cursor := c.Cursor(r, table.Under(table.Key("0"), table.Key("1"), table.Key("none")).Backward())
		for _, step := range [][2]string{{"", "199"}, {"199", "198"}, {"199", "198"}, {"102", "100"}, {"100", "099"}, {"001", ""}} {
			assert.Equal(t, step[1], cursor.Behind(step[0]), "behind %q", step[0])
		}
	})
}
