package ledger_test

import (
	"context"
	"fmt"
	"runtime"
	"strconv"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/officed/officed/internal/must"
	"github.com/officed/officed/ledger"
	"github.com/officed/officed/ledger/ledgertest"
)

// asOneGroup holds up the writer until all calls are queued, in order. It needs a synctest bubble.
func asOneGroup(t *testing.T, l *ledger.Ledger, whileQueued func(), calls ...func()) {
	release := make(chan struct{})
	var wg sync.WaitGroup
	wg.Go(func() { assert.NoError(t, l.Update(t.Context(), func(*ledger.Tx) error { <-release; return nil })) })
	for _, call := range calls {
		synctest.Wait()
		wg.Go(call)
	}
	synctest.Wait()
	whileQueued()
	close(release)
	wg.Wait()
}

func TestAFailureInAGroupUndoesOnlyItself(t *testing.T) {
	failures := map[string]func(t *testing.T, update func(end func() error) error){
		"error": func(t *testing.T, update func(func() error) error) {
			assert.ErrorIs(t, update(func() error { return errRefused }), errRefused)
		},
		"panic": func(t *testing.T, update func(func() error) error) {
			assert.PanicsWithValue(t, "boom", func() { _ = update(func() error { panic("boom") }) })
		},
		"goexit": func(t *testing.T, update func(func() error) error) {
			t.Error("Update returned", update(func() error { runtime.Goexit(); return nil }))
		},
	}
	for name, failure := range failures {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				l, store := openSpied(t, t.TempDir())
				bad := func() {
					failure(t, func(end func() error) error {
						return l.Update(t.Context(), func(tx *ledger.Tx) error { _ = put("a", "bad")(tx); return end() })
					})
				}
				before := store.commits.Load()
				asOneGroup(t, l, func() {}, bad, // as the leader
					func() { assert.NoError(t, l.Update(t.Context(), put("a", "good"))) },
					bad, // as a follower
					func() { assert.NoError(t, l.Append(t.Context(), event("put.last"))) })
				assert.Equal(t, before+1, store.commits.Load())
				assert.Equal(t, "good", get(t, l, "s", "a"))
				assert.Equal(t, []string{"put.a", "put.last"}, ledgertest.Actions(t, l, ledger.Query{Action: "put"}))
			})
		})
	}
}

func TestAPanicAfterCommitReachesItsOwnCallerOnly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := ledgertest.New(t)
		var order []int
		call := func(i int) func() {
			return func() {
				assert.PanicsWithValue(t, i, func() {
					_ = l.Update(t.Context(), func(tx *ledger.Tx) error {
						tx.AfterCommit(func() { order = append(order, i); panic(i) })
						return put("k", "v")(tx)
					})
				})
			}
		}
		asOneGroup(t, l, func() {}, call(0), call(1), call(2))
		assert.Equal(t, []int{0, 1, 2}, order)
		assert.EqualValues(t, 4, l.Head().Seq)
	})
}

func TestAQueuedCallOutlivesItsContextAndClose(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		l := open(t, config(dir))
		ctx, cancel := context.WithCancel(t.Context())
		asOneGroup(t, l, cancel,
			func() { assert.NoError(t, l.Append(ctx, event("queued"))) },
			func() { assert.NoError(t, l.Close()) },
			func() { assert.ErrorIs(t, l.Append(ctx, event("late")), ledger.ErrUnavailable) })
		assert.ErrorIs(t, l.Append(ctx, event("cancelled")), context.Canceled)
		assert.ErrorIs(t, l.View(t.Context(), func(ledger.Reader) error { return nil }), ledger.ErrUnavailable)
		assert.Equal(t, ledger.Report{OK: true, Checked: 2, Entries: 2, Anchor: &ledger.AnchorReport{Size: 2, Matches: true}, Trust: "local"},
			verifyDir(t, dir, ledger.VerifyOptions{}))
	})
}

func TestConcurrentWritersMakeOneChain(t *testing.T) {
	l := ledgertest.New(t)
	const writers, each = 50, 50
	var committed []int
	var wg sync.WaitGroup
	for range writers {
		wg.Go(func() {
			for range each {
				assert.NoError(t, l.Update(t.Context(), func(tx *ledger.Tx) error {
					n, _ := strconv.Atoi(string(tx.Get("s", "n")))
					tx.AfterCommit(func() { committed = append(committed, n) })
					return put("n", strconv.Itoa(n+1))(tx)
				}))
			}
		})
	}
	wg.Go(func() {
		for range 5 {
			_, err := l.Anchor(t.Context())
			assert.NoError(t, err)
			ledgertest.Verify(t, l)
		}
	})
	wg.Wait()
	assert.Equal(t, strconv.Itoa(writers*each), get(t, l, "s", "n"))
	assert.EqualValues(t, 1+writers*each, l.Head().Seq)
	assert.IsIncreasing(t, committed)
}

func TestAFailedCommitFailsClosedAndRecovers(t *testing.T) {
	for _, landed := range []bool{false, true} {
		t.Run(fmt.Sprint("landed=", landed), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				dir := t.TempDir()
				l, store := openSpied(t, dir)
				woken, stop := l.Watch("k")
				defer stop()
				store.onCommit = func(commit func() error) error {
					if landed {
						assert.NoError(t, commit())
					}
					return errRefused
				}
				asOneGroup(t, l, func() {},
					func() {
						assert.ErrorIs(t, l.Update(t.Context(), func(tx *ledger.Tx) error {
							tx.AfterCommit(func() { t.Error("ran after a failed commit") })
							return put("k", "v")(tx)
						}), ledger.ErrUncertain)
					},
					func() {
						assert.ErrorIs(t, l.Update(t.Context(), func(*ledger.Tx) error { return errRefused }), ledger.ErrUnavailable)
					})
				assert.Len(t, exportLines(t, l), 1, "a commit in doubt is not exported")
				assert.Contains(t, string(must.Get(l.Anchor(t.Context()))), "\n1\n", "nor signed")

				store.onCommit = nil
				require.NoError(t, l.Append(t.Context(), event("later")))
				assert.Len(t, woken, 1)
				require.NoError(t, l.Close())
				l = open(t, config(dir))
				assert.Equal(t, landed, get(t, l, "s", "k") == "v")
				assert.Equal(t, landed, len(ledgertest.Entries(t, l, ledger.Query{Action: "put"})) == 1)
				ledgertest.Verify(t, l)
			})
		})
	}
}

func TestAPanickingStoreAcknowledgesNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l, store := openSpied(t, t.TempDir())
		store.onCommit = func(func() error) error { panic("bad page") }
		call := func() { assert.ErrorIs(t, l.Append(t.Context(), event("a")), ledger.ErrUncertain) }
		asOneGroup(t, l, func() {}, call, call)
	})
}

func TestWatchersCoalesceAndStop(t *testing.T) {
	l := ledgertest.New(t)
	notify := func(tx *ledger.Tx) error { tx.Notify("a"); return nil }
	a, stopA := l.Watch("a")
	other, stopOther := l.Watch("b")
	defer stopOther()
	require.NoError(t, l.Update(t.Context(), notify))
	require.NoError(t, l.Update(t.Context(), notify))
	require.Len(t, a, 1)
	<-a
	stopA()
	require.NoError(t, l.Update(t.Context(), notify))
	assert.Empty(t, a)
	assert.Empty(t, other)
}

func BenchmarkViewAndAppend(b *testing.B) {
	e := event("mcp.human.agent_get")
	e.Data = jsontext.Value(`{"ok":true,"request":"0123456789abcdef","credential":"laptop"}`)
	for _, writers := range []int{1, 64, 1024} {
		b.Run(fmt.Sprint("writers=", writers), func(b *testing.B) {
			l, store := openSpied(b, b.TempDir())
			require.NoError(b, l.Update(b.Context(), put("k", "v")))
			b.ReportAllocs()
			b.ResetTimer()
			var wg sync.WaitGroup
			for w := range writers {
				wg.Go(func() {
					for i := w; i < b.N; i += writers {
						err := l.View(b.Context(), func(r ledger.Reader) error { r.Get("s", "k"); return nil })
						if err == nil {
							err = l.Append(b.Context(), e)
						}
						if err != nil {
							b.Error(err)
						}
					}
				})
			}
			wg.Wait()
			b.ReportMetric(float64(b.N)/float64(store.commits.Load()), "entries/commit")
		})
	}
}

func BenchmarkVerify(b *testing.B) {
	const size = 1 << 18
	l := open(b, config(b.TempDir()))
	fill(b, l, size)
	for b.Loop() {
		ledgertest.Verify(b, l)
	}
	b.ReportMetric(float64(b.N)*size/b.Elapsed().Seconds(), "entries/s")
}
