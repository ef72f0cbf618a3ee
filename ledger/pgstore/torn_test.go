package pgstore_test

import (
	"strconv"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/officed/officed/internal/must"
	"github.com/officed/officed/ledger"
)

// Each commit puts one number in three places, which are cached in three ways:
// as a value, as a value that travels with the commit, and in a page.
func TestNoSnapshotIsTornOrStale(t *testing.T) {
	onBoth(t, func(t *testing.T, a, b ledger.Store) {
		const commits = 300
		assert.NoError(t, commit(a, ledger.Write{Space: "$own", Key: "n", Value: []byte("0")}, set("n", "0"), ledger.Write{Space: "list", Key: "0", Value: []byte{}}))
		var acknowledged atomic.Int64
		var all sync.WaitGroup
		for _, s := range []ledger.Store{a, b} {
			all.Go(func() {
				for range commits / 2 {
					batch := must.Get(s.Write(t.Context()))
					old := string(must.Get(batch.Get("s", "n")))
					n := must.Get(strconv.Atoi(old)) + 1
					next := strconv.Itoa(n)
					must.Get(0, batch.Commit([]ledger.Write{
						{Space: "$own", Key: "n", Value: []byte(next)}, set("n", next),
						{Space: "list", Key: old}, {Space: "list", Key: next, Value: []byte{}},
					}, nil))
					batch.Close()
					acknowledged.Add(1)
				}
			})
			for range 3 {
				all.Go(func() {
					for least := int64(0); least < commits && !t.Failed(); {
						least = acknowledged.Load()
						snap := must.Get(s.Read(t.Context()))
						n := string(must.Get(snap.Get("s", "n")))
						assert.GreaterOrEqual(t, int64(must.Get(strconv.Atoi(n))), least)
						assert.Equal(t, []string{n + "="}, scan(snap, "list", ledger.Range{}))
						assert.Equal(t, n, string(must.Get(snap.Get("$own", "n"))))
						assert.Equal(t, n, string(must.Get(snap.Get("s", "n"))))
						snap.Close()
					}
				})
			}
		}
		all.Wait()
		assert.Equal(t, strconv.Itoa(commits), get(b, "n"))
	})
}
