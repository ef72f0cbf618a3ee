package table_test

import (
	"fmt"
	"iter"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/officed/officed/internal/table"
	"github.com/officed/officed/ledger"
	"github.com/officed/officed/ledger/ledgertest"
)

func lines[K, V any](scan iter.Seq2[K, V], limit int) (all []string) {
	for k, v := range scan {
		if all = append(all, fmt.Sprint(k, v)); len(all) == limit {
			break
		}
	}
	return all
}

func TestASubsetScansAsItsMergeDoes(t *testing.T) {
	toys := table.New("toys", func(p *pet) string { return p.ID })
	index := toys.Index("owner", func(p *pet) []string { return []string{table.Key(""), table.Key(p.Owner)} })
	random := rand.New(rand.NewPCG(5, 6))
	require.NoError(t, ledgertest.New(t).Update(t.Context(), func(tx *ledger.Tx) error {
		tx.Bookkeeping()
		for n := range 120 {
			toys.Put(tx, &pet{fmt.Sprintf("%03d", n), fmt.Sprint(random.IntN(30))})
		}
		for round := range 500 {
			merge := table.Query{Reverse: random.IntN(2) == 0, After: []string{"", fmt.Sprintf("%03d", random.IntN(125))}[random.IntN(2)]}
			for _, owner := range random.Perm(35)[:random.IntN(36)] {
				merge.Prefixes = append(merge.Prefixes, table.Key(fmt.Sprint(owner)))
			}
			subset := table.Subset[pet]{
				Whole:    table.Query{Prefixes: table.One(""), After: merge.After, Reverse: merge.Reverse},
				Has:      func(p *pet) bool { return slices.Contains(merge.Prefixes, table.Key(p.Owner)) },
				Prefixes: func() []string { return merge.Prefixes },
				Seeks:    random.IntN(1 << random.IntN(11)),
			}
			limit := random.IntN(130)
			require.Equal(t, lines(index.Scan(tx, merge), limit), lines(index.ScanSubset(tx, subset), limit), "round %d", round)
		}
		return nil
	}))
}

func TestAmongAgreesWithAScanOfEachPart(t *testing.T) {
	parts := []string{"", "\x00", "a", "a\x00", "a\x01b", "ab", "abc", "b", "ba", "c"}
	random := rand.New(rand.NewPCG(7, 8))
	require.NoError(t, ledgertest.New(t).Update(t.Context(), func(tx *ledger.Tx) error {
		tx.Bookkeeping()
		for round := range 300 {
			counter, after := table.NewCounter(fmt.Sprint("counter", round)), []string{"", "3", "5\x00", "9"}[random.IntN(4)]
			var asked, want []string
			for _, part := range parts {
				for _, n := range random.Perm(10)[:random.IntN(2)*random.IntN(11)] {
					counter.Add(tx, table.Key(part, fmt.Sprint(n)), int64(n+1))
				}
				if random.IntN(2) == 0 {
					asked = slices.Insert(asked, random.IntN(len(asked)+1), part)
					for position, n := range counter.Scan(tx, table.Under(table.Key(part)).From(after)) {
						want = append(want, fmt.Sprint(table.Place[string]{Part: part, Position: position}, n))
					}
				}
			}
			require.Equal(t, want, lines(table.Among(tx, counter, asked, after), -1), "round %d", round)
		}
		return nil
	}))
}
