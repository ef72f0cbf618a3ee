package proposals

import (
	"slices"
	"sync"

	"golang.org/x/sync/singleflight"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/internal/table"
	"github.com/officed/officed/office/forge"
	"github.com/officed/officed/office/people"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/policy/live"
	"github.com/officed/officed/office/session"
)

// maxPendingByAgent is the most proposals that one agent can have waiting.
const maxPendingByAgent = 50

// Desk files, merges and closes proposals.
type Desk struct {
	store  *session.Store
	policy func() *live.Policy
	keeper *forge.Keeper
	// url is the office's.
	url string
	// decided are told when a proposal is merged, closed or has failed.
	decided []func(*session.Tx, *Proposal) error

	settling singleflight.Group // by proposal
	// asked holds the ids of the merges that this process began. Any other
	// was cut short by a crash, and is looked into but not repeated.
	asked   sync.Map
	opening sync.Mutex // held to open the repository, which may create it
	// turn is full during a merge, and during a visit to the policy's remote.
	turn chan struct{}
}

// New returns the desk of the office at url. It calls inForce only once the policy is loaded.
func New(store *session.Store, inForce func() *live.Policy, keeper *forge.Keeper, url string) *Desk {
	return &Desk{store: store, policy: inForce, keeper: keeper, url: url, turn: make(chan struct{}, 1)}
}

// OnDecided has fn run in the transaction that records a proposal as merged,
// closed or failed. A merged one is in force by then. Call it before any other method.
func (d *Desk) OnDecided(fn func(*session.Tx, *Proposal) error) { d.decided = append(d.decided, fn) }

// Propose validates a change and files it in the actor's name. The branch
// follows within moments; [Desk.Settle] waits for it.
func (d *Desk) Propose(tx *session.Tx, c Change, reason string) (*Proposal, error) {
	if tx.IsAgent() && pendingBy.Count(tx, table.Key(string(tx.Me.ID))) >= maxPendingByAgent {
		return nil, fault.New(fault.Limit, "an agent can have at most %d proposals waiting", maxPendingByAgent)
	}
	dr, pl, err := prepare(tx.View, c)
	if err != nil {
		return nil, err
	}
	p := &Proposal{
		ID: table.NewID[ID](), Kind: dr.kind, Status: Opening, Title: dr.title, Reason: reason, File: dr.file, Subject: dr.subject,
		Places: pl.places(), Author: tx.MyID(), People: slices.Clone(tx.Origin.People), Created: tx.Now(), Intent: intentOf(tx.View),
	}
	p.Branch = branchOf(p)
	if tx.IsHuman() && !p.setOffBy(tx.View) {
		p.People = append(p.People, tx.Me.ID)
	}
	if p.Kind == KindHandover {
		p.Successor, _ = people.FindID(tx, people.Human, p.Subject)
		p.Expires = tx.Now().Add(HandoverLife)
	}
	review := &Review{ID: p.ID, Effects: pl.effects(), Access: pl.access(), People: dr.people}
	if review.Pin, err = pl.pin(dr.people); err != nil {
		return nil, err
	}
	review.put(tx.Store, pl.Edit)
	save(tx, p, "policy.proposing", "")
	return p, nil
}

func prepare(v *session.View, c Change) (draft, *plan, error) {
	dr, err := c.draft(v)
	if err != nil {
		return dr, nil, err
	}
	pl, problems := newPlan(v, dr.file, dr.after)
	if len(problems) > 0 {
		return dr, nil, dr.invalid(problems)
	}
	if err := mayPropose(v, dr, pl); err != nil {
		return dr, nil, err
	}
	if policy.Same(pl.Before, pl.After) {
		return dr, nil, errNothing
	}
	return dr, pl, pl.check(v)
}

// branchOf leaves emails out, as git forbids some of their characters in a branch's name.
func branchOf(p *Proposal) string {
	_, name := policy.Locate(p.File)
	return "proposal/" + name + "-" + string(p.ID)
}

// Merge checks that the actor may merge a proposal, and records the intent.
// The merge follows within moments; [Desk.Settle] waits for it.
func (d *Desk) Merge(tx *session.Tx, p *Proposal) error {
	if err := MayMerge(tx.View, p); err != nil {
		return err
	}
	p.Status, p.Intent, p.Self, p.Note = Merging, intentOf(tx.View), p.setOffBy(tx.View), ""
	save(tx, p, "policy.merging", p.Commit)
	d.noteAsked(tx, p.ID)
	return nil
}

// Close withdraws or declines a proposal. Its author may, and so may whoever
// could merge it.
func (d *Desk) Close(tx *session.Tx, p *Proposal, note string) error {
	if me := tx.MyID(); me != "" && me != p.Author && me != p.Successor {
		if tx.IsAgent() {
			return fault.New(fault.Forbidden, "an agent can close only its own proposals")
		}
		if err := permitOn(tx.View, policy.PolicyMerge, p.File, p.Places); err != nil {
			return err
		}
	}
	if p.Status != Opening {
		if err := p.isOpen(); err != nil {
			return err
		}
	}
	p.Note = note
	return d.decide(tx, p, Closed, "policy.closed", "")
}

// Retire closes the proposals by, and about, an account that was just removed.
func (d *Desk) Retire(tx *session.Tx, gone *people.Account) error {
	ids := slices.Concat(
		table.All(pendingBy.Keys(tx, table.Under(table.Key(string(gone.ID))))),
		table.All(pendingAbout.Keys(tx, table.Under(table.Key(gone.Handle)))))
	for _, id := range ids {
		if p, ok := Get(tx, id); ok && p.Pending() && p.Status != Merging && !p.mergedThere(tx.View) {
			p.Note = gone.Handle + " left the office."
			if err := d.decide(tx, p, Closed, "policy.closed", ""); err != nil {
				return err
			}
		}
	}
	return nil
}

func (d *Desk) decide(tx *session.Tx, p *Proposal, status Status, action, commit string) error {
	p.Status, p.DecidedBy, p.Decided, p.Intent = status, tx.MyID(), tx.Now(), nil
	save(tx, p, action, commit)
	finish(tx.Store, p)
	for _, tell := range d.decided {
		if err := tell(tx, p); err != nil {
			return err
		}
	}
	return nil
}
