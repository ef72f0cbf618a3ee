package human

import (
	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/office"
	"github.com/officed/officed/office/money"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/proposals"
	"github.com/officed/officed/perms"
	"github.com/officed/officed/tools"
	"github.com/officed/officed/tools/internal/shared"
	"github.com/officed/officed/tools/kit"
)

// HireInput is the input of hire_propose.
type HireInput struct {
	Role       string     `json:"role" required:"true" max:"63" doc:"The id of a role template, such as engineer or assistant. It gives the agent its charter and capabilities."`
	Name       string     `json:"name" required:"true" max:"100" doc:"The agent's name."`
	Department string     `json:"department" required:"true" max:"63" doc:"The department that it joins."`
	Slug       string     `json:"slug" max:"63" doc:"Its permanent id: lowercase letters, digits and hyphens. Derived from the name if left out."`
	Manager    string     `json:"manager" max:"254" doc:"A person's email or an agent's slug. You, if left out."`
	Budget     *money.USD `json:"budget_usd_per_day" record:"true" doc:"What it may spend in a day, in US dollars. The template's, if left out."`
	ReadRepos  []string   `json:"read_repos" max:"100" doc:"Repositories that it may read, each as owner/name."`
	WriteRepos []string   `json:"write_repos" max:"100" doc:"Repositories that it may push branches to, each as owner/name."`
	Reason     string     `json:"reason" max:"2000" doc:"Why, for whoever reviews it."`
}

// Hire is the result of hire_propose.
type Hire struct {
	ID      proposals.ID     `json:"id"`
	Slug    string           `json:"slug"`
	Status  proposals.Status `json:"status"`
	Branch  string           `json:"branch" doc:"The proposal's branch in the policy repository."`
	URL     string           `json:"url" doc:"Where to review it."`
	Effects []string         `json:"effects" doc:"What merging it does, in plain words."`
	Next    string           `json:"next" doc:"How to get it merged."`
}

var inDepartment = kit.Finder[HireInput]{Kind: "department", Public: true, Find: func(v *kit.View, in *HireInput) (t tools.Target, _ error) {
	name, ok := policy.DepartmentName(in.Department)
	if !ok {
		return t, fault.New(fault.Invalid, "department: %s", policy.DepartmentRule)
	}
	scope := policy.DepartmentScope(name)
	if t.In = perms.At(scope); v.Policy.Exists(scope) {
		t.ID = scope.String()
	}
	return t, nil
}}

func hirePropose(o *office.Office) kit.Declaration {
	show := func(v *kit.View, p *proposals.Proposal) Hire {
		return Hire{p.ID, p.Subject, p.Status, p.Branch, proposals.URL(o.URL, p), proposals.ReviewOf(v, p).Effects, proposals.Next(v, p)}
	}
	return kit.Tool[HireInput, Hire]{
		Name:        "hire_propose",
		Title:       "Propose a hire",
		Description: "Proposes a new agent, as a branch of the policy repository. The agent starts only once an approver merges the proposal.",
		Permission:  policy.HirePropose,
		Target:      inDepartment,
		Effect: func(tx *kit.Tx, in *HireInput) (kit.Act[Hire], error) {
			return shared.Propose(o, tx, proposals.Hire{
				Role: in.Role, Name: in.Name, Department: in.Department, Slug: in.Slug, Manager: in.Manager,
				Budget: in.Budget, ReadRepos: in.ReadRepos, WriteRepos: in.WriteRepos,
			}, in.Reason, false, show)
		},
	}
}
