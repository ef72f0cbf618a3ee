package proposals

import (
	"fmt"
	"slices"
	"strings"

	"github.com/officed/officed/internal/table"
	"github.com/officed/officed/internal/text"
	"github.com/officed/officed/office/forge"
	"github.com/officed/officed/office/people"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/session"
	"github.com/officed/officed/office/upstream"
)

// Pull is a proposal's branch on the policy's remote, and its pull request if
// that is a forge.
type Pull struct {
	// Address is that of the remote.
	Address string `json:"address"`
	// Pushed is the last commit that the office is known to have pushed.
	Pushed string `json:"pushed"`
	Number int    `json:"number,omitzero"`
	URL    string `json:"url,omitzero"`
	// State is the remote's. A proposal that is merged there is still pending
	// here until its change is in force.
	State forge.PullState `json:"state"`
	// MergedBy is a login on the forge.
	MergedBy    string `json:"merged_by,omitzero"`
	MergeCommit string `json:"merge_commit,omitzero"`
	// Amended is set if it was merged with commits that the office did not make.
	Amended bool `json:"amended,omitzero"`
	// Asked is set while a merge that the office asked of the remote has no outcome.
	Asked *intent `json:"asked,omitzero"`
}

// closedThere is the note of a proposal that was closed on the forge.
const closedThere = "Its pull request was closed on the forge."

// unsettled reports whether a pending proposal was merged on the remote, or may
// have been. p may be nil.
func (p *Pull) unsettled() bool { return p != nil && (p.Asked != nil || p.State == forge.Merged) }

// outlived holds the proposals that have ended here while their pull request may go on.
var outlived = proposals.Index("pull", func(p *Proposal) []string {
	if p.Pending() || p.isOver() {
		return nil
	}
	return table.One(p.Pull.Address)
})

// isOver reports whether a proposal is decided, and no visit to a remote will look at it again.
func (p *Proposal) isOver() bool {
	return !p.Pending() && (p.Pull == nil || p.Pull.State == forge.Closed || p.Pull.State == forge.Merged && p.Status == Merged)
}

// pullOpening is the state of a pull request that the office has set out to open.
const pullOpening forge.PullState = "opening"

func (p *Proposal) openingAt(address string) bool {
	return p.Pull != nil && p.Pull.Address == address && p.Pull.State == pullOpening
}

// pullAt returns the pull request that a remote is known to have, or nil.
func (p *Proposal) pullAt(address string) *Pull {
	if p.Pull == nil || p.Pull.Address != address || p.Pull.State == pullOpening {
		return nil
	}
	return p.Pull
}

// mergedThere reports whether the policy's remote has merged the proposal, or is doing so.
func (p *Proposal) mergedThere(v *session.View) bool {
	pull := p.pullAt(upstream.AddressOf(v.Policy.Office.Forge))
	return pull != nil && pull.State == forge.Merged
}

// pullEntry is what entries say of a pull request.
type pullEntry struct {
	Number   int    `json:"pull_request,omitzero"`
	URL      string `json:"url,omitzero"`
	MergedBy string `json:"merged_by,omitzero"`
	Amended  bool   `json:"amended,omitzero"`
}

func (p *Pull) entry() pullEntry {
	if p == nil {
		return pullEntry{}
	}
	return pullEntry{p.Number, p.URL, p.MergedBy, p.Amended}
}

// pullBody describes a proposal to its reviewers on the forge. Whatever people
// wrote is a block of code there, so that it mentions nobody and closes nothing.
func pullBody(v *session.View, p *Proposal, base string) string {
	const maxPart = 16 << 10
	var body strings.Builder
	block := func(heading string, lines ...string) {
		if part := v.Redact(strings.Join(lines, "\n")); part != "" {
			fmt.Fprintf(&body, "### %s\n\n    %s\n\n", heading, strings.ReplaceAll(text.Cut(text.Unix(part), maxPart), "\n", "\n    "))
		}
	}
	review := ReviewOf(v, p)
	block("Proposed by", people.Handle(v, p.Author))
	block("Why", p.Reason)
	block("What it does", slices.Concat(review.Effects, review.Access)...)
	if p.Kind == KindHandover {
		body.WriteString("This hands the office over. Leave it to the new owner, who confirms it in the office.\n\n")
	}
	fmt.Fprintf(&body, "Merging this puts it in force. It can also be [reviewed in the office](<%s>).\n", page(base, p))
	return body.String()
}

// onForge says what the policy's remote means for a pending proposal, or "".
func onForge(v *session.View, p *Proposal) string {
	state := upstream.StateOf(v)
	var why string
	if state.Trouble != nil {
		why = ": " + state.Trouble.Message
	}
	switch pull := p.pullAt(state.Address); {
	case p.mergedThere(v):
		return "It is merged on the forge, but not yet in force" + why + "."
	case state.Address == "" || v.Policy.Office.Forge.Kind == policy.PlainGit:
		return ""
	case pull == nil:
		return "Its pull request is not open yet" + why + ". The office keeps trying."
	default:
		return "Its pull request can be merged instead: " + pull.URL
	}
}

// amend makes a review say what was merged in its place: the file as the merge left it.
func amend(tx *session.Tx, p *Proposal, merged []byte) {
	review := ReviewOf(tx, p)
	e := review.edit(tx.Policy, p.File)
	e.After, review.Effects, review.Access = merged, nil, nil
	then := *tx.View
	if before, problems := tx.Policy.With(policy.Files{p.File: e.Before}); len(problems) == 0 {
		then.Policy = before
		if pl, problems := newPlan(&then, p.File, merged); len(problems) == 0 {
			review.Effects, review.Access = pl.effects(), pl.access()
		}
	}
	review.put(tx.Store, e)
	p.Note = "It was changed on the forge before it was merged. This shows its file as merged; the ledger's policy.loaded lists any other."
}
