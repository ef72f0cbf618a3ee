package session

import (
	"slices"
	"strings"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/internal/table"
	"github.com/officed/officed/ledger"
	"github.com/officed/officed/office/people"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/perms"
)

// Can reports whether the actor holds a permission on a target. An agent's
// permissions are its capabilities, which have no scope.
func (v *View) Can(p perms.Permission, t perms.Target) bool {
	switch {
	case v.Me == nil:
		return true
	case v.IsAgent():
		a, ok := v.Policy.Agent(v.Me.Handle)
		return ok && (a.Has(p) || v.Lent != nil && v.Lent(p))
	}
	return v.Policy.Access.Check(v.Me.Handle, p, t, v.Now()).Allowed
}

// Permit is [View.Can] as an error that says what the act takes.
func (v *View) Permit(p perms.Permission, t perms.Target) error {
	switch {
	case v.Can(p, t), v.IsAgent() && v.borrow(p):
		return nil
	case v.IsAgent():
		return fault.New(fault.Forbidden, "this takes the capability %s, which %s does not have", p, v.Me.Handle).
			Advise("Ask for a capability.window with approval_request.")
	}
	return fault.New(fault.Forbidden, "you need %s", v.Policy.Access.Check(v.Me.Handle, p, t, v.Now()).Needs())
}

// PersonCan reports whether another person, who is not suspended, holds a
// permission on a target.
func (v *View) PersonCan(id people.ID, p perms.Permission, t perms.Target) bool {
	a, ok := people.Get(v, id)
	return ok && a.Kind == people.Human && a.Present() && !a.Stopped && v.Policy.Access.Check(a.Handle, p, t, v.Now()).Allowed
}

// MayJudgeOwn reports whether the actor may approve, on a target, what they
// set off themselves. Admins and owners may, so that one person can run an
// office, unless the office asks for two people.
func (v *View) MayJudgeOwn(t perms.Target) bool {
	return !v.Policy.Office.TwoPerson && v.IsHuman() && v.Can(policy.PeopleManage, t)
}

// Agent is an agent's account together with its policy.
type Agent struct {
	*policy.Agent
	Account *people.Account
}

// Status is what the office's pages and tools say of an agent.
type Status string

// The statuses of an agent that is in the policy.
const (
	Hired  Status = "hired"
	Paused Status = "paused"
)

// Status says whether the agent is paused.
func (a Agent) Status() Status {
	if a.Account.Stopped {
		return Paused
	}
	return Hired
}

// Agent returns the agent with a slug, in any letter case, or with an account
// id. It checks no permission.
func (v *View) Agent(slug string) (Agent, bool) {
	def, ok := v.Policy.Agent(strings.ToLower(slug))
	if !ok {
		return v.AgentByID(people.ID(slug))
	}
	if v.lastAgent.Agent == def {
		return v.lastAgent, true
	}
	id, _ := v.roster().id(v, def)
	account, ok := people.Get(v, id)
	if _, changing := v.Reader.(*ledger.Tx); ok && !changing {
		v.lastAgent = Agent{def, account}
	}
	return Agent{def, account}, ok
}

// Account returns the present account with an email or a slug, in any letter
// case. It checks no permission.
func (v *View) Account(handle string) (*people.Account, bool) {
	kind := people.Agent
	if strings.Contains(handle, "@") {
		kind = people.Human
	}
	return people.Find(v, kind, strings.ToLower(handle))
}

// AgentByID returns the agent with an account, unless it was removed. It
// checks no permission.
func (v *View) AgentByID(id people.ID) (Agent, bool) {
	account, ok := people.Get(v, id)
	if !ok || account.Kind != people.Agent || !account.Present() {
		return Agent{}, false
	}
	def, ok := v.Policy.Agent(account.Handle)
	return Agent{def, account}, ok
}

// TargetOf is where an agent's records lie. Those of a removed agent take an
// office-wide grant.
func (v *View) TargetOf(id people.ID) perms.Target {
	if a, ok := v.AgentByID(id); ok {
		return a.Target()
	}
	return perms.At()
}

// Agents returns, by slug, the agents on which a person holds a permission,
// and whether that grant is office-wide. The caller must not change the slice.
func (v *View) Agents(p perms.Permission) (agents []*policy.Agent, all bool) {
	if v.Can(p, perms.At()) {
		return v.Policy.Agents(), true
	}
	scopes := v.Policy.Access.Reach(v.Me.Handle, p, v.Now()).Scopes
	if len(scopes) == 1 && scopes[0].Kind == policy.DepartmentKind {
		return slices.Clip(v.Policy.Department(scopes[0].ID)), false
	}
	for _, scope := range scopes {
		if scope == policy.DepartmentScope(scope.ID) {
			agents = append(agents, v.Policy.Department(scope.ID)...)
		} else if a, ok := v.Policy.Agent(scope.ID); ok {
			agents = append(agents, a)
		}
	}
	slices.SortFunc(agents, func(a, b *policy.Agent) int { return compareSlug(a, b.Slug) })
	return slices.Compact(agents), false
}

// Everyone stands for all agents in an index that is keyed by agent.
const Everyone people.ID = ""

// Owners returns the keys under which an index by agent holds the records on
// which a person holds a permission: [Everyone], or some agents. A slug narrows
// them to that agent; one that is hidden gives none, like one that is unknown.
func (v *View) Owners(p perms.Permission, slug string) []people.ID {
	if slug != "" {
		if a, ok := v.Agent(slug); ok && v.Can(p, a.Target()) {
			return []people.ID{a.Account.ID}
		}
		return nil
	}
	agents, all := v.Agents(p)
	if all {
		return []people.ID{Everyone}
	}
	return slices.Clone(v.roster().owners(v, agents))
}

// Units is [View.Owners] for a [table.Rollup], in which a department is one unit
// however many agents it has.
func (v *View) Units(p perms.Permission, slug string) (units []table.Unit) {
	if slug != "" {
		for _, id := range v.Owners(p, slug) {
			units = append(units, table.Member(id))
		}
		return units
	}
	if v.Can(p, perms.At()) {
		return []table.Unit{table.Whole}
	}
	for _, scope := range v.Policy.Access.Reach(v.Me.Handle, p, v.Now()).Scopes {
		if scope.Kind == policy.DepartmentKind {
			units = append(units, table.Group(scope.ID))
		} else if a, ok := v.Policy.Agent(scope.ID); ok && !v.Can(p, perms.At(policy.DepartmentScope(a.Department))) {
			id, _ := v.roster().id(v, a)
			units = append(units, table.Member(id))
		}
	}
	slices.Sort(units)
	return slices.Compact(units)
}

// OwnerKeys returns the key of each owner in an index by agent.
func OwnerKeys(owners ...people.ID) []string { return StatusKeys("", owners...) }

// StatusKeys returns the key of each owner in an index by status and agent.
func StatusKeys[S ~string](status S, owners ...people.ID) []string {
	keys := make([]string, len(owners))
	for i, owner := range owners {
		keys[i] = table.Key(string(status), string(owner))
	}
	return keys
}
