package human

import (
	"github.com/officed/officed/office"
	"github.com/officed/officed/office/alerts"
	"github.com/officed/officed/office/approvals"
	"github.com/officed/officed/office/budget"
	"github.com/officed/officed/office/money"
	"github.com/officed/officed/office/people"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/runs"
	"github.com/officed/officed/office/session"
	"github.com/officed/officed/office/staff"
	"github.com/officed/officed/office/upstream"
	"github.com/officed/officed/perms"
	"github.com/officed/officed/tools/kit"
)

// Agent is an agent's place in the office.
type Agent struct {
	Slug       string         `json:"slug"`
	Name       string         `json:"name"`
	Role       string         `json:"role"`
	Department string         `json:"department"`
	Status     session.Status `json:"status"`
	Manager    string         `json:"manager"`
}

func showAgent(v *kit.View, a session.Agent) Agent {
	return Agent{a.Slug, a.Name, a.Role, a.Department, a.Status(), v.ManagerOf(a)}
}

// WorkingAgent is an agent with what it does and spends today.
type WorkingAgent struct {
	Agent      `json:",embed"`
	RunningRun runs.ID   `json:"running_run" doc:"Empty while the agent is idle."`
	SpendToday money.USD `json:"spend_today_usd"`
	Budget     money.USD `json:"budget_usd_per_day"`
}

func showWorkingAgent(v *kit.View, a session.Agent) WorkingAgent {
	return WorkingAgent{showAgent(v, a), runs.RunningID(v, a.Account.ID), budget.SpentToday(v, a.Account.ID), a.Budget}
}

// AgentsInput asks for a page of agents.
type AgentsInput struct {
	Limit  int    `json:"limit" default:"100" min:"1" max:"500" doc:"The most agents to return."`
	Cursor string `json:"cursor" max:"512" doc:"The next_cursor of the page before."`
}

func pageOfAgents[Item any](v *kit.View, in *AgentsInput, show func(session.Agent) Item) ([]Item, string, error) {
	agents, _ := v.Agents(policy.OfficeRead)
	return session.Paginate(v, session.Page{Query: "agents", Limit: in.Limit, Cursor: in.Cursor}, v.ScanAgents(agents), show)
}

// Overview is the result of office_overview.
type Overview struct {
	Name             string         `json:"name"`
	Paused           bool           `json:"paused"`
	Agents           []WorkingAgent `json:"agents"`
	NextCursor       string         `json:"next_cursor,omitzero"`
	PendingApprovals int            `json:"pending_approvals"`
	OpenAlerts       int            `json:"open_alerts" doc:"Budget warnings and tripped loop breakers that nobody has dismissed."`
	PolicyProblems   []string       `json:"policy_problems,omitempty" doc:"Policy files that are invalid. Their last good versions stay in force."`
	ForgeTrouble     string         `json:"forge_trouble,omitzero" doc:"Why the policy is out of step with its forge."`
}

func officeOverview(o *office.Office) kit.Declaration {
	return kit.Tool[AgentsInput, Overview]{
		Name:        "office_overview",
		Title:       "Office overview",
		Description: "Shows the office: each agent that you may see, with its running run, spend today and daily budget, and how many approvals wait.",
		Permission:  policy.OfficeRead,
		Target:      kit.Anywhere[AgentsInput](),
		Read: func(v *kit.View, in *AgentsInput) (out Overview, err error) {
			out = Overview{
				Name: v.Policy.Office.Name, Paused: runs.OfficePaused(v), PolicyProblems: policyProblems(v, o.Policy.Problems()),
				PendingApprovals: approvals.Count(v, v.Units(policy.ApprovalRead, ""), approvals.Pending),
				OpenAlerts:       alerts.Count(v, v.Units(policy.RunRead, "")),
				ForgeTrouble:     upstream.Summary(v),
			}
			out.Agents, out.NextCursor, err = pageOfAgents(v, in, func(a session.Agent) WorkingAgent { return showWorkingAgent(v, a) })
			return out, err
		},
	}
}

// policyProblems gives the details, which may name anyone, only to those who
// may read the policy.
func policyProblems(v *kit.View, problems policy.Problems) (lines []string) {
	const most = 20
	if len(problems) > 0 && !v.Can(policy.PolicyRead, perms.At()) {
		return []string{"A policy file is invalid. An admin can see which."}
	}
	for _, p := range problems[:min(len(problems), most)] {
		lines = append(lines, policy.Problems{p}.Error())
	}
	return lines
}

// Agents is the result of agents_list.
type Agents struct {
	Agents     []Agent `json:"agents"`
	NextCursor string  `json:"next_cursor,omitzero"`
}

var agentsList = kit.Tool[AgentsInput, Agents]{
	Name:        "agents_list",
	Title:       "List agents",
	Description: "Lists the agents that you may see, with role, department, status and manager.",
	Permission:  policy.OfficeRead,
	Target:      kit.Anywhere[AgentsInput](),
	Read: func(v *kit.View, in *AgentsInput) (out Agents, err error) {
		out.Agents, out.NextCursor, err = pageOfAgents(v, in, func(a session.Agent) Agent { return showAgent(v, a) })
		return out, err
	},
}

// AgentInput names an agent.
type AgentInput struct {
	Slug string `json:"slug" required:"true" max:"63" doc:"The agent's slug, from agents_list."`
}

// Desk is the result of agent_get.
type Desk struct {
	WorkingAgent `json:",embed"`
	Runtime      string          `json:"runtime"`
	Model        string          `json:"model,omitzero"`
	Autonomy     policy.Autonomy `json:"autonomy"`
	Capabilities []string        `json:"capabilities"`
	Charter      string          `json:"charter"`
	Runs         []Run           `json:"runs" doc:"The latest five, if you may read its runs."`
}

const deskRuns = 5

var agentGet = kit.Tool[AgentInput, Desk]{
	Name:        "agent_get",
	Title:       "An agent's desk",
	Description: "Shows one agent: its role, manager, charter, what it may do, its budget and spend today, and its latest runs.",
	Permission:  policy.AgentRead,
	Target:      kit.OnAgent(func(in *AgentInput) string { return in.Slug }),
	Read: func(v *kit.View, in *AgentInput) (Desk, error) {
		a, _ := v.Agent(in.Slug)
		desk := Desk{WorkingAgent: showWorkingAgent(v, a), Runtime: a.Runtime, Model: a.Model, Autonomy: a.Autonomy, Charter: staff.CharterOf(v, a)}
		desk.Capabilities, desk.Runs = make([]string, 0, len(a.Capabilities)), make([]Run, 0, deskRuns)
		for _, name := range a.Capabilities {
			c, _ := v.Policy.Capability(name)
			desk.Capabilities = append(desk.Capabilities, c.Description)
		}
		if v.Can(policy.RunRead, a.Target()) {
			for _, run := range runs.List(v, []people.ID{a.Account.ID}, "", "") {
				if desk.Runs = append(desk.Runs, showRun(run, a.Slug)); len(desk.Runs) == deskRuns {
					break
				}
			}
		}
		return desk, nil
	},
}
