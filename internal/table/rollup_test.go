package table_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/officed/officed/internal/table"
	"github.com/officed/officed/ledger"
	"github.com/officed/officed/ledger/ledgertest"
)

func TestARollupIsThePlainSumAsRecordsAndMembersMove(t *testing.T) {
	type toy struct{ ID, Owner, Colour string }
	toys := table.New("toys", func(y *toy) string { return y.ID })
	colours := toys.Rollup("colour", func(y *toy) (table.Unit, []string) { return table.Member(y.Owner), table.One(y.Colour) })
	names := []string{"", "a", "ab", "a\x00", "all"} // of members and of groups alike
	random, l, groups := rand.New(rand.NewPCG(9, 10)), ledgertest.New(t), map[string]table.Unit{}
	pick := func() string { return names[random.IntN(len(names))] }
	someUnit := func() table.Unit {
		return []table.Unit{table.Member(pick()), table.Group(pick()), table.Whole}[random.IntN(5)/2]
	}
	plain := func(r ledger.Reader, all ...table.Unit) map[string]int64 {
		sums := map[string]int64{}
		for _, y := range toys.Scan(r, table.Under("")) {
			if !slices.ContainsFunc(all, func(u table.Unit) bool { return u != table.Whole && u != table.Member(y.Owner) && u != groups[y.Owner] }) {
				sums[table.Key(y.Colour)]++
			}
		}
		return sums
	}
	for range 10 {
		require.NoError(t, l.Update(t.Context(), func(tx *ledger.Tx) error {
			tx.Bookkeeping()
			for range 100 {
				switch id, member := fmt.Sprint(random.IntN(40)), pick(); random.IntN(6) {
				case 0:
					toys.Delete(tx, id)
				case 1:
					groups[member] = []table.Unit{table.Group(pick()), ""}[random.IntN(4)/3]
					table.Regroup(tx, table.Member(member), groups[member])
				default:
					toys.Put(tx, &toy{id, member, fmt.Sprint(random.IntN(3))})
				}
				a, b := someUnit(), someUnit()
				require.Equal(t, plain(tx, a), maps.Collect(colours.Scan(tx, table.Under(""), a)), "%q", a)
				common := table.Common(tx, []table.Unit{a}, []table.Unit{b})
				require.Equal(t, plain(tx, a, b)[table.Key("1")], colours.Sum(tx, common, table.Key("1")), "%q and %q", a, b)
			}
			return nil
		}))
	}
}
