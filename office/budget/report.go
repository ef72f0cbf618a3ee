package budget

import (
	"cmp"
	"slices"
	"time"

	"github.com/officed/officed/internal/table"
	"github.com/officed/officed/office/money"
	"github.com/officed/officed/office/people"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/session"
)

// maxShares bounds each breakdown of a day.
const maxShares = 10

// These hold micro-dollars, so that a report reads no run.
var (
	// items is keyed by agent, day, department and model.
	items = table.NewCounter("budget.items")
	// byModel is by day and model, and byDepartment by day and the department that was charged.
	byModel      = table.NewRollup("budget.models")
	byDepartment = table.NewRollup("budget.departments")
	// ranked is by day, the agent's total and the agent.
	ranked = table.NewRollup("budget.ranked")
)

// itemize files a cost that was just added to the agent's spend.
func itemize(tx *session.Tx, r *Reservation, cost money.USD) {
	agent, member := string(r.Agent), table.Member(r.Agent)
	items.Add(tx.Store, table.Key(agent, r.Day, r.Department, r.Model), int64(cost))
	byModel.Add(tx.Store, member, table.Key(r.Day, r.Model), int64(cost))
	byDepartment.Add(tx.Store, member, table.Key(r.Day, r.Department), int64(cost))
	total := spend.Get(tx, OfAgent(r.Agent).key(r.Day))
	if before := total - int64(cost); before > 0 {
		ranked.Add(tx.Store, member, table.Key(r.Day, table.Number(uint64(before)), agent), -before)
	}
	ranked.Add(tx.Store, member, table.Key(r.Day, table.Number(uint64(total)), agent), total)
}

// Share is one part of a day's spend.
type Share struct {
	Name  string    `json:"name"`
	Spend money.USD `json:"spend_usd"`
}

// Day is what was spent on one day.
type Day struct {
	Date        string    `json:"date"`
	Spend       money.USD `json:"spend_usd"`
	Agents      []Share   `json:"agents" doc:"The ten that spent most, the most first. So too the other lists."`
	Departments []Share   `json:"departments"`
	Models      []Share   `json:"models"`
}

// Totals is [Report] without the breakdowns.
func Totals(v *session.View, agents []table.Unit, days int) []Day {
	year, month, today := v.Now().In(v.Policy.Office.Location).Date()
	report := make([]Day, days)
	for i := range report {
		report[i].Date = time.Date(year, month, today+1-days+i, 0, 0, 0, 0, time.UTC).Format(time.DateOnly)
	}
	for position, n := range byModel.Scan(v, table.Under("").From(report[0].Date), agents...) {
		if i, ok := slices.BinarySearchFunc(report, table.Parts(position)[0], func(d Day, date string) int { return cmp.Compare(d.Date, date) }); ok {
			report[i].Spend += money.USD(n)
		}
	}
	return report
}

// Report returns the spend of some agents for a number of days up to today,
// oldest first. Its cost grows with neither the runs nor the agents of a unit.
func Report(v *session.View, agents []table.Unit, days int) []Day {
	report := Totals(v, agents, days)
	for i := range report {
		report[i].breakDown(v, agents)
	}
	return report
}

func (d *Day) breakDown(v *session.View, units []table.Unit) {
	agents, departments, models := tally{}, tally{}, tally{}
	if d.Spend == 0 {
		units = nil
	}
	day := table.Under(table.Key(d.Date))
	for _, u := range units {
		taken := 0
		for position, n := range ranked.Scan(v, day.Backward(), u) {
			agents[people.Handle(v, people.ID(table.Parts(position)[1]))] += n
			if taken++; taken == maxShares {
				break
			}
		}
		for position, n := range byDepartment.Scan(v, day, u) {
			if name := table.Parts(position)[0]; mayName(v, u, name) {
				departments[name] += n
			}
		}
	}
	for position, n := range byModel.Scan(v, day, units...) {
		models[table.Parts(position)[0]] += n
	}
	d.Agents, d.Departments, d.Models = agents.top(), departments.top(), models.top()
}

// mayName reports whether the reader of a unit may learn of a department that was
// charged. An agent may have come from one that the reader cannot see.
func mayName(v *session.View, u table.Unit, department string) bool {
	return u.Within(v, table.Group(department)) || v.Can(policy.AgentRead, Holder{Department, department}.Target(v))
}

// tally sums micro-dollars by name.
type tally map[string]int64

func (t tally) top() []Share {
	shares := make([]Share, 0, len(t))
	for name, n := range t {
		shares = append(shares, Share{name, money.USD(n)})
	}
	slices.SortFunc(shares, func(a, b Share) int { return cmp.Or(cmp.Compare(b.Spend, a.Spend), cmp.Compare(a.Name, b.Name)) })
	return shares[:min(len(shares), maxShares)]
}
