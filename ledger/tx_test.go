package ledger_test

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/officed/officed/ledger"
	"github.com/officed/officed/ledger/ledgertest"
)

var errRefused = errors.New("refused")

func event(action string) ledger.Event {
	return ledger.Event{Actor: "human:sam@example.com", Action: action, Target: "agent:ada"}
}

type model map[string]string

func (m model) scan(r ledger.Range) (pairs []string) {
	keys := slices.Sorted(maps.Keys(m))
	if r.Reverse {
		slices.Reverse(keys)
	}
	for _, k := range keys {
		if strings.HasPrefix(k, r.Prefix) && (r.After == "" || k != r.After && (k > r.After) != r.Reverse) {
			pairs = append(pairs, k+"="+m[k])
		}
	}
	return pairs
}

func keyOf(minLen int) *rapid.Generator[string] {
	return rapid.Map(rapid.SliceOfN(rapid.SampledFrom([]byte{0, 'a', 0xff}), minLen, 3), func(b []byte) string { return string(b) })
}

func (m model) check(t *rapid.T, r ledger.Reader, space string) {
	span := ledger.Range{Prefix: keyOf(0).Draw(t, "prefix"), After: keyOf(0).Draw(t, "after"), Reverse: rapid.Bool().Draw(t, "reverse")}
	for _, span := range []ledger.Range{span, {After: span.After, Reverse: span.Reverse}} {
		var got []string
		for k, v := range r.Scan(space, span) {
			got = append(got, k+"="+string(v))
		}
		require.Equal(t, m.scan(span), got)
	}
	key := keyOf(0).Draw(t, "key")
	want, ok := m[key]
	require.Equal(t, ok, r.Get(space, key) != nil)
	require.Equal(t, want, string(r.Get(space, key)))
}

// mutate makes random changes, some in savepoints, and returns the model that should result.
func (m model) mutate(t *rapid.T, tx *ledger.Tx, space string, depth int) model {
	m = maps.Clone(m)
	for range rapid.IntRange(0, 8).Draw(t, "steps") {
		key := keyOf(1).Draw(t, "key")
		switch op := rapid.IntRange(0, 4).Draw(t, "op"); {
		case op == 3:
			tx.Delete(space, key)
			delete(m, key)
		case op == 4 && depth < 2:
			_ = tx.Try(func() error {
				inner := m.mutate(t, tx, space, depth+1)
				if rapid.Bool().Draw(t, "fail") {
					return errRefused
				}
				m = inner
				return nil
			})
		default:
			m[key] = rapid.SampledFrom([]string{"", "x", "y"}).Draw(t, "value")
			tx.Put(space, key, []byte(m[key]))
		}
		m.check(t, tx, space)
	}
	return m
}

func TestStateAgreesWithAMap(t *testing.T) {
	l := ledgertest.New(t)
	space := ""
	rapid.Check(t, func(rt *rapid.T) {
		space += "$"
		m := model{}
		for range 3 {
			require.NoError(rt, l.Update(t.Context(), func(tx *ledger.Tx) error {
				tx.Append(event("changed"))
				m = m.mutate(rt, tx, space, 0)
				return nil
			}))
			require.NoError(rt, l.View(t.Context(), func(r ledger.Reader) error {
				m.check(rt, r, space)
				return nil
			}))
		}
	})
}
