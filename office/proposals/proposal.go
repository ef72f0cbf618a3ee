// Package proposals is the one way in which the office changes its policy.
//
// A proposal is a change to one file, on a git branch. Merging it applies
// exactly what was reviewed, or reports a conflict.
//
// Git is never touched inside a transaction. [Desk.Propose] and [Desk.Merge]
// record an intent, and [Desk.Settle] acts on it and records the outcome. An
// intent that nobody settles, as after a crash, is taken up by [Desk.Run].
//
// Where the policy has a remote, [Desk.Follow] gives each proposal a pull request
// there and follows it, and a merge is made there and then pulled.
package proposals

import (
	"iter"
	"slices"
	"time"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/internal/table"
	"github.com/officed/officed/ledger"
	"github.com/officed/officed/office/forge"
	"github.com/officed/officed/office/people"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/session"
	"github.com/officed/officed/perms"
)

// ID identifies a proposal. Ids sort by age.
type ID string

// Status is how far a proposal has come.
type Status string

// The statuses of a proposal. Opening and Merging last only while git works.
const (
	Opening Status = "opening"
	Open    Status = "open"
	Merging Status = "merging"
	Merged  Status = "merged"
	Closed  Status = "closed"
	// Failed means that its branch could not be made.
	Failed Status = "failed"
)

// Kind says what a proposal does.
type Kind string

// The kinds of proposal.
const (
	KindHire         Kind = "hire"
	KindAgentUpdate  Kind = "agent.update"
	KindAgentRetire  Kind = "agent.retire"
	KindPersonAdd    Kind = "person.add"
	KindPersonUpdate Kind = "person.update"
	KindPersonRemove Kind = "person.remove"
	KindHandover     Kind = "handover"
	KindFile         Kind = "file"
)

// Topic fires when a proposal changes.
const Topic = "proposals"

// Proposal is a change to the policy that waits to be merged, or did.
type Proposal struct {
	ID     ID     `json:"id"`
	Kind   Kind   `json:"kind"`
	Status Status `json:"status"`
	Title  string `json:"title"`
	Reason string `json:"reason,omitzero"`
	File   string `json:"file"`
	// Subject is the slug or the email that it is about, if any.
	Subject string `json:"subject,omitzero"`
	// Places are where its agent is before and after. Other files have none.
	Places []Place `json:"places,omitempty"`
	Branch string  `json:"branch"`
	// Commit is the reviewed commit on Branch.
	Commit string `json:"commit,omitzero"`

	// Author is empty if the office itself, or a local command, proposed it.
	Author people.ID `json:"author,omitzero"`
	// People set it off: the author, or those behind an agent's run.
	People  []people.ID `json:"people,omitempty"`
	Created time.Time   `json:"created"`
	// Successor is who must confirm a handover, until it Expires.
	Successor people.ID `json:"successor,omitzero"`
	Expires   time.Time `json:"expires,omitzero"`

	// DecidedBy merged or closed it. Self is set if they also set it off.
	DecidedBy people.ID `json:"decided_by,omitzero"`
	Self      bool      `json:"self,omitzero"`
	Decided   time.Time `json:"decided,omitzero"`
	// Note says why it was closed or failed, or why the last merge did not apply.
	Note string `json:"note,omitzero"`
	// Refusal is the code of that merge's failure, if it was no conflict.
	Refusal fault.Code `json:"refusal,omitzero"`
	// Pull is nil until the office sets out to push the branch to the policy's remote.
	Pull *Pull `json:"pull,omitzero"`

	// Intent is who asked for the step that is under way.
	Intent *intent `json:"intent,omitzero"`
}

// Place is a department, and an agent in it unless the agent is new there.
type Place struct {
	Department string `json:"department"`
	Agent      string `json:"agent,omitzero"`
}

// Target is the place, for checking a permission.
func (p Place) Target() perms.Target {
	return perms.At(policy.AgentScope(p.Agent), policy.DepartmentScope(p.Department))
}

// Target names the proposal in the ledger.
func (p *Proposal) Target() string { return "proposal:" + string(p.ID) }

// Pending reports whether the proposal may yet be merged.
func (p *Proposal) Pending() bool {
	return p.Status == Opening || p.Status == Open || p.Status == Merging
}

// intent is as much of an identity as an outcome needs.
type intent struct {
	Actor   string    `json:"actor"`
	Account people.ID `json:"account,omitzero"`
	OSUser  string    `json:"os_user,omitzero"`
	For     string    `json:"for,omitzero"`
}

func intentOf(v *session.View) *intent { return &intent{v.Actor, v.MyID(), v.OSUser, v.For} }

func (i *intent) identity(r ledger.Reader) session.Identity {
	id := session.Identity{Actor: i.Actor, OSUser: i.OSUser, For: i.For}
	if i.Account != "" {
		id.Me, _ = people.Get(r, i.Account)
	}
	return id
}

var (
	proposals = table.New("proposals", func(p *Proposal) ID { return p.ID })
	byScope   = proposals.Index("scope", func(p *Proposal) []string {
		keys := []string{scopeKey(p.Status, perms.Scope{})}
		// Whoever may see it holds a grant on its first place.
		if len(p.Places) > 0 {
			for _, scope := range p.Places[0].Target().Scopes() {
				keys = append(keys, scopeKey(p.Status, scope))
			}
		}
		return keys
	})
	pendingAbout = proposals.Index("subject", whilePending(func(p *Proposal) string { return p.Subject }))
	pendingBy    = proposals.Index("author", whilePending(func(p *Proposal) string { return string(p.Author) })).Counted()
)

func scopeKey(status Status, s perms.Scope) string { return table.Key(string(status), s.Kind, s.ID) }

func whilePending(key func(*Proposal) string) func(*Proposal) []string {
	return func(p *Proposal) []string {
		if !p.Pending() || key(p) == "" {
			return nil
		}
		return table.One(key(p))
	}
}

// Get returns a proposal. It checks no permission.
func Get(r ledger.Reader, id ID) (*Proposal, bool) { return proposals.Get(r, id) }

// About yields the pending proposals about a slug or an email. It checks no permission.
func About(r ledger.Reader, subject string) iter.Seq2[string, *Proposal] {
	return pendingAbout.Scan(r, table.Under(table.Key(subject)))
}

// Visible reports whether the actor may know of a proposal.
func Visible(v *session.View, p *Proposal) bool {
	switch {
	case v.IsAgent():
		return p.Author == v.MyID()
	case len(p.Places) == 0:
		return v.Can(policy.ProposalRead, perms.At()) && (v.Can(policy.PolicyRead, perms.At()) || p.Author == v.MyID())
	}
	return !slices.ContainsFunc(p.Places, func(at Place) bool { return !v.Can(policy.ProposalRead, at.Target()) })
}

// List yields the proposals with a status that a person may see, newest first.
func List(v *session.View, status Status, after string) iter.Seq2[string, *Proposal] {
	scopes := []perms.Scope{{}}
	if !v.Can(policy.ProposalRead, perms.At()) {
		scopes = v.Policy.Access.Reach(v.Me.Handle, policy.ProposalRead, v.Now()).Scopes
	}
	var prefixes []string
	for _, scope := range scopes {
		prefixes = append(prefixes, scopeKey(status, scope))
	}
	return func(yield func(string, *Proposal) bool) {
		var last ID // a proposal is listed under both its agent and its department
		for position, p := range byScope.Scan(v, table.Under(prefixes...).Backward().From(after)) {
			if p.ID != last && Visible(v, p) && !yield(position, p) {
				return
			}
			last = p.ID
		}
	}
}

func save(tx *session.Tx, p *Proposal, action string, commit string) {
	proposals.Put(tx.Store, p)
	tx.Store.Notify(Topic)
	if tx.Policy.Office.Forge.HostsPolicy() {
		tx.Store.Notify(forge.Topic)
	}
	tx.Record(action, p.Target(), struct {
		Kind    Kind      `json:"kind"`
		File    string    `json:"file"`
		Subject string    `json:"subject,omitzero"`
		Branch  string    `json:"branch"`
		Commit  string    `json:"commit,omitzero"`
		Self    bool      `json:"self,omitzero"`
		Pull    pullEntry `json:",embed"`
	}{p.Kind, p.File, p.Subject, p.Branch, commit, p.Self, p.Pull.entry()})
}
