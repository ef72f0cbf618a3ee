package platform

import (
	"context"
	"iter"

	"github.com/officed/officed/office"
	"github.com/officed/officed/office/meter"
	"github.com/officed/officed/office/money"
	"github.com/officed/officed/office/people"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/proposals"
	"github.com/officed/officed/office/session"
	"github.com/officed/officed/office/staff"
	"github.com/officed/officed/perms"
	"github.com/officed/officed/tools/internal/shared"
	"github.com/officed/officed/tools/kit"
)

// Employee is an agent, or a draft of one.
type Employee struct {
	AgentID    people.ID       `json:"agentId" doc:"A draft keeps it when it is provisioned."`
	Slug       string          `json:"slug"`
	Name       string          `json:"name"`
	RoleID     string          `json:"roleId"`
	Department string          `json:"department"`
	Manager    string          `json:"manager,omitzero"`
	Status     session.Status  `json:"status" doc:"draft, provisioning, hired or paused."`
	Runtime    string          `json:"runtime"`
	Model      string          `json:"model,omitzero" doc:"Absent where the workspace's routing decides."`
	Autonomy   policy.Autonomy `json:"autonomy"`
	Budget     money.USD       `json:"budgetUsdPerDay"`
	Actor      string          `json:"runtimeIdentity,omitzero" doc:"Whom its runs act as, in the ledger."`
	Channel    string          `json:"channel,omitzero" doc:"Where members chat with it."`
	ProposalID proposals.ID    `json:"proposalId,omitzero" doc:"The hire that a provisioning employee waits for."`
}

// ChangedEmployee is an employee after a change to its file was asked for.
type ChangedEmployee struct {
	Employee
	Applied  bool            `json:"applied" doc:"False while the proposal waits for someone else to merge it."`
	Proposal *PolicyProposal `json:"proposal,omitzero"`
}

// PolicyProposal is the change to the policy's files that a call made.
type PolicyProposal struct {
	ProposalID proposals.ID     `json:"proposalId"`
	Status     proposals.Status `json:"status"`
	URL        string           `json:"url"`
	Effects    []string         `json:"effects"`
	Next       string           `json:"next"`
}

// EmployeeInput names an employee.
type EmployeeInput struct {
	AgentID string `json:"agentId" required:"true" max:"64" doc:"An employee's id or slug, from list_agents."`
}

// ListAgentsInput is the input of list_agents.
type ListAgentsInput struct {
	AgentID string `json:"agentId" max:"64" doc:"List only the employee with this id or slug."`
	PageInput
}

// CreateAgentInput is the input of create_agent.
type CreateAgentInput struct {
	RoleID     string          `json:"roleId" also:"role,templateId,roleTemplateId" required:"true" max:"63" doc:"From list_role_templates."`
	Name       string          `json:"name" required:"true" max:"100" doc:"The employee's name."`
	Department string          `json:"department" default:"general" max:"63" doc:"The department that it joins."`
	Slug       string          `json:"slug" max:"63" doc:"Its permanent short name. Derived from the name if left out."`
	Manager    string          `json:"manager" max:"254" doc:"A member's email or an employee's slug. You, if left out."`
	Budget     *money.USD      `json:"budgetUsdPerDay" record:"true" doc:"In US dollars. This and the rest default to the role's."`
	Runtime    string          `json:"runtime" max:"63" doc:"How it is run, such as model or external."`
	Model      string          `json:"model" max:"264" doc:"From list_models."`
	Autonomy   policy.Autonomy `json:"autonomy" enum:"supervised,balanced,autonomous" doc:"As in set_agent_autonomy."`
}

// ProvisionInput is the input of provision_agent.
type ProvisionInput struct {
	EmployeeInput
	Slug string `json:"slug" max:"63" doc:"Another slug, if the draft's has been taken meanwhile."`
}

// AgentRoleInput is the input of set_agent_role.
type AgentRoleInput struct {
	EmployeeInput
	RoleID string `json:"roleId" also:"role" required:"true" min:"1" max:"63" doc:"From list_role_templates."`
}

// AgentModelInput is the input of set_agent_model.
type AgentModelInput struct {
	EmployeeInput
	Model string `json:"model" required:"true" max:"264" doc:"From list_models. Empty text goes back to the role's model, or the workspace's routing."`
}

// AgentAutonomyInput is the input of set_agent_autonomy.
type AgentAutonomyInput struct {
	EmployeeInput
	Mode policy.Autonomy `json:"mode" also:"autonomy" required:"true" enum:"supervised,balanced,autonomous" record:"true" doc:"supervised asks before each write, balanced before effects outside the workspace, autonomous only for a capability that it lacks."`
}

// roster is the tools that show and change who works in an office.
type roster struct{ *office.Office }

func employeeTools(o *office.Office) []kit.Declaration {
	r := roster{o}
	return []kit.Declaration{
		kit.Tool[ListAgentsInput, List[Employee]]{
			Name:        "list_agents",
			Title:       "List employees",
			Description: "Lists the employees that you may see, drafts first, with status, runtime, model and channel.",
			Permission:  policy.WorkspaceRead,
			Scope:       scopeRead,
			Target:      kit.Anywhere[ListAgentsInput](),
			Read:        r.list,
		},
		listRoleTemplates,
		kit.Tool[CreateAgentInput, Employee]{
			Name:        "create_agent",
			Title:       "Draft an employee",
			Description: "Drafts an employee from a role template. A draft can be configured, and does no work until provision_agent.",
			Permission:  policy.ConfigManage,
			Scope:       scopeWrite,
			Write:       r.create,
		},
		kit.Tool[ProvisionInput, ChangedEmployee]{
			Name:        "provision_agent",
			Title:       "Provision an employee",
			Description: "Hires a draft, so that it can work. Where a second person must agree, it returns the open proposal.",
			Permission:  policy.ConfigManage,
			Scope:       scopeWrite,
			Idempotent:  true,
			Effect:      r.provision,
		},
		kit.Tool[AgentRoleInput, ChangedEmployee]{
			Name:        "set_agent_role",
			Title:       "Set an employee's role",
			Description: "Gives an employee another role's capabilities, charter, skills and defaults. Its documents and skill overrides stay.",
			Permission:  policy.ConfigManage,
			Scope:       scopeWrite,
			Idempotent:  true,
			Effect: func(tx *kit.Tx, in *AgentRoleInput) (kit.Act[ChangedEmployee], error) {
				return r.set(tx, in.AgentID, "role", in.RoleID, func(h *proposals.Hire) { h.Role = in.RoleID })
			},
		},
		kit.Tool[AgentModelInput, ChangedEmployee]{
			Name:        "set_agent_model",
			Title:       "Set an employee's model",
			Description: "Chooses the model of an employee's next runs, in place of the workspace's routing.",
			Permission:  policy.ConfigManage,
			Scope:       scopeWrite,
			Idempotent:  true,
			Effect: func(tx *kit.Tx, in *AgentModelInput) (kit.Act[ChangedEmployee], error) {
				model, err := meter.Runnable(tx.View, "model", in.Model)
				if err != nil {
					return nil, err
				}
				return r.set(tx, in.AgentID, "model", model, func(h *proposals.Hire) { h.Model = model })
			},
		},
		kit.Tool[AgentAutonomyInput, ChangedEmployee]{
			Name:        "set_agent_autonomy",
			Title:       "Set an employee's autonomy",
			Description: "Sets when an employee must ask for approval. No tool sets the mode in which it never asks.",
			Permission:  policy.ConfigManage,
			Scope:       scopeWrite,
			Idempotent:  true,
			Effect: func(tx *kit.Tx, in *AgentAutonomyInput) (kit.Act[ChangedEmployee], error) {
				return r.set(tx, in.AgentID, "autonomy", string(in.Mode), func(h *proposals.Hire) { h.Autonomy = in.Mode })
			},
		},
	}
}

func (r roster) show(e staff.Employee) Employee {
	out := Employee{
		AgentID: e.ID, Slug: e.Slug, Name: e.Name, RoleID: e.Role, Department: e.Department, Manager: e.Manager,
		Status: e.Status, Runtime: e.Runtime, Model: e.Model, Autonomy: e.Autonomy, Budget: e.Budget,
	}
	if e.Draft != nil {
		out.ProposalID = e.Draft.Proposal
	} else {
		out.Actor, out.Channel = string(people.Agent)+":"+e.Slug, r.URL+"/agents/"+e.Slug+"/chat"
	}
	return out
}

func (r roster) list(v *kit.View, in *ListAgentsInput) (out List[Employee], err error) {
	if in.AgentID != "" {
		if e, missing := staff.Find(v, in.AgentID); missing == nil && v.Can(policy.WorkspaceRead, e.Target()) {
			out.Items = []Employee{r.show(e)}
		}
		return out, nil
	}
	scan := func(after string) iter.Seq2[string, staff.Employee] {
		return staff.List(v, policy.WorkspaceRead, after)
	}
	out.Items, out.NextCursor, err = session.Paginate(v, session.Page{Query: "employees", Limit: in.Limit, Cursor: in.Cursor}, scan, r.show)
	return out, err
}

func (r roster) create(tx *kit.Tx, in *CreateAgentInput) (Employee, error) {
	model, err := meter.Runnable(tx.View, "model", in.Model)
	if err != nil {
		return Employee{}, err
	}
	e, err := staff.NewDraft(tx, proposals.Hire{
		Role: in.RoleID, Name: in.Name, Department: in.Department, Slug: in.Slug, Manager: in.Manager,
		Budget: in.Budget, Runtime: in.Runtime, Model: model, Autonomy: in.Autonomy,
	})
	if err != nil {
		return Employee{}, err
	}
	return r.show(e), nil
}

func (r roster) provision(tx *kit.Tx, in *ProvisionInput) (kit.Act[ChangedEmployee], error) {
	e, err := staff.Find(tx.View, in.AgentID)
	if err != nil {
		return nil, err
	} else if e.Draft == nil {
		return r.done(e), nil
	} else if e.Status == staff.Provisioning {
		return shared.Settle(r.Office, e.Draft.Proposal, r.changed(e)), nil
	}
	hire := e.Draft.Hire
	if in.Slug != "" {
		hire.Slug = in.Slug
		if e, err = staff.Redraft(tx, e.Draft, hire); err != nil {
			return nil, err
		}
	}
	p, err := r.Proposals.Propose(tx, hire, "")
	if err != nil {
		return nil, err
	}
	staff.Proposed(tx, e.Draft, p)
	return shared.Land(r.Office, tx, p, r.changed(e)), nil
}

// set changes one key of an agent's file, or the same field of a draft. The
// empty value removes the key.
func (r roster) set(tx *kit.Tx, agent, key, value string, redraft func(*proposals.Hire)) (kit.Act[ChangedEmployee], error) {
	e, err := staff.Find(tx.View, agent)
	if err != nil {
		return nil, err
	}
	if e.Draft != nil {
		hire := e.Draft.Hire
		redraft(&hire)
		e, err = staff.Redraft(tx, e.Draft, hire)
		return r.done(e), err
	}
	change := proposals.UpdateAgent{Slug: e.Slug, Keys: []proposals.Key{{Key: key}}}
	if value != "" {
		change.Keys[0].Value = value
	}
	act, err := shared.Propose(r.Office, tx, change, "", true, r.changed(e))
	if proposals.ChangesNothing(err) {
		return r.done(e), nil
	}
	return act, err
}

// done is the act of an effect that needed no proposal.
func (r roster) done(e staff.Employee) kit.Act[ChangedEmployee] {
	return func(context.Context) (kit.Finish[ChangedEmployee], error) {
		return func(*kit.Tx) (ChangedEmployee, error) {
			return ChangedEmployee{Employee: r.show(e), Applied: true}, nil
		}, nil
	}
}

func (r roster) changed(before staff.Employee) func(*kit.View, *proposals.Proposal) ChangedEmployee {
	return func(v *kit.View, p *proposals.Proposal) ChangedEmployee {
		e, err := staff.Find(v, string(before.ID))
		if err != nil { // it was retired meanwhile
			e = before
		}
		return ChangedEmployee{r.show(e), p.Status == proposals.Merged, &PolicyProposal{
			p.ID, p.Status, proposals.URL(r.URL, p), proposals.ReviewOf(v, p).Effects, proposals.Next(v, p),
		}}
	}
}

// RoleTemplate is a role, with the defaults that an employee gets from it.
type RoleTemplate struct {
	RoleID       string             `json:"roleId"`
	Name         string             `json:"name"`
	Description  string             `json:"description"`
	Capabilities []perms.Permission `json:"capabilities" doc:"Beyond those that every employee has."`
	Skills       []string           `json:"skills"`
	Budget       money.USD          `json:"budgetUsdPerDay"`
	Runtime      string             `json:"runtime"`
	Model        string             `json:"model,omitzero"`
	Autonomy     policy.Autonomy    `json:"autonomy"`
}

var listRoleTemplates = kit.Tool[PageInput, List[RoleTemplate]]{
	Name:        "list_role_templates",
	Title:       "List role templates",
	Description: "Lists the roles that an employee can have, with the capabilities, skills and defaults of each.",
	Permission:  policy.WorkspaceRead,
	Scope:       scopeRead,
	Target:      kit.Anywhere[PageInput](),
	Read: func(v *kit.View, in *PageInput) (out List[RoleTemplate], err error) {
		scan := session.ScanSorted(v.Policy.Templates(), func(t *policy.Template) string { return t.ID })
		out.Items, out.NextCursor, err = session.Paginate(v, session.Page{Query: "roles", Limit: in.Limit, Cursor: in.Cursor}, scan,
			func(t *policy.Template) RoleTemplate {
				a := v.Policy.Defaults(t)
				return RoleTemplate{t.ID, t.Name, t.Description, t.Capabilities, a.Skills, a.Budget, a.Runtime, a.Model, a.Autonomy}
			})
		return out, err
	},
}
