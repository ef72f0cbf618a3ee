package staff

import (
	"cmp"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/internal/table"
	"github.com/officed/officed/office/people"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/proposals"
	"github.com/officed/officed/office/session"
)

// maxDrafts is the most drafts that an office holds.
const maxDrafts = 500

// Draft is an agent that is being prepared. It has no account, and never runs.
type Draft struct {
	ID   people.ID      `json:"id"`
	Hire proposals.Hire `json:"hire"`
	// Proposal is set while its hire waits to be merged.
	Proposal proposals.ID `json:"proposal,omitzero"`
}

var (
	drafts           = table.New("staff.drafts", func(d *Draft) people.ID { return d.ID })
	draftsBySlug     = drafts.Index("slug", func(d *Draft) []string { return table.One(d.Hire.Slug) })
	draftsByProposal = drafts.Index("proposal", func(d *Draft) []string { return table.One(string(d.Proposal)) })
)

func (d *Draft) inLedger() string { return "draft:" + string(d.ID) }

func (d *Draft) employee(v *session.View) Employee {
	h := d.Hire
	t, ok := v.Policy.Template(h.Role)
	if !ok {
		t = &policy.Template{ID: h.Role}
	}
	a := v.Policy.Defaults(t)
	a.Slug, a.Name, a.Department, a.Manager = h.Slug, h.Name, h.Department, h.Manager
	a.Runtime, a.Model, a.Autonomy = cmp.Or(h.Runtime, a.Runtime), cmp.Or(h.Model, a.Model), cmp.Or(h.Autonomy, a.Autonomy)
	a.Budget = *cmp.Or(h.Budget, &a.Budget)
	e := Employee{d.ID, &a, drafted, d}
	if d.Proposal != "" {
		e.Status = Provisioning
	}
	return e
}

// NewDraft stores a hire that the actor could propose now.
func NewDraft(tx *session.Tx, h proposals.Hire) (Employee, error) {
	if len(table.All(draftsBySlug.Keys(tx, table.Under("")))) >= maxDrafts {
		return Employee{}, fault.New(fault.Limit, "an office holds at most %d drafts of agents", maxDrafts).Advise("Provision or discard some.")
	}
	if tx.Me != nil {
		h.Manager = cmp.Or(h.Manager, tx.Me.Handle)
	}
	return (&Draft{ID: table.NewID[people.ID]()}).save(tx, h, "agent.drafted")
}

// Redraft changes a draft's hire.
func Redraft(tx *session.Tx, d *Draft, h proposals.Hire) (Employee, error) {
	if err := d.unproposed(); err != nil {
		return Employee{}, err
	}
	return d.save(tx, h, "agent.redrafted")
}

func (d *Draft) save(tx *session.Tx, h proposals.Hire, action string) (_ Employee, err error) {
	if h.Slug, err = proposals.Check(tx.View, h); err != nil {
		return Employee{}, err
	}
	if other, ok := draftsBySlug.Find(tx, table.Key(h.Slug)); ok && other.ID != d.ID {
		return Employee{}, fault.New(fault.Conflict, "slug: another draft has the slug %s", h.Slug).Advise("Provision that draft, or give another slug.")
	}
	h.Department, _ = policy.DepartmentName(h.Department)
	d.Hire = h
	drafts.Put(tx.Store, d)
	tx.Record(action, d.inLedger(), struct {
		Slug string `json:"slug"`
	}{h.Slug})
	return d.employee(tx.View), nil
}

func (d *Draft) unproposed() error {
	if d.Proposal != "" {
		return fault.New(fault.Conflict, "this draft waits in proposal %s", d.Proposal).Advise("Have that proposal merged or closed first.")
	}
	return nil
}

// Proposed ties a draft to the proposal of its hire. Only that proposal's agent
// gets the draft's id: whoever else hires the slug inherits nothing.
func Proposed(tx *session.Tx, d *Draft, p *proposals.Proposal) {
	d.Proposal = p.ID
	drafts.Put(tx.Store, d)
	people.Reserve(tx.Store, d.Hire.Slug, d.ID)
}

// Decided ends a draft whose agent has joined, and frees one whose proposal was
// closed. It is for [proposals.Desk.OnDecided].
func Decided(tx *session.Tx, p *proposals.Proposal) error {
	d, ok := draftsByProposal.Find(tx, table.Key(string(p.ID)))
	if !ok {
		return nil
	}
	people.Release(tx.Store, d.Hire.Slug)
	if _, joined := people.Get(tx, d.ID); joined {
		drafts.Delete(tx.Store, d.ID)
	} else {
		d.Proposal = ""
		drafts.Put(tx.Store, d)
	}
	return nil
}

// Discard removes a draft.
func Discard(tx *session.Tx, e Employee) error {
	if e.Draft == nil {
		return fault.New(fault.Conflict, "%s is no longer a draft", e.Slug).Advise("Retire the agent instead.")
	}
	if err := e.Draft.unproposed(); err != nil {
		return err
	}
	drafts.Delete(tx.Store, e.ID)
	tx.Record("agent.draft.discarded", e.inLedger(), nil)
	return nil
}
