package admin

import (
	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/office"
	"github.com/officed/officed/office/budget"
	"github.com/officed/officed/office/money"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/perms"
	"github.com/officed/officed/tools"
	"github.com/officed/officed/tools/kit"
)

// SpendInput is the input of spend_report.
type SpendInput struct {
	Agent string `json:"agent" max:"63" doc:"Only this agent's spend, by slug."`
	Days  int    `json:"days" default:"30" min:"1" max:"90" doc:"How many days, ending today."`
}

// Spend is the result of spend_report.
type Spend struct {
	Total   money.USD    `json:"spend_usd"`
	Days    []budget.Day `json:"days" doc:"Oldest first, in the office's time zone."`
	Budgets []Budget     `json:"budgets" doc:"Today's: those that bind the agent, or else the office's and the departments'."`
}

// Budget is how one budget stands today.
type Budget struct {
	Level    budget.Level `json:"level"`
	Name     string       `json:"name,omitzero" doc:"The agent's slug or the department's name."`
	Daily    money.USD    `json:"budget_usd_per_day"`
	Limit    money.USD    `json:"budget_today_usd" doc:"With today's raises."`
	Spent    money.USD    `json:"spend_today_usd"`
	Reserved money.USD    `json:"reserved_usd" doc:"Set aside for requests that are under way."`
}

// RaiseInput is the input of budget_raise.
type RaiseInput struct {
	Agent      string    `json:"agent" max:"63" doc:"The agent whose budget to raise, by slug."`
	Department string    `json:"department" max:"100" doc:"The department whose budget to raise. With neither, it is the office's."`
	By         money.USD `json:"by_usd" required:"true" doc:"Dollars to add, for today only."`
}

// Raised is the result of budget_raise.
type Raised struct {
	Budget  `json:",embed"`
	Resumed int `json:"resumed" doc:"The threads whose stopped work goes on."`
}

func showBudget(v *kit.View, s budget.Standing) Budget {
	return Budget{s.Level, s.Name(v), s.Daily, s.Limit, s.Spent, s.Reserved}
}

func budgetTools(o *office.Office) []kit.Declaration {
	return []kit.Declaration{
		kit.Tool[SpendInput, Spend]{
			Name:        "spend_report",
			Title:       "Report spend",
			Description: "Gives each day's spend by agent, department and model, and how today's budgets stand, as far as you may see.",
			Permission:  policy.AgentRead,
			Target:      kit.OnAgentOrAnywhere(func(in *SpendInput) string { return in.Agent }),
			Read:        reportSpend,
		},
		kit.Tool[RaiseInput, Raised]{
			Name:        "budget_raise",
			Title:       "Raise today's budget",
			Description: "Adds to the budget of an agent, a department or the office for today, and resumes the work that waits for it.",
			Permission:  policy.BudgetRaise,
			Target: kit.Finder[RaiseInput]{Kind: "agent or department", See: policy.AgentRead, Find: func(v *kit.View, in *RaiseInput) (tools.Target, error) {
				if in.Agent != "" && in.Department != "" {
					return tools.Target{}, fault.New(fault.Invalid, "name an agent or a department, not both")
				}
				h, ok := in.holder(v)
				if !ok {
					return tools.Target{Absent: true}, nil
				}
				if h.Level == budget.Office {
					// Everyone knows of the office, so the rule refuses those who may not raise its budget.
					return tools.Target{ID: h.Entry(v), In: perms.Anywhere()}, nil
				}
				return tools.Target{ID: h.Entry(v), In: h.Target(v)}, nil
			}},
			Write: func(tx *kit.Tx, in *RaiseInput) (Raised, error) {
				h, _ := in.holder(tx.View)
				resumed, err := o.Budgets.Raise(tx, h, in.By)
				s, _ := h.Standing(tx.View)
				return Raised{showBudget(tx.View, s), resumed}, err
			},
		},
	}
}

func (in *RaiseInput) holder(v *kit.View) (h budget.Holder, exists bool) {
	switch {
	case in.Agent != "":
		if a, ok := v.Agent(in.Agent); ok {
			return budget.OfAgent(a.Account.ID), true
		}
		return h, false
	case in.Department != "":
		name, ok := policy.DepartmentName(in.Department)
		return budget.Holder{Level: budget.Department, ID: name}, ok && v.Policy.Exists(policy.DepartmentScope(name))
	}
	return budget.Holder{Level: budget.Office}, true
}

func reportSpend(v *kit.View, in *SpendInput) (out Spend, err error) {
	out.Days = budget.Report(v, v.Units(policy.AgentRead, in.Agent), in.Days)
	for _, day := range out.Days {
		out.Total += day.Spend
	}
	var standings budget.Standings
	if agent, ok := v.Agent(in.Agent); ok {
		standings = budget.Of(v, agent)
	} else {
		standings = budget.Shared(v)
	}
	for _, s := range standings {
		if v.Can(policy.AgentRead, s.Target(v)) {
			out.Budgets = append(out.Budgets, showBudget(v, s))
		}
	}
	return out, nil
}
