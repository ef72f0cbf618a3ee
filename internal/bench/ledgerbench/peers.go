package ledgerbench

import (
	"errors"
	"fmt"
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
	var ours, theirs timed
	err = with(dir, func(l *ledger.Ledger) error {
		return ours.keepBest(func() error {
			report, err := l.Verify(b.ctx, ledger.VerifyOptions{})
			if err == nil && (!report.OK || report.Checked != uint64(b.medium)) {
				err = fmt.Errorf("checked %d entries: %s", report.Checked, report.Problem)
			}
			return err
		})
	})
	for _, workers := range fsckWorkers() {
		err = errors.Join(err, theirs.keepBest(func() error { return runFsck(b.ctx, b.path("fsck"), key, workers) }))
	}
	if err != nil {
		return err
	}
	table := measure.NewTable(b.w, "Entries", "Verify", "Peak heap", "Tessera fsck", "Peak heap", "Ratio")
	table.Row(measure.Count(b.medium), measure.Duration(ours.took), measure.Megabytes(ours.heap),
		measure.Duration(theirs.took), measure.Megabytes(theirs.heap), measure.Ratio(theirs.took, ours.took))
	table.End()
	return nil
}

type timed struct {
	took time.Duration
	heap uint64
}

func (t *timed) keepBest(fn func() error) error {
	var took time.Duration
	heap, err := measure.PeakHeap(func() (err error) {
		took, err = measure.Median(5, fn)
		return err
	})
	if t.took == 0 || took < t.took {
		*t = timed{took, heap}
	}
	return err
}
