package proposals

import (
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
	// once for all the proposals that start from it.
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

// put stores the review as that of an edit, and frees a base that no review is left on.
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
	reviews.Put(tx, r)
	if former != nil {
		if _, used := table.First(byBase.Keys(tx, table.Under(table.Key(former.Digest)))); !used {
			tx.Delete(basesSpace, former.Digest)
		}
	}
}

func (r *Review) edit(file string) repo.Edit {
	e := repo.Edit{File: file}
	if r.Before != nil {
		e.Before = append([]byte{}, *r.Before...)
	}
	if r.After != nil {
		e.After = append([]byte{}, *r.After...)
	}
	if b := r.Base; b != nil {
		if e.Before = slices.Clone(r.store.Get(basesSpace, b.Digest)); len(e.Before) <= maxInline {
			r.store.Fail(fmt.Errorf("the file that proposal %s starts from is not in the store", r.ID))
			return e
		}
		if b.Head+b.Tail > 0 { // or else an emptied file would come out as nil
			e.After = slices.Concat(e.Before[:b.Head], e.After, e.Before[len(e.Before)-b.Tail:])
		}
	}
	return e
}

// Diff returns the change to a file in unified form.
func (r *Review) Diff(file string) string {
	side := func(prefix string, data []byte) (label, text string) {
		if data == nil {
			return "/dev/null", ""
		}
		text, _ = policy.Text(data) // both sides were parsed
		return prefix + file, text
	}
	e := r.edit(file)
	from, before := side("a/", e.Before)
	to, after := side("b/", e.After)
	return udiff.Unified(from, to, before, after)
}
