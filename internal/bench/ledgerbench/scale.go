package ledgerbench

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/officed/officed/internal/bench/measure"
	"github.com/officed/officed/ledger"
)

type byteCounter int64

func (c *byteCounter) Write(p []byte) (int, error) {
	*c += byteCounter(len(p))
	return len(p), nil
}

// disk sets the length of each database that appends left, slack included, against its export.
func (b *bench) disk() error {
	table := measure.NewTable(b.w, "Writers", "Entries", "Bytes on disk per entry", "Bytes per export line", "Ratio")
	defer table.End()
	for _, writers := range []int{1, 64, 1024} {
		dir := b.path("append", writers)
		info, err := os.Stat(filepath.Join(dir, "ledger.db"))
		if err != nil {
			return err
		}
		var exported byteCounter
		var entries int64
		err = with(dir, func(l *ledger.Ledger) error {
			entries = int64(l.Head().Seq)
			return l.Export(b.ctx, &exported)
		})
		if err := errors.Join(err, os.RemoveAll(dir)); err != nil {
			return err
		}
		table.Row(measure.Count(writers), measure.Count(entries), measure.Count(info.Size()/entries),
			measure.Count(int64(exported)/entries), measure.Ratio(info.Size(), int64(exported)))
	}
	return nil
}

var queries = []struct {
	name  string
	query ledger.Query
	found int
}{
	{"Rare actor", ledger.Query{Actor: "rare@example.com"}, 50},
	{"Rare action", ledger.Query{Action: "token"}, 50},
	{"Rare target", ledger.Query{Target: "token:rare"}, 50},
	{"Rare actor, action and target", ledger.Query{Actor: needle.Actor, Action: needle.Action, Target: needle.Target}, 50},
	{"One old run", ledger.Query{Target: "r400"}, 1},
	{"Absent actor", ledger.Query{Actor: "nobody@example.com"}, 0},
	{"Absent action", ledger.Query{Action: "secret.read"}, 0},
	{"Absent target", ledger.Query{Target: "agent:nobody"}, 0},
	{"Rare actor, common action", ledger.Query{Actor: needle.Actor, Action: "mcp.human"}, 0},
	{"Common actor, absent target", ledger.Query{Actor: "agent:a4", Target: "nothing"}, 0},
	{"Common actor and action that never meet", ledger.Query{Actor: "agent:a4", Action: "mcp.human"}, 0},
}

func (b *bench) scale() error {
	var dirs [3]string
	for i, size := range []int{b.small, b.medium, b.large} {
		var err error
		if dirs[i], err = b.filled(size); err != nil {
			return err
		}
	}
	if err := withBoth(dirs[1], dirs[2], b.query); err != nil {
		return err
	}

	table := measure.NewTable(b.w, "Work", "At "+measure.Count(b.small), "At "+measure.Count(b.large), "Ratio")
	defer table.End()
	row := func(name string, small, large time.Duration) {
		table.Row(name, measure.Duration(small), measure.Duration(large), measure.Ratio(large, small))
	}
	small, large, err := alternate(b.openLoad(dirs[0]), b.openLoad(dirs[2]))
	if err != nil {
		return err
	}
	row("Open and close, p50", small.Percentile(50), large.Percentile(50))
	events, _, err := samples()
	if err != nil {
		return err
	}
	return withBoth(dirs[0], dirs[2], func(l, m *ledger.Ledger) error {
		small, large, err := alternate(b.appendLoad(l, 1, events), b.appendLoad(m, 1, events))
		if err == nil {
			row("Durable append, one writer, p50", small.Percentile(50), large.Percentile(50))
		}
		return err
	})
}

func withBoth(dirA, dirB string, fn func(a, b *ledger.Ledger) error) error {
	return with(dirA, func(a *ledger.Ledger) error {
		return with(dirB, func(b *ledger.Ledger) error { return fn(a, b) })
	})
}

func (b *bench) openLoad(dir string) func() (measure.Result, error) {
	return func() (measure.Result, error) {
		return measure.Load(1, b.turn/4, func(int, int) error { return with(dir, func(*ledger.Ledger) error { return nil }) })
	}
}

func (b *bench) query(medium, large *ledger.Ledger) error {
	table := measure.NewTable(b.w, "Query", "Found", "At "+measure.Count(b.medium), "At "+measure.Count(b.large), "Ratio")
	defer table.End()
	for _, q := range queries {
		var took [2]time.Duration
		for i, l := range []*ledger.Ledger{medium, large} {
			var err error
			took[i], err = measure.Median(51, func() error {
				entries, err := l.Query(b.ctx, q.query)
				if err == nil && len(entries) != q.found {
					err = fmt.Errorf("%s: found %d entries, not %d", q.name, len(entries), q.found)
				}
				return err
			})
			if err != nil {
				return err
			}
		}
		table.Row(q.name, measure.Count(q.found), measure.Duration(took[0]), measure.Duration(took[1]), measure.Ratio(took[1], took[0]))
	}
	return nil
}
