package ledger_test

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/officed/officed/ledger"
	"github.com/officed/officed/ledger/ledgertest"
)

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

func TestAScanSeesWritesMadeDuringIt(t *testing.T) {
	l := ledgertest.New(t)
	for _, key := range []string{"a", "c", "e"} {
		require.NoError(t, l.Update(t.Context(), put(key, "old")))
	}
	var seen []string
	require.NoError(t, l.Update(t.Context(), func(tx *ledger.Tx) error {
		tx.Bookkeeping()
		for key, value := range tx.Scan("s", ledger.Range{}) {
			seen = append(seen, key+"="+string(value))
			if tx.Delete("s", key); key == "a" {
				tx.Put("s", "b", []byte("new"))
				tx.Delete("s", "c")
				tx.Put("s", "e", []byte("new"))
			}
		}
		return nil
	}))
	require.Equal(t, []string{"a=old", "b=new", "e=new"}, seen)
}

func TestAFailedSavepointUndoesEverythingInsideIt(t *testing.T) {
	l := ledgertest.New(t)
	woken, stop := l.Watch("inner")
	defer stop()
	var hooks []string
	require.NoError(t, l.Update(t.Context(), func(tx *ledger.Tx) error {
		inner := func() {
			_ = put("k", "inner")(tx)
			tx.Notify("inner")
			tx.AfterCommit(func() { hooks = append(hooks, "inner") })
		}
		tx.AfterCommit(func() { hooks = append(hooks, "first") })
		_ = put("k", "outer")(tx)
		require.ErrorIs(t, tx.Try(func() error { inner(); return errRefused }), errRefused)
		require.Panics(t, func() { _ = tx.Try(func() error { inner(); panic("boom") }) })
		tx.AfterCommit(func() { hooks = append(hooks, get(t, l, "s", "k")) })
		return nil
	}))
	require.Equal(t, []string{"first", "outer"}, hooks)
	require.Equal(t, []string{"put.k"}, ledgertest.Actions(t, l, ledger.Query{Action: "put"}))
	require.Empty(t, woken)
}

func TestMisuseFailsTheTransactionAndLeavesNothing(t *testing.T) {
	l := ledgertest.New(t)
	for want, misuse := range map[string]func(*ledger.Tx){
		"a key of 0 bytes":     func(tx *ledger.Tx) { tx.Put("s", "", nil) },
		"a key of 2049 bytes":  func(tx *ledger.Tx) { tx.Put("s", strings.Repeat("k", ledger.MaxKeySize+1), nil) },
		"an actor and an":      func(tx *ledger.Tx) { tx.Append(ledger.Event{Action: "a"}) },
		"only the ledger":      func(tx *ledger.Tx) { tx.Append(event("ledger.rekeyed")) },
		"not a JSON object":    func(tx *ledger.Tx) { tx.Append(ledger.Event{Actor: "a", Action: "b", Data: 7}) },
		"the limit is 1048576": func(tx *ledger.Tx) { tx.Append(event(strings.Repeat("a", ledger.MaxEventSize))) },
		"refused":              func(tx *ledger.Tx) { _ = tx.Try(func() error { tx.Fail(errRefused); return nil }) },
	} {
		require.ErrorContains(t, l.Update(t.Context(), func(tx *ledger.Tx) error {
			misuse(tx)
			return put("k", "v")(tx)
		}), want)
	}
	require.ErrorContains(t, l.Update(t.Context(), func(tx *ledger.Tx) error {
		tx.Put("s", "k", []byte("v"))
		return nil
	}), "appended no entry")
	require.Empty(t, get(t, l, "s", "k"))
	require.EqualValues(t, 1, l.Head().Seq)
}

func TestATransactionThatChangesNothingDoesNotCommit(t *testing.T) {
	l, store := openSpied(t, t.TempDir())
	require.NoError(t, l.Update(t.Context(), put("k", "v")))
	before := store.commits.Load()
	require.NoError(t, l.Update(t.Context(), func(tx *ledger.Tx) error {
		tx.Put("s", "k", []byte("v"))
		tx.Delete("s", "absent")
		tx.Put("s", "brief", nil)
		tx.Delete("s", "brief")
		return nil
	}))
	require.Equal(t, before, store.commits.Load())
}

func TestCallersCannotReachTheLedgersOwnSpaces(t *testing.T) {
	l := ledgertest.New(t)
	require.Empty(t, get(t, l, "$entries", seqKey(1)))
	require.NoError(t, l.Update(t.Context(), func(tx *ledger.Tx) error {
		tx.Bookkeeping()
		tx.Put("$entries", seqKey(1), []byte("mine"))
		return nil
	}))
	require.Equal(t, "mine", get(t, l, "$entries", seqKey(1)))
	ledgertest.Verify(t, l)
}
