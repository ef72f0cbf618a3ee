package platform

import (
	"iter"
	"time"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/office/money"
	"github.com/officed/officed/office/people"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/session"
	"github.com/officed/officed/office/tasks"
	"github.com/officed/officed/tools/kit"
)

// GrantHolder is an employee or a member.
type GrantHolder struct {
	AgentID people.ID `json:"agentId,omitzero"`
	Slug    string    `json:"slug,omitzero"`
	Member  string    `json:"member,omitzero" doc:"A member's email."`
	Name    string    `json:"name"`
}

func showGrantHolder(a *people.Account) GrantHolder {
	if a.Kind == people.Agent {
		return GrantHolder{AgentID: a.ID, Slug: a.Handle, Name: a.Name}
	}
	return GrantHolder{Member: a.Handle, Name: a.Name}
}

// ManagementGrant is an authority and its holder.
type ManagementGrant struct {
	Authority   tasks.Authority `json:"authority"`
	GrantHolder `json:",embed"`
	GrantedBy   string    `json:"grantedBy"`
	GrantedAt   time.Time `json:"grantedAt"`
}

var listManagementGrants = kit.Tool[PageInput, List[ManagementGrant]]{
	Name:        "list_management_grants",
	Title:       "List management grants",
	Description: "Lists the employees and members who hold an authority over others' tasks.",
	Permission:  policy.ConfigManage,
	Scope:       scopeWrite,
	Read: func(v *kit.View, in *PageInput) (out List[ManagementGrant], err error) {
		out.Items, out.NextCursor, err = session.Paginate(v, session.Page{Query: "grants", Limit: in.Limit, Cursor: in.Cursor},
			func(after string) iter.Seq2[string, *tasks.Grant] { return tasks.Grants(v, after) },
			func(g *tasks.Grant) ManagementGrant {
				holder, _ := people.Get(v, g.Account)
				return ManagementGrant{g.Authority, showGrantHolder(holder), people.Handle(v, g.By), g.Issued}
			})
		return out, err
	},
}

// GrantInput is the input of update_management_grant.
type GrantInput struct {
	AgentID   string          `json:"agentId" max:"64" doc:"The employee, by id or slug. Give this or member."`
	Member    string          `json:"member" also:"email" max:"320" doc:"The member, by email."`
	Authority tasks.Authority `json:"authority" required:"true" enum:"WORK_TRANSITION,REVIEW_DECIDE" record:"true" doc:"WORK_TRANSITION allows any move of a peer's task, and an employee then sees all tasks. REVIEW_DECIDE allows accepting or returning work in review."`
	Granted   bool            `json:"granted" also:"enabled" required:"true" record:"true" doc:"true issues it, and false withdraws it."`
}

func (in *GrantInput) holder(v *kit.View) (*people.Account, error) {
	if (in.AgentID == "") == (in.Member == "") {
		return nil, fault.New(fault.Invalid, "agentId: give either this or member")
	}
	a, ok := v.Named(in.AgentID + in.Member)
	switch {
	case in.AgentID != "" && (!ok || a.Kind != people.Agent):
		return nil, fault.New(fault.NotFound, "agentId: no such employee")
	case in.Member != "" && (!ok || a.Kind != people.Human):
		return nil, fault.New(fault.NotFound, "member: no such member")
	}
	return a, nil
}

// GrantUpdated is the result of update_management_grant.
type GrantUpdated struct {
	Authority   tasks.Authority `json:"authority"`
	GrantHolder `json:",embed"`
	Granted     bool       `json:"granted"`
	Changed     bool       `json:"changed" doc:"False if it already stood so."`
	Wake        tasks.Wake `json:"wake,omitzero" doc:"Present if the employee was asked to review work that waits."`
}

func updateManagementGrant(b *tasks.Board) kit.Declaration {
	return kit.Tool[GrantInput, GrantUpdated]{
		Name:        "update_management_grant",
		Title:       "Issue or withdraw a grant",
		Description: "Lets an employee accept its peers' work, and never its own, or ends that. Submitted work wakes one such employee, and so does a first grant while work waits in review. It is also in the inbox of each member with a grant.",
		Permission:  policy.ConfigManage,
		Scope:       scopeWrite,
		Idempotent:  true,
		Write: func(tx *kit.Tx, in *GrantInput) (GrantUpdated, error) {
			holder, err := in.holder(tx.View)
			if err != nil {
				return GrantUpdated{}, err
			}
			changed, wake, err := b.SetGrant(tx, holder, in.Authority, in.Granted)
			return GrantUpdated{in.Authority, showGrantHolder(holder), in.Granted, changed, wake}, err
		},
	}
}

// GuardrailInput is the input of set_workspace_cost_guardrail.
type GuardrailInput struct {
	Ceiling *money.USD `json:"ceilingUsd" doc:"US dollars a calendar month. Null, or leaving it out, clears the ceiling."`
}

var setCostGuardrail = kit.Tool[GuardrailInput, tasks.Guardrail]{
	Name:        "set_workspace_cost_guardrail",
	Title:       "Set the cost guardrail",
	Description: "Sets or clears the monthly spend at which employees stop creating tasks. Work in flight goes on, and members can still create tasks.",
	Permission:  policy.ConfigManage,
	Scope:       scopeWrite,
	Idempotent:  true,
	Write: func(tx *kit.Tx, in *GuardrailInput) (tasks.Guardrail, error) {
		err := tasks.SetGuardrail(tx, in.Ceiling)
		return tasks.GuardrailOf(tx.View), err
	},
}
