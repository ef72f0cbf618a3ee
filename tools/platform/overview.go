package platform

import (
	"github.com/officed/officed/office/alerts"
	"github.com/officed/officed/office/approvals"
	"github.com/officed/officed/office/budget"
	"github.com/officed/officed/office/memory"
	"github.com/officed/officed/office/money"
	"github.com/officed/officed/office/people"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/runs"
	"github.com/officed/officed/office/session"
	"github.com/officed/officed/office/tasks"
	"github.com/officed/officed/perms"
	"github.com/officed/officed/tools/board"
	"github.com/officed/officed/tools/kit"
)

// OverviewInput is the input of get_workspace_overview.
type OverviewInput struct {
	Days int `json:"days" default:"7" min:"1" max:"90" record:"true" doc:"How many days of activity, up to today."`
}

// WorkspaceOverview is the result of get_workspace_overview.
type WorkspaceOverview struct {
	Name           string               `json:"name"`
	Paused         bool                 `json:"paused"`
	Employees      EmployeeCounts       `json:"employees"`
	Tasks          map[tasks.Status]int `json:"tasks" doc:"How many tasks have each status now."`
	NeedsAttention NeedsAttention       `json:"needsAttention"`
	Activity       Activity             `json:"activity"`
	CostGuardrail  *tasks.Guardrail     `json:"costGuardrail,omitzero" doc:"For those who see the whole workspace's runs."`
}

// EmployeeCounts counts the employees that the member may see.
type EmployeeCounts struct {
	Total   int `json:"total"`
	Working int `json:"working" doc:"With a run under way."`
	Paused  int `json:"paused"`
}

// NeedsAttention counts what waits for a person.
type NeedsAttention struct {
	InReview         int          `json:"inReview"`
	Blocked          int          `json:"blocked"`
	Overdue          int          `json:"overdue"`
	PendingApprovals int          `json:"pendingApprovals"`
	OpenAlerts       int          `json:"openAlerts"`
	MemoryDrafts     int          `json:"memoryDrafts" doc:"Those that you could activate."`
	Tasks            []board.Task `json:"tasks" doc:"The top five in review, and the top five that are blocked."`
}

// Activity is what happened over some days.
type Activity struct {
	Days        int `json:"days"`
	tasks.Tally `json:",embed"`
	Spend       money.USD     `json:"spendUsd"`
	ByDay       []ActivityDay `json:"byDay" doc:"Oldest first. Days on which nothing happened are left out."`
}

// ActivityDay is one day in the workspace's time zone.
type ActivityDay struct {
	Date        string `json:"date"`
	tasks.Tally `json:",embed"`
	Spend       money.USD `json:"spendUsd"`
}

var workspaceOverview = kit.Tool[OverviewInput, WorkspaceOverview]{
	Name:        "get_workspace_overview",
	Title:       "Workspace overview",
	Description: "Counts the employees and tasks that you may see, what needs attention, and the work and spend of up to 90 days.",
	Permission:  policy.WorkspaceRead,
	Scope:       scopeRead,
	Target:      kit.Anywhere[OverviewInput](),
	Read: func(v *kit.View, in *OverviewInput) (out WorkspaceOverview, err error) {
		spend := budget.Totals(v, v.Units(policy.RunRead, ""), in.Days)
		out = WorkspaceOverview{
			Name: v.Policy.Office.Name, Paused: runs.OfficePaused(v), Employees: countEmployees(v),
			Tasks: tasks.Sizes(v), Activity: activity(spend, tasks.Tallies(v, spend[0].Date)),
		}
		if v.Can(policy.RunRead, perms.At()) {
			out.CostGuardrail = new(tasks.GuardrailOf(v))
		}
		out.NeedsAttention, err = needsAttention(v, out.Tasks)
		return out, err
	},
}

func countEmployees(v *kit.View) (n EmployeeCounts) {
	agents, _ := v.Agents(policy.OfficeRead)
	n.Total = len(agents)
	for _, a := range people.Stopped(v, people.Agent) {
		if v.Can(policy.OfficeRead, v.TargetOf(a.ID)) {
			n.Paused++
		}
	}
	working := map[people.ID]bool{}
	for _, run := range runs.List(v, []people.ID{session.Everyone}, runs.Running, "") {
		if a, ok := v.AgentByID(run.Agent); ok && a.Status() != session.Paused && v.Can(policy.OfficeRead, a.Target()) {
			working[run.Agent] = true
		}
	}
	n.Working = len(working)
	return n
}

func activity(spend []budget.Day, tallies map[string]tasks.Tally) Activity {
	out := Activity{Days: len(spend)}
	for _, day := range spend {
		if tally, busy := tallies[day.Date]; busy || day.Spend != 0 {
			out.ByDay = append(out.ByDay, ActivityDay{day.Date, tally, day.Spend})
			out.Tally, out.Spend = out.Plus(tally), out.Spend+day.Spend
		}
	}
	return out
}

func needsAttention(v *kit.View, sizes map[tasks.Status]int) (NeedsAttention, error) {
	const top = 5
	out := NeedsAttention{
		InReview: sizes[tasks.InReview], Blocked: sizes[tasks.Blocked], Overdue: tasks.CountOverdue(v),
		PendingApprovals: approvals.Count(v, v.Units(policy.ApprovalRead, ""), approvals.Pending),
		OpenAlerts:       alerts.Count(v, v.Units(policy.RunRead, "")),
		MemoryDrafts:     memory.Waiting(v),
	}
	for _, status := range []tasks.Status{tasks.InReview, tasks.Blocked} {
		if sizes[status] == 0 {
			continue
		}
		list, err := board.List(v, &board.TaskListInput{TaskFilter: board.TaskFilter{Status: status}, Limit: top})
		if err != nil {
			return out, err
		}
		out.Tasks = append(out.Tasks, list.Items...)
	}
	return out, nil
}
