package ledger_test

import (
	"bytes"
	"context"
	"encoding/csv"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/officed/officed/internal/must"
	"github.com/officed/officed/ledger"
	"github.com/officed/officed/ledger/ledgertest"
)

func matches(e *ledger.Entry, q *ledger.Query) bool {
	name := func(have, want string) bool {
		_, bare, _ := strings.Cut(have, ":")
		if strings.Contains(want, "@") {
			return strings.EqualFold(have, want) || strings.EqualFold(bare, want)
		}
		return want == "" || have == want || bare == want
	}
	return (q.BeforeSeq == 0 || e.Seq < q.BeforeSeq) && !e.Time.Before(q.Since) && (q.Until.IsZero() || e.Time.Before(q.Until)) &&
		name(e.Actor, q.Actor) && name(e.Target, q.Target) && (q.Action == "" || strings.HasPrefix(e.Action+".", q.Action+"."))
}

// The ledger is large enough to have every level of the index, and a tail.
func TestQueriesAgreeWithAScan(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := ledgertest.New(t)
		random := rand.New(rand.NewPCG(3, 4))
		pick := func(from ...string) string { return from[random.IntN(len(from))] }
		all := ledgertest.Entries(t, l, ledger.Query{})
		for len(all) < (256+16+2)*1024 {
			time.Sleep(time.Second)
			events := make([]ledger.Event, 1+random.IntN(5000))
			for i := range events {
				e := ledger.Event{Actor: pick("human:sam@example.com", "agent:ada"), Action: pick("run.started", "runtime.repaired", "mcp.human.x"), Target: pick("agent:ada", "")}
				if random.IntN(2000) == 0 {
					e.Actor = pick("human:Kim@Example.com", `agent:"q\`, "system:ada", "bare")
					e.Action = pick("run", "a.b.c.d.e", "a.b.c.d.f", "é.<>")
					e.Target = pick("secret:a:b", "x:b", fmt.Sprint("run:", len(all)))
				}
				events[i] = e
				all = append(all, ledger.Entry{Seq: uint64(len(all) + 1), Time: time.Now(), Actor: e.Actor, Action: e.Action, Target: e.Target})
			}
			require.NoError(t, l.Append(t.Context(), events...))
		}
		someTime := func() (at time.Time) {
			if random.IntN(4) == 0 {
				at = all[random.IntN(len(all))].Time.Add(time.Duration(random.IntN(3) - 1))
			}
			return at
		}
		found := 0
		for range scaled(100, 3000) {
			q := ledger.Query{
				Actor:  pick("", "", "", "", "sam@example.com", "kim@example.COM", "human:kim@example.com", `"q\`, "ada", "system:ada", "bare", "nobody"),
				Action: pick("", "", "", "", "run", "ru", "run.started", "a.b", "a.b.c.d", "a.b.c.d.e", "é", "ledger"),
				Target: pick("", "", "", "", "a:b", "b", "secret:a:b", "ada", "run"),
				Since:  someTime(), Until: someTime(), Limit: 1 + random.IntN(60),
				BeforeSeq: uint64(random.IntN(2) * random.IntN(len(all)+9)),
			}
			var want, got []uint64
			for i := len(all) - 1; i >= 0 && len(want) < q.Limit; i-- {
				if matches(&all[i], &q) {
					want = append(want, all[i].Seq)
				}
			}
			for _, e := range ledgertest.Entries(t, l, q) {
				got = append(got, e.Seq)
			}
			require.Equal(t, want, got, "%+v", q)
			found += len(got)
		}
		assert.Greater(t, found, 500, "the queries must find enough to compare")
	})
}

// rowCounter counts the segments whose rows are read.
type rowCounter struct {
	ledger.Store
	rows atomic.Int64
}

type countedSnapshot struct {
	ledger.Snapshot
	rows *atomic.Int64
}

func (c *rowCounter) Read(ctx context.Context) (ledger.Snapshot, error) {
	snap, err := c.Store.Read(ctx)
	return countedSnapshot{snap, &c.rows}, err
}

func (s countedSnapshot) Get(space, key string) ([]byte, error) {
	if space == "$rows" {
		s.rows.Add(1)
	}
	return s.Snapshot.Get(space, key)
}

func TestCommonValuesThatSeldomMeetAreFoundWithoutAPassOverTheIndex(t *testing.T) {
	const run = 16 * 1024
	dir, random := t.TempDir(), rand.New(rand.NewPCG(5, 6))
	cfg, store := config(dir), &rowCounter{Store: must.Get(ledger.OpenFileStore(dbPath(dir)))}
	cfg.Store = store
	l := open(t, cfg)
	event := func(actor, action, target int) ledger.Event {
		return ledger.Event{Actor: fmt.Sprint("human:p", actor), Action: fmt.Sprintf("k%d.a.b.c", action), Target: fmt.Sprint("agent:a", target)}
	}
	events := make([]ledger.Event, 3*run-1)
	for i := range events {
		n := random.IntN(20)
		events[i] = event(n, n, n)
	}
	odd := run + random.IntN(run-1)
	events[odd] = event(1, 2, 3)
	require.NoError(t, l.Append(t.Context(), events...))
	for _, q := range []ledger.Query{
		{Actor: "p1", Action: "k2"}, {Actor: "p1", Action: "k2.a.b"}, {Actor: "p1", Target: "a3"}, {Action: "k2.a.b.c", Target: "a3"}, {Actor: "p1", Action: "k2.a", Target: "a3"},
	} {
		store.rows.Store(0)
		found := must.Get(l.Query(t.Context(), q))
		require.Len(t, found, 1, "%+v", q)
		assert.EqualValues(t, odd+2, found[0].Seq, "%+v", q)
		assert.EqualValues(t, 16, store.rows.Load(), "%+v", q)
	}
}

func TestQueryLimitsAndPaging(t *testing.T) {
	l := ledgertest.New(t)
	fill(t, l, 2048)
	assert.Len(t, must.Get(l.Query(t.Context(), ledger.Query{})), 50)
	_, err := l.Query(t.Context(), ledger.Query{Limit: -1})
	assert.ErrorContains(t, err, "negative")
	next := uint64(2048)
	for q := (ledger.Query{Limit: 128}); next > 0; q.BeforeSeq = next + 1 {
		for _, e := range must.Get(l.Query(t.Context(), q)) {
			require.Equal(t, next, e.Seq)
			next--
		}
	}
	assert.Empty(t, must.Get(l.Query(t.Context(), ledger.Query{BeforeSeq: 1})))
}

func TestFollowCatchesUpThenWaits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := ledgertest.New(t)
		fill(t, l, 3000)
		var seqs []uint64
		var end error
		follow := func(ctx context.Context, after uint64) {
			for e, err := range l.Follow(ctx, after) {
				if end = err; err == nil {
					seqs = append(seqs, e.Seq)
				}
			}
		}
		ctx, cancel := context.WithCancel(t.Context())
		go follow(ctx, 10)
		synctest.Wait()
		assert.Len(t, seqs, 2990)
		fill(t, l, 3002)
		synctest.Wait()
		assert.Equal(t, []uint64{3000, 3001, 3002}, seqs[2989:])
		cancel()
		synctest.Wait()
		assert.ErrorIs(t, end, context.Canceled)

		go follow(t.Context(), 9999)
		synctest.Wait()
		require.NoError(t, l.Close())
		synctest.Wait()
		assert.ErrorIs(t, end, ledger.ErrUnavailable)
	})
}

func TestNoCSVCellIsAFormula(t *testing.T) {
	l := ledgertest.New(t)
	cells := map[string]string{
		"=1+1": "'=1+1", "+x": "'+x", "-x": "'-x", "@x": "'@x", " =x": "' =x", "＝x": "'＝x",
		"\t=x": "\ufffd=x", "a;=x": "a;'=x", "a\n=x": "a\ufffd=x", `a,"b"`: `a,"b"`, "human:sam@example.com": "human:sam@example.com",
	}
	for text := range cells {
		require.NoError(t, l.Append(t.Context(), ledger.Event{Actor: text, Action: text, Target: text, Data: map[string]string{"text": text}}))
	}
	var out bytes.Buffer
	require.NoError(t, l.ExportCSV(t.Context(), &out))
	rows := must.Get(csv.NewReader(&out).ReadAll())
	assert.Equal(t, []string{"seq", "time", "actor", "action", "target", "data", "prev"}, rows[0])
	require.Len(t, rows, 2+len(cells))
	for _, row := range rows[2:] {
		var data map[string]string
		require.NoError(t, json.Unmarshal([]byte(row[5]), &data))
		assert.NotContains(t, row[5], ";")
		assert.Equal(t, slices.Repeat([]string{cells[data["text"]]}, 3), row[2:5])
	}
}

func TestAnActionMayEndInADotOrAWildcard(t *testing.T) {
	l := ledgertest.New(t)
	for _, action := range []string{"run.started", "runtime.repaired"} {
		require.NoError(t, l.Append(t.Context(), ledger.Event{Actor: "system:test", Action: action}))
	}
	for _, action := range []string{"run", "run.", "run.*"} {
		found, err := l.Query(t.Context(), ledger.Query{Action: action})
		require.NoError(t, err)
		require.Len(t, found, 1, action)
		require.Equal(t, "run.started", found[0].Action)
	}
}
