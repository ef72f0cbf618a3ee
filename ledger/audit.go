package ledger

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync"

	"golang.org/x/mod/sumdb/tlog"
)

// audit follows the chain from entry 1, and rebuilds the tree and the lineage
// of keys from the entries alone.
type audit struct {
	sizes    []uint64 // the sizes at which it should note the root
	progress func(checked, total uint64)

	entries uint64 // how many the ledger claims to have
	at      Head   // the last entry followed
	upper   []tlog.Hash
	roots   map[uint64]tlog.Hash
	ids     lineage

	doubt    bool // entry at.Seq disagrees with the one before it
	nearMiss bool // and its prev is so close to the right one that it must be what was edited

	broken  uint64 // the first broken seq, or 0
	problem string // why the chain is broken
	flaw    string // the first fault outside the chain
}

func (a *audit) breakAt(seq uint64, why string) {
	if a.broken == 0 || seq < a.broken {
		a.broken, a.problem = seq, fmt.Sprintf("entry %d %s", seq, why)
	}
}

// blame settles a doubt: the break is in the entry that disagreed, or in the one before it.
func (a *audit) blame(itself bool) {
	if a.doubt = false; itself || a.at.Seq == 1 {
		a.breakAt(a.at.Seq, "has been changed: it disagrees with its neighbours")
	} else {
		a.breakAt(a.at.Seq-1, "has been changed: it is not what its successor recorded")
	}
}

// follow takes the next segment, and reports whether the chain is still whole.
func (a *audit) follow(s *segment) bool {
	for i, leaf := range s.leaves {
		want := hexOf(a.at.Hash)
		agrees := s.prevs[i] == want
		if a.doubt {
			a.blame(!agrees)
			break
		}
		if !agrees {
			a.doubt, a.nearMiss = true, mostlyEqual(s.prevs[i], want)
		}
		a.at = Head{a.at.Seq + 1, leaf}
	}
	a.grow(s)
	for _, line := range s.identities {
		var f fields
		f.split(line)
		e, err := ParseEntry(line)
		if err == nil {
			err = a.ids.add(e)
		}
		if err != nil {
			a.breakAt(f.seq, "is invalid: "+err.Error())
		}
	}
	if a.progress != nil {
		a.progress(a.at.Seq, a.entries)
	}
	return a.broken == 0
}

func mostlyEqual(a, b [hexLen]byte) bool {
	same := 0
	for i := range a {
		if a[i] == b[i] {
			same++
		}
	}
	return same > hexLen/2
}

// grow adds a segment to the tree. Its sources are in memory and cannot fail.
func (a *audit) grow(s *segment) {
	upper := hashSource(func(index int64) (tlog.Hash, error) { return a.upper[index], nil })
	if s.full() {
		hashes, _ := tlog.StoredHashesForRecordHash(int64(s.n), s.root, upper)
		a.upper = append(a.upper, hashes...)
	}
	for _, size := range a.sizes {
		if size > s.n*segmentSize && size < s.next() {
			if a.roots == nil {
				a.roots = map[uint64]tlog.Hash{}
			}
			a.roots[size], _ = tlog.TreeHash(int64(size), wholeTree(upper, func(uint64) ([]tlog.Hash, error) { return s.leaves, nil }))
		}
	}
}

// stop ends the audit where no later entry and no head can settle a doubt.
func (a *audit) stop() {
	if a.doubt {
		a.blame(a.nearMiss)
	}
}

func (a *audit) stopShort() {
	a.stop()
	a.breakAt(a.at.Seq+1, "is missing, out of order or malformed")
}

// reach ends the audit at the stored head.
func (a *audit) reach(head Head) {
	switch {
	case a.broken > 0:
		a.stop()
	case a.at.Seq < head.Seq || head.Seq == 0:
		a.stopShort()
	case a.doubt:
		a.blame(a.at.Hash != head.Hash)
	case a.at.Hash != head.Hash:
		a.breakAt(head.Seq, "has been changed: it is not what the head recorded")
	}
}

// digest is one segment, read and checked against its tree and index records.
type digest struct {
	segment
	flaw string
	err  error
	done chan struct{}
}

// auditStore checks the store as far as its head. Segments are hashed on all
// cores, each in a short read of its own, so writers are never held up.
func (l *Ledger) auditStore(ctx context.Context, a *audit) error {
	var head Head
	err := l.readAtHead(ctx, func(snap Snapshot, h Head) error {
		head = h
		return checkEnd(snap, h)
	})
	if errors.Is(err, ErrDamaged) {
		a.flaw = err.Error()
	} else if err != nil {
		return err
	}
	if a.entries = head.Seq; head.Seq == 0 && a.flaw != "" {
		return nil
	}

	var wg sync.WaitGroup
	defer wg.Wait()
	segments := (head.Seq + segmentSize - 1) / segmentSize
	window := make([]digest, min(segments, uint64(4*runtime.GOMAXPROCS(0)), 64))
	start := func(n uint64) {
		d := &window[n%uint64(len(window))]
		d.done = make(chan struct{})
		wg.Go(func() {
			defer close(d.done)
			d.reset(n)
			d.flaw, d.err = "", l.inspect(ctx, func(snap Snapshot) error { return d.load(snap, n, head.Seq) })
			if d.err == nil && d.full() {
				d.err = l.inspect(ctx, d.compare)
			}
		})
	}
	for n := range uint64(len(window)) {
		start(n)
	}
	for n := range segments {
		d := &window[n%uint64(len(window))]
		<-d.done
		if errors.Is(d.err, ErrDamaged) {
			d.flaw = d.err.Error()
		} else if err := cmp.Or(d.err, ctx.Err()); err != nil {
			return err
		}
		if a.flaw = cmp.Or(a.flaw, d.flaw); !a.follow(&d.segment) || !d.full() {
			break
		}
		if next := n + uint64(len(window)); next < segments {
			start(next)
		}
	}
	a.reach(head)
	return nil
}

// compare checks the records that the segment should have added. They are
// derived from earlier stored records, which their own segments vouch for.
func (d *digest) compare(snap Snapshot) error {
	derived, err := d.derive(snap)
	if err != nil {
		return err
	}
	for _, w := range derived {
		stored, err := snap.Get(w.Space, w.Key)
		if err != nil {
			return err
		}
		if !bytes.Equal(stored, w.Value) {
			what := "query index"
			if w.Space == spaceTree {
				what = "stored tree"
			}
			d.flaw = fmt.Sprintf("the %s disagrees with the entries up to %d", what, d.next()-1)
			break
		}
	}
	return nil
}

// checkEnd checks that the stored head is not behind one that was published, nor behind the stored entries.
func checkEnd(snap Snapshot, published Head) error {
	if err := checkVersion(snap); err != nil {
		return err
	}
	head, err := readHead(snap)
	if err != nil {
		return err
	}
	beyond, err := snap.Get(spaceEntries, seqKey(head.Seq+1))
	if err == nil && (beyond != nil || head.Seq < published.Seq) {
		err = fmt.Errorf("%w: its head has been set back to entry %d", ErrDamaged, head.Seq)
	}
	return err
}
