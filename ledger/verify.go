package ledger

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Trust says what a verdict rests on.
type Trust string

// The levels of trust, weakest first.
const (
	// TrustLocal rests on the ledger's own files. Whoever can write all of them could have forged it.
	TrustLocal Trust = "local"
	// TrustPinned rests on a key and an anchor that the caller gave.
	TrustPinned Trust = "pinned"
	// TrustWitnessed rests on a witness's cosignature.
	TrustWitnessed Trust = "witnessed"
)

// VerifyOptions holds what an auditor brings to a verification. All are optional.
type VerifyOptions struct {
	// Key is a verifier key of the ledger, past or present, or several, one to a line.
	Key string
	// Anchor is an anchor that the ledger must match or extend.
	Anchor []byte
	// Witnesses are verifier keys of witnesses. One must have cosigned an anchor that matches.
	Witnesses []string
	// Progress is called now and then, in the caller's goroutine. The total is 0 if it is not known.
	Progress func(checked, total uint64)
}

// Report is the verdict of a verification.
type Report struct {
	OK      bool   `json:"ok"`
	Checked uint64 `json:"checked"` // the entries that chain up before any break
	// FirstBrokenSeq is nil if no entry is to blame, as for a doctored index or a wrong key.
	FirstBrokenSeq *uint64 `json:"first_broken_seq"`
	Entries        uint64  `json:"entries"`
	// Anchor is the one that the caller gave, or else the newest. It is nil if there is none.
	Anchor     *AnchorReport `json:"anchor"`
	Unanchored uint64        `json:"unanchored"` // the entries that Anchor does not vouch for
	Trust      Trust         `json:"trust"`
	Witnessed  uint64        `json:"witnessed,omitzero"` // the entries that a cosignature covers
	Problem    string        `json:"problem,omitzero"`   // why OK is false
}

// AnchorReport says whether an anchor is signed by the ledger's key and agrees with its entries.
type AnchorReport struct {
	Size    uint64 `json:"size"`
	Matches bool   `json:"matches"`
}

// Verify recomputes the chain, the tree and the query index from the entries,
// and checks the anchors. Damage is a Report that is not OK; an error means
// that there is no verdict. It runs beside writers, and concurrent callers
// share one pass.
func (l *Ledger) Verify(ctx context.Context, opts VerifyOptions) (Report, error) {
	ev, err := gather(opts)
	if err == nil {
		err = l.gatherLocal(ev) // before the audit, so that no anchor is ahead of it
	}
	if err != nil {
		return Report{}, err
	}
	a, err := l.auditShared(ctx, ev.sizes(), opts.Progress)
	if err != nil {
		return Report{}, err
	}
	return ev.judge(a), nil
}

// VerifyDir is Verify for a ledger that is not open, even one that [Open]
// refuses. It changes nothing. It returns [ErrLocked] if a process has the
// ledger open. A missing or unreadable database is a Report that is not OK.
func VerifyDir(ctx context.Context, cfg Config, opts VerifyOptions) (Report, error) {
	l, err := openReadOnly(cfg)
	if errors.Is(err, ErrDamaged) {
		return Report{Trust: TrustLocal, Problem: err.Error()}, nil
	} else if err != nil {
		return Report{}, err
	}
	defer l.Close()
	return l.Verify(ctx, opts)
}

// VerifyExport checks the output of [Ledger.Export], in constant memory. Only
// opts.Anchor can show that the end of an export was cut or changed.
func VerifyExport(ctx context.Context, r io.Reader, opts VerifyOptions) (Report, error) {
	ev, err := gather(opts)
	if err != nil {
		return Report{}, err
	}
	a := &audit{sizes: ev.sizes(), progress: opts.Progress}
	lines := bufio.NewScanner(transform.NewReader(r, unicode.BOMOverride(transform.Nop)))
	lines.Buffer(make([]byte, 64<<10), maxLineSize+len("\r\n"))
	var s segment
	s.reset(0)
	entries, whole := uint64(0), true
	for lines.Scan() && ctx.Err() == nil {
		line := bytes.TrimSpace(lines.Bytes())
		if len(line) == 0 {
			continue
		}
		entries++
		var f fields
		whole = whole && a.broken == 0 && f.split(line) && jsontext.Value(f.data).IsValid() && s.add(line)
		if s.full() {
			a.follow(&s)
			s.reset(s.n + 1)
		}
	}
	if err := cmp.Or(ctx.Err(), lines.Err()); errors.Is(err, bufio.ErrTooLong) {
		entries++
	} else if err != nil {
		return Report{}, err
	}
	if a.broken == 0 {
		a.follow(&s)
	}
	if a.entries = entries; a.at.Seq < entries || entries == 0 {
		a.stopShort()
	}
	a.stop()
	return ev.judge(a), nil
}

// evidence is all that an audit is held against.
type evidence struct {
	pins
	local        []*checkpoint // the newest anchor, then those that witnesses cosigned
	newest       *checkpoint
	needsWitness bool
	flaw         string
}

func gather(opts VerifyOptions) (*evidence, error) {
	p, err := opts.pins()
	return &evidence{pins: p, needsWitness: len(p.witnesses) > 0}, err
}

func (l *Ledger) gatherLocal(ev *evidence) error {
	for _, w := range l.witnesses {
		if !ev.needsWitness {
			ev.witnesses = append(ev.witnesses, w.verifier)
		}
		if why := w.dispute.Load(); why != nil {
			ev.flaw = fmt.Sprintf("the witness %s disputes the ledger: %s", w.verifier.Name(), *why)
		}
	}
	paths := []string{anchorPath(l.dir)}
	for _, w := range ev.witnesses {
		paths = append(paths, witnessPath(l.dir, w))
	}
	for i, path := range paths {
		c, err := readCheckpoint(path)
		switch {
		case errors.Is(err, ErrDamaged):
			ev.flaw = err.Error()
		case err != nil:
			return err
		case c != nil:
			if ev.local = append(ev.local, c); i == 0 {
				ev.newest = c
			}
		}
	}
	return nil
}

func (ev *evidence) anchors() []*checkpoint {
	if ev.anchor == nil {
		return ev.local
	}
	return append([]*checkpoint{ev.anchor}, ev.local...)
}

func (ev *evidence) sizes() (sizes []uint64) {
	for _, c := range ev.anchors() {
		sizes = append(sizes, c.size)
	}
	return sizes
}

// contradicts says why an anchor does not match, if it does not, and which entry that blames, if any.
func (a *audit) contradicts(c *checkpoint) (seq uint64, why string) {
	root, reached := a.roots[c.size]
	switch {
	case len(a.ids) == 0 || a.broken > 0 && a.broken <= c.size:
		return 0, "the anchor covers entries that are broken"
	case !reached && c.origin == a.ids.at(c.size).verifier.Name():
		return a.at.Seq + 1, fmt.Sprintf("entry %d is missing: the anchor covers %d entries", a.at.Seq+1, c.size)
	case !c.issuedBy(a.ids.at(c.size).verifier):
		return 0, "the anchor is not signed by this ledger's key"
	case root != c.root:
		return c.size, fmt.Sprintf("entry %d is not what the anchor recorded: it was changed, or an earlier one was and the hashes were redone", c.size)
	}
	return 0, ""
}

// judge leaves the audit as it is, since other callers share it.
func (ev *evidence) judge(a *audit) Report {
	r := Report{Checked: a.at.Seq, Entries: a.entries, Unanchored: a.entries, Trust: TrustLocal}
	broken, problem, flaw := a.broken, a.problem, cmp.Or(a.flaw, ev.flaw)
	for key := range ev.keys {
		if !slices.ContainsFunc(a.ids, func(id identity) bool { return id.key == key }) {
			flaw = cmp.Or(flaw, "the key given is not a key of this ledger")
		}
	}
	for _, c := range ev.anchors() {
		seq, why := a.contradicts(c)
		if seq > 0 && (broken == 0 || seq < broken) {
			broken, problem = seq, why
		}
		flaw = cmp.Or(flaw, why)
		if c == cmp.Or(ev.anchor, ev.newest) {
			if r.Anchor = (&AnchorReport{Size: c.size, Matches: why == ""}); why == "" {
				r.Unanchored -= c.size
			}
		}
		if why == "" && c.cosignedByAny(ev.witnesses) {
			r.Witnessed = max(r.Witnessed, c.size)
		}
	}
	if ev.needsWitness && r.Witnessed == 0 {
		flaw = cmp.Or(flaw, "none of the witnesses given has cosigned an anchor of this ledger")
	}
	if broken > 0 {
		r.FirstBrokenSeq, r.Checked = &broken, min(r.Checked, broken-1)
	}
	r.Problem = cmp.Or(problem, flaw)
	r.OK = r.Problem == ""
	if r.OK && r.Witnessed > 0 {
		r.Trust = TrustWitnessed
	} else if ev.anchor != nil && len(ev.keys) > 0 {
		r.Trust = TrustPinned
	}
	return r
}
