package admin

import (
	"github.com/officed/officed/office"
	"github.com/officed/officed/office/money"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/proposals"
	"github.com/officed/officed/office/session"
	"github.com/officed/officed/perms"
	"github.com/officed/officed/tools/kit"
)

// Template is a role template, with the defaults that a hire gets from it.
type Template struct {
	ID           string               `json:"id"`
	Name         string               `json:"name"`
	Description  string               `json:"description"`
	Charter      string               `json:"charter"`
	Capabilities []TemplateCapability `json:"capabilities"`
	Skills       []string             `json:"skills"`
	Budget       money.USD            `json:"budget_usd_per_day"`
	Runtime      string               `json:"runtime"`
	Model        string               `json:"model,omitzero"`
	Autonomy     policy.Autonomy      `json:"autonomy"`
}

// TemplateCapability is one thing that an agent with a template can do.
type TemplateCapability struct {
	Name        perms.Permission `json:"name"`
	Description string           `json:"description"`
	Baseline    bool             `json:"baseline" doc:"Every agent has it."`
}

// RetireInput is the input of agent_retire.
type RetireInput struct {
	AgentInput
	ProposeInput
}

// AgentUpdateInput is the input of agent_update. What is left out stays as it
// is, and empty text goes back to the template's.
type AgentUpdateInput struct {
	AgentInput
	Name          *string    `json:"name" max:"100" doc:"Its name. The slug never changes."`
	Role          *string    `json:"role" max:"63" doc:"The id of a role template."`
	Department    *string    `json:"department" max:"63" doc:"Moving it takes the permission on both departments."`
	Manager       *string    `json:"manager" max:"254" doc:"A person's email or an agent's slug."`
	Budget        *money.USD `json:"budget_usd_per_day" record:"true" doc:"What it may spend in a day, in US dollars."`
	Runtime       *string    `json:"runtime" max:"63" doc:"How it is run, such as model or external."`
	Model         *string    `json:"model" max:"264" doc:"As provider/model."`
	FallbackModel *string    `json:"fallback_model" max:"264" doc:"As provider/model."`
	Autonomy      *string    `json:"autonomy" max:"20" doc:"supervised, balanced or autonomous."`
	Charter       *string    `json:"charter" max:"20000" doc:"A charter in place of the template's."`
	Skills        *[]string  `json:"skills" max:"100" doc:"Its skills beyond the template's."`
	ReadRepos     *[]string  `json:"read_repos" max:"100" doc:"Repositories that it may read, each as owner/name."`
	WriteRepos    *[]string  `json:"write_repos" max:"100" doc:"Repositories that it may push branches to."`
	ProposeInput
}

func (in *AgentUpdateInput) change() (proposals.Change, ProposeInput) {
	u := proposals.UpdateAgent{Slug: in.Slug}
	setText(&u, "name", in.Name)
	setText(&u, "role", in.Role)
	setText(&u, "department", in.Department)
	setText(&u, "manager", in.Manager)
	set(&u, "budget_usd_per_day", in.Budget)
	setText(&u, "runtime", in.Runtime)
	setText(&u, "model", in.Model)
	setText(&u, "fallback_model", in.FallbackModel)
	setText(&u, "autonomy", in.Autonomy)
	setText(&u, "charter", in.Charter)
	set(&u, "skills", in.Skills)
	set(&u, "read_repos", in.ReadRepos)
	set(&u, "write_repos", in.WriteRepos)
	return u, in.ProposeInput
}

func set[T any](u *proposals.UpdateAgent, key string, value *T) {
	if value != nil {
		u.Keys = append(u.Keys, proposals.Key{Key: key, Value: *value})
	}
}

func setText(u *proposals.UpdateAgent, key string, value *string) {
	if value != nil && *value == "" {
		u.Keys = append(u.Keys, proposals.Key{Key: key})
		return
	}
	set(u, key, value)
}

func staffTools(o *office.Office) []kit.Declaration {
	return []kit.Declaration{
		agentSettings,
		kit.Tool[PageInput, List[Template]]{
			Name:        "templates_list",
			Title:       "List role templates",
			Description: "Lists the roles that an agent can be hired into, with what each can do.",
			Permission:  policy.ProposalRead,
			Target:      kit.Anywhere[PageInput](),
			Read:        listTemplates,
		},
		kit.Tool[AgentUpdateInput, Proposed]{
			Name:        "agent_update",
			Title:       "Change an agent",
			Description: "Proposes a change to an agent's file. What you leave out stays as it is, and empty text goes back to the template's.",
			Permission:  policy.HirePropose,
			Target:      kit.OnAgent(func(in *AgentUpdateInput) string { return in.Slug }),
			Effect:      propose(o, (*AgentUpdateInput).change),
		},
		kit.Tool[RetireInput, Proposed]{
			Name:        "agent_retire",
			Title:       "Retire an agent",
			Description: "Proposes removing an agent for good. Merging ends its keys, runs, requests and schedules, and keeps its records.",
			Permission:  policy.HirePropose,
			Target:      kit.OnAgent(func(in *RetireInput) string { return in.Slug }),
			Destructive: true,
			Effect: propose(o, func(in *RetireInput) (proposals.Change, ProposeInput) {
				return proposals.Retire{Slug: in.Slug}, in.ProposeInput
			}),
		},
	}
}

func listTemplates(v *kit.View, in *PageInput) (out List[Template], err error) {
	scan := session.ScanSorted(v.Policy.Templates(), func(t *policy.Template) string { return t.ID })
	out.Items, out.NextCursor, err = session.Paginate(v, session.Page{Query: "templates", Limit: in.Limit, Cursor: in.Cursor}, scan,
		func(t *policy.Template) Template {
			a := v.Policy.Defaults(t)
			shown := Template{
				ID: t.ID, Name: t.Name, Description: t.Description, Charter: a.Charter, Skills: a.Skills,
				Budget: a.Budget, Runtime: a.Runtime, Model: a.Model, Autonomy: a.Autonomy,
			}
			for _, name := range a.Capabilities {
				c, _ := v.Policy.Capability(name)
				shown.Capabilities = append(shown.Capabilities, TemplateCapability(c))
			}
			return shown
		})
	return out, err
}
