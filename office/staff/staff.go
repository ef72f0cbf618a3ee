// Package staff keeps how agents are set up beyond their files in the policy:
// drafts of agents, operating documents, skills over the role's, and custom
// files. [Brief] joins these with the active memory into what a run is told.
//
// Its functions check no permission unless they say so.
package staff

import (
	"iter"
	"slices"
	"strings"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/internal/table"
	"github.com/officed/officed/office/people"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/session"
	"github.com/officed/officed/perms"
)

// The statuses of an employee that is not in the policy yet.
const (
	drafted      session.Status = "draft"
	Provisioning session.Status = "provisioning"
)

// Employee is an agent, or a draft of one. A draft keeps its ID when it is
// provisioned, and so all that was prepared for it.
type Employee struct {
	ID people.ID
	*policy.Agent
	Status session.Status
	// Draft is nil once the agent is in the policy.
	Draft *Draft
}

// employeeOf returns an agent as an employee.
func employeeOf(a session.Agent) Employee {
	return Employee{ID: a.Account.ID, Agent: a.Agent, Status: a.Status()}
}

// Find returns the employee with an id or a slug.
func Find(v *session.View, name string) (Employee, error) {
	name = strings.ToLower(strings.TrimSpace(name))
	if a, ok := v.Agent(name); ok {
		return employeeOf(a), nil
	}
	d, ok := drafts.Get(v, people.ID(name))
	if !ok {
		d, ok = draftsBySlug.Find(v, table.Key(name))
	}
	if !ok {
		return Employee{}, fault.New(fault.NotFound, "no agent or draft has that id or slug").Advise("list_agents gives both.")
	}
	return d.employee(v), nil
}

// Slug returns the slug of an employee, also of one that was retired.
func Slug(v *session.View, id people.ID) string {
	if d, ok := drafts.Get(v, id); ok {
		return d.Hire.Slug
	}
	return people.Handle(v, id)
}

// The first bytes of positions in [List].
const (
	amongDrafts = "d"
	amongAgents = "h"
)

// List yields the employees on which a person holds a permission: the drafts,
// and then the agents by slug.
func List(v *session.View, p perms.Permission, after string) iter.Seq2[string, Employee] {
	return func(yield func(string, Employee) bool) {
		from, past := strings.CutPrefix(after, amongAgents)
		if !past {
			for position, d := range drafts.Scan(v, table.Under("").From(strings.TrimPrefix(after, amongDrafts))) {
				if e := d.employee(v); v.Can(p, e.Target()) && !yield(amongDrafts+position, e) {
					return
				}
			}
			from = ""
		}
		agents, _ := v.Agents(p)
		for slug, a := range v.ScanAgents(agents)(from) {
			if !yield(amongAgents+slug, employeeOf(a)) {
				return
			}
		}
	}
}

// Target is where the employee lies. A grant on an agent never reaches a draft,
// whatever its slug.
func (e Employee) Target() perms.Target {
	if e.Draft != nil {
		return perms.At(policy.DepartmentScope(e.Department))
	}
	return e.Agent.Target()
}

// inLedger names the employee as the target of an entry.
func (e Employee) inLedger() string {
	if e.Draft != nil {
		return e.Draft.inLedger()
	}
	return string(people.Agent) + ":" + e.Slug
}

func without(list []string, gone ...string) []string {
	return slices.DeleteFunc(slices.Clone(list), func(s string) bool { return slices.Contains(gone, s) })
}
