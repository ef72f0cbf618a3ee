package proposals

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"

	"github.com/aymanbagabas/go-udiff"

	"github.com/officed/officed/internal/table"
	"github.com/officed/officed/internal/yamlfile"
	"github.com/officed/officed/ledger"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/policy/repo"
)

const (
	// A file that is longer than maxInline is kept in basesSpace under its digest,
	// once for all the proposals that start from it and may yet be merged.
	maxInline  = 4 << 10
	basesSpace = "proposal.bases"
)

var (
	reviews = table.New("proposal.reviews", func(r *Review) ID { return r.ID })
	byBase  = reviews.Index("base", func(r *Review) []string {
		if r.Base == nil {
			return nil
		}
		return table.One(r.Base.Digest)
	})
)

// Review is what a proposal asks its reviewer to accept.
type Review struct {
	ID ID `json:"id"`
	// Effects says in plain words what changes for agents, and Access for people.
	Effects []string `json:"effects,omitempty"`
	Access  []string `json:"access,omitempty"`
	// Before and After are the file. Nil is no file. With a Base, that stands
	// for Before, and After is only what lies between the ends that stay.
	Before *[]byte `json:"before,omitzero"`
	After  *[]byte `json:"after,omitzero"`
	Base   *base   `json:"base,omitzero"`
	// Final is the diff. It replaces the three above once a Base is of no more use.
	Final string `json:"final,omitzero"`
	// People are the edits that made After, if the file is access.yaml. They are
	// made again at the merge, so that proposals about different people do not conflict.
	People []personEdit `json:"people,omitempty"`
	// Pin is a digest of the change with all that it refers to resolved.
	Pin string `json:"pin"`

	store ledger.Reader
}

// base is a long file, of which a change keeps the first Head and the last Tail bytes.
type base struct {
	Digest string `json:"digest"`
	Head   int    `json:"head"`
	Tail   int    `json:"tail"`
}

// ReviewOf returns what a proposal changes. The result must not outlive r.
func ReviewOf(r ledger.Reader, p *Proposal) *Review {
	review, ok := reviews.Get(r, p.ID)
	if !ok {
		review = &Review{} // the transaction has failed
	}
	review.store = r
	return review
}

// put stores the review as that of an edit.
func (r *Review) put(tx *ledger.Tx, e repo.Edit) {
	former := r.Base
	r.Before, r.After, r.Base, r.store = nil, nil, nil, tx
	if len(e.Before) > maxInline && e.After != nil {
		digest := sha256.Sum256(e.Before)
		r.Base = &base{Digest: hex.EncodeToString(digest[:])}
		if tx.Get(basesSpace, r.Base.Digest) == nil {
			tx.Put(basesSpace, r.Base.Digest, e.Before)
		}
		r.Base.Head, r.Base.Tail = yamlfile.SharedEnds(e.Before, e.After)
		e.Before, e.After = nil, e.After[r.Base.Head:len(e.After)-r.Base.Tail]
	}
	if e.Before != nil {
		r.Before = &e.Before
	}
	if e.After != nil {
		r.After = &e.After
	}
	r.replace(tx, former)
}

// finish keeps only the diff of a small change to a long file, if its proposal
// is over. Nothing may ask for the proposal's edit afterwards, in this visit either.
func finish(tx *ledger.Tx, p *Proposal) {
	r := ReviewOf(tx, p)
	if former := r.Base; p.isOver() && former != nil && r.After != nil && len(*r.After) <= maxInline {
		r.Final = r.Diff(p.File)
		r.After, r.Base = nil, nil
		r.replace(tx, former)
	}
}

// replace stores the review, and frees a base that no review is left on.
func (r *Review) replace(tx *ledger.Tx, former *base) {
	reviews.Put(tx, r)
	if former != nil {
		if _, used := table.First(byBase.Keys(tx, table.Under(table.Key(former.Digest)))); !used {
			tx.Delete(basesSpace, former.Digest)
		}
	}
}

// inline returns as much of the change as the review itself holds.
func (r *Review) inline(file string) repo.Edit {
	e := repo.Edit{File: file}
	if r.Before != nil {
		e.Before = append([]byte{}, *r.Before...)
	}
	if r.After != nil {
		e.After = append([]byte{}, *r.After...)
	}
	return e
}

// kept returns the file that Base stands for, or nil. It must not outlive the transaction.
func (r *Review) kept() []byte {
	if r.Base == nil {
		return nil
	}
	data := r.store.Get(basesSpace, r.Base.Digest)
	if len(data) <= maxInline {
		r.store.Fail(fmt.Errorf("the file that proposal %s starts from is not in the store", r.ID))
		return nil
	}
	return data
}

// apply returns what becomes of kept[from:to], which spans the change.
func (b *base) apply(kept []byte, from, to int, middle []byte) []byte {
	if b.Head+b.Tail == 0 { // or else an emptied file would come out as nil
		return middle
	}
	return slices.Concat(kept[from:b.Head], middle, kept[len(kept)-b.Tail:to])
}

// edit returns the whole change. It shares a long file with a policy that still has it.
func (r *Review) edit(in *policy.Policy, file string) repo.Edit {
	if r.Final != "" {
		r.store.Fail(fmt.Errorf("proposal %s is over, and its file is no longer kept", r.ID))
	}
	e := r.inline(file)
	if kept := r.kept(); kept != nil {
		if e.Before = in.File(file); !bytes.Equal(e.Before, kept) {
			e.Before = slices.Clone(kept)
		}
		e.After = r.Base.apply(kept, 0, len(kept), e.After)
	}
	return e
}

// Diff returns the change to a file in unified form.
func (r *Review) Diff(file string) string {
	if r.Final != "" {
		return r.Final
	}
	e, skipped := r.inline(file), 0
	if kept := r.kept(); kept != nil {
		from, to := linesAround(kept, r.Base.Head, len(kept)-r.Base.Tail)
		e.Before, e.After, skipped = kept[from:to], r.Base.apply(kept, from, to, e.After), bytes.Count(kept[:from], []byte("\n"))
	}
	side := func(prefix string, data []byte) (label, text string) {
		if data == nil {
			return "/dev/null", ""
		}
		text, _ = policy.Text(data) // both sides were parsed
		return prefix + file, text
	}
	from, before := side("a/", e.Before)
	to, after := side("b/", e.After)
	diff, _ := udiff.ToUnifiedDiff(from, to, before, udiff.Lines(before, after), udiff.DefaultContextLines) // the edits are its own
	for _, h := range diff.Hunks {
		h.FromLine, h.ToLine = h.FromLine+skipped, h.ToLine+skipped
	}
	return diff.String()
}

// linesAround widens a span of a text to whole lines, with more than a diff shows on each side.
func linesAround(text []byte, from, to int) (int, int) {
	const margin = 1 << 10 // lets the diff slide a change among lines that repeat
	// UTF-16 cannot be cut at a byte, and a lone carriage return would be missed when lines are counted.
	if bytes.IndexByte(text, 0) >= 0 || bytes.Count(text, []byte("\r")) != bytes.Count(text, []byte("\r\n")) {
		return 0, len(text)
	}
	from, to = max(from-margin, 0), min(to+margin, len(text))
	for range udiff.DefaultContextLines + 1 {
		from = bytes.LastIndexByte(text[:max(from-1, 0)], '\n') + 1
		line, _, _ := bytes.Cut(text[to:], []byte("\n"))
		to = min(to+len(line)+1, len(text))
	}
	return from, to
}
