package admin

import (
	"slices"

	"github.com/officed/officed/office/money"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/tools/kit"
)

// AgentSettings is what agent_update can change, as it is in force.
type AgentSettings struct {
	Name          string          `json:"name"`
	Role          string          `json:"role"`
	Department    string          `json:"department"`
	Manager       string          `json:"manager"`
	Budget        money.USD       `json:"budget_usd_per_day"`
	Runtime       string          `json:"runtime"`
	Model         string          `json:"model"`
	FallbackModel string          `json:"fallback_model"`
	Autonomy      policy.Autonomy `json:"autonomy"`
	Charter       string          `json:"charter"`
	Skills        []string        `json:"skills" doc:"Those beyond its template's."`
	ReadRepos     []string        `json:"read_repos"`
	WriteRepos    []string        `json:"write_repos"`
}

var agentSettings = kit.Tool[AgentInput, AgentSettings]{
	Name:        "agent_settings",
	Title:       "An agent's settings",
	Description: "Shows all that agent_update can change, with the template's defaults filled in.",
	Permission:  policy.HirePropose,
	Target:      onAgent,
	Read: func(v *kit.View, in *AgentInput) (AgentSettings, error) {
		a, _ := v.Agent(in.Slug)
		template, _ := v.Policy.Template(a.Role)
		given := v.Policy.Defaults(template).Skills
		return AgentSettings{
			a.Name, a.Role, a.Department, v.ManagerOf(a), a.Budget, a.Runtime, a.Model, a.FallbackModel, a.Autonomy, a.Charter,
			slices.DeleteFunc(slices.Clone(a.Skills), func(skill string) bool { return slices.Contains(given, skill) }), a.ReadRepos, a.WriteRepos,
		}, nil
	},
}
