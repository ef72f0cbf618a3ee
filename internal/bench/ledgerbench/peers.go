package ledgerbench

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/transparency-dev/tessera"

	"github.com/officed/officed/internal/bench/measure"
	"github.com/officed/officed/ledger"
)

func (b *bench) appendLoad(l *ledger.Ledger, writers int, events []ledger.Event) func() (measure.Result, error) {
	return func() (measure.Result, error) {
		return measure.Load(writers, b.turn, func(worker, i int) error {
			return l.Append(b.ctx, events[(i*writers+worker)%len(events)])
		})
	}
}

// appends has each writer wait until its entry is durable. Tessera gets ready-made
// lines and a batch size equal to the number of writers, and is not made to wait for a checkpoint.
func (b *bench) appends() error {
	events, lines, err := samples()
	if err != nil {
		return err
	}
	table := measure.NewTable(b.w, "Writers", "Durable appends/s", "p50", "p99", "Tessera appends/s", "p50", "p99", "Ratio")
	defer table.End()
	for _, writers := range []int{1, 64, 1024} {
		var ours, theirs measure.Result
		err := with(b.path("append", writers), func(l *ledger.Ledger) error {
			_, err := withTessera(b.ctx, b.path("tessera", writers), writers, func(a *tessera.Appender) (err error) {
				ours, theirs, err = alternate(b.appendLoad(l, writers, events), func() (measure.Result, error) {
					return measure.Load(writers, b.turn, func(worker, i int) error {
						_, err := a.Add(b.ctx, tessera.NewEntry(lines[(i*writers+worker)%len(lines)]))()
						return err
					})
				})
				return err
			})
			return err
		})
		if err != nil {
			return err
		}
		table.Row(measure.Count(writers),
			measure.Count(ours.PerSecond()), measure.Duration(ours.Percentile(50)), measure.Duration(ours.Percentile(99)),
			measure.Count(theirs.PerSecond()), measure.Duration(theirs.Percentile(50)), measure.Duration(theirs.Percentile(99)),
			measure.Ratio(ours.PerSecond(), theirs.PerSecond()))
	}
	return nil
}

// verify times a full check, from the page cache. The ledger's also covers its index and anchor.
func (b *bench) verify() error {
	dir, err := b.filled(b.medium)
	if err != nil {
		return err
	}
	_, lines, err := samples()
	if err != nil {
		return err
	}
	key, err := fillTessera(b.ctx, b.path("fsck"), b.medium, lines)
	if err != nil {
		return err
	}
	var sides []*timed
	err = with(dir, func(l *ledger.Ledger) error {
		sides = append(sides, &timed{run: func() error {
			report, err := l.Verify(b.ctx, ledger.VerifyOptions{})
			if err == nil && (!report.OK || report.Checked != uint64(b.medium)) {
				err = fmt.Errorf("checked %d entries: %s", report.Checked, report.Problem)
			}
			return err
		}})
		for _, workers := range fsckWorkers() {
			sides = append(sides, &timed{run: func() error { return runFsck(b.ctx, b.path("fsck"), key, workers) }})
		}
		return takeTurns(sides)
	})
	if err != nil {
		return err
	}
	ours, theirs := sides[0], slices.MinFunc(sides[1:], func(a, b *timed) int { return cmp.Compare(a.median(), b.median()) })
	table := measure.NewTable(b.w, "Entries", "Verify", "Peak heap", "Tessera fsck", "Peak heap", "Ratio")
	table.Row(measure.Count(b.medium), measure.Duration(ours.median()), measure.Megabytes(ours.heap),
		measure.Duration(theirs.median()), measure.Megabytes(theirs.heap), measure.Ratio(theirs.median(), ours.median()))
	table.End()
	return nil
}

// timed is one side of a comparison, with its runs so far.
type timed struct {
	run  func() error
	runs measure.Result
	heap uint64
}

func (t *timed) median() time.Duration { return t.runs.Percentile(50) }

// takeTurns runs each side five times, in turn.
func takeTurns(sides []*timed) error {
	for range 5 {
		for _, t := range sides {
			heap, err := measure.PeakHeap(func() error {
				r, err := measure.Load(1, 0, func(int, int) error { return t.run() })
				t.runs = t.runs.Plus(r)
				return err
			})
			if err != nil {
				return err
			}
			t.heap = max(t.heap, heap)
		}
	}
	return nil
}
