package budget

import (
	"cmp"
	"slices"
	"strings"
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
	// byModel is keyed by day and model.
	byModel = table.NewCounter("budget.models")
	// ranked is keyed by day, the agent's total and the agent.
	ranked = table.NewCounter("budget.ranked")
	// items is keyed by agent, day, department and model.
	items = table.NewCounter("budget.items")
)

// itemize files a cost that was just added to the agent's spend.
func itemize(tx *session.Tx, r *Reservation, cost money.USD) {
	agent := string(r.Agent)
	byModel.Add(tx.Store, table.Key(r.Day, r.Model), int64(cost))
	items.Add(tx.Store, table.Key(agent, r.Day, r.Department, r.Model), int64(cost))
	total := spend.Get(tx, OfAgent(r.Agent).key(r.Day))
	before := total - int64(cost)
	ranked.Add(tx.Store, table.Key(r.Day, table.Number(uint64(before)), agent), -before)
	ranked.Add(tx.Store, table.Key(r.Day, table.Number(uint64(total)), agent), total)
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

// Report returns the spend of some agents, or of [session.Everyone], for a
// number of days up to today, oldest first. Its cost does not grow with the
// number of runs, nor for everyone with the number of agents.
func Report(v *session.View, owners []people.ID, days int) []Day {
	year, month, today := v.Now().In(v.Policy.Office.Location).Date()
	report := make([]Day, days)
	for i := range report {
		report[i].Date = time.Date(year, month, today+1-days+i, 0, 0, 0, 0, time.UTC).Format(time.DateOnly)
	}
	if slices.Contains(owners, session.Everyone) {
		for i := range report {
			report[i].readAll(v)
		}
	} else {
		readAgents(v, owners, report)
	}
	return report
}

func parts(position string) []string { return strings.Split(position, "\x00") }

func (d *Day) readAll(v *session.View) {
	d.Spend = money.USD(spend.Get(v, Holder{Level: Office}.key(d.Date)))
	agents, departments, models := tally{}, tally{}, tally{}
	for position, n := range ranked.Scan(v, table.Under(table.Key(d.Date)).Backward()) {
		if agents[people.Handle(v, people.ID(parts(position)[1]))] += n; len(agents) == maxShares {
			break
		}
	}
	for position, n := range spend.Scan(v, table.Under(table.Key(d.Date, string(Department)))) {
		departments[parts(position)[0]] = n
	}
	for position, n := range byModel.Scan(v, table.Under(table.Key(d.Date))) {
		models[parts(position)[0]] = n
	}
	d.Agents, d.Departments, d.Models = agents.top(), departments.top(), models.top()
}

func readAgents(v *session.View, owners []people.ID, report []Day) {
	tallies := make([]struct{ agents, departments, models tally }, len(report))
	for at, n := range table.Among(v, items, owners, report[0].Date) {
		item := parts(at.Position)
		date, department, model := item[0], item[1], item[2]
		i, inReport := slices.BinarySearchFunc(report, date, func(d Day, date string) int { return cmp.Compare(d.Date, date) })
		agent, ok := v.Definition(at.Part)
		if !ok || !inReport {
			continue
		}
		report[i].Spend += money.USD(n)
		tallies[i].agents.add(agent.Slug, n)
		tallies[i].models.add(model, n)
		// An agent may have come from a department that the reader cannot see.
		if department == agent.Department || v.Can(policy.AgentRead, Holder{Department, department}.Target(v)) {
			tallies[i].departments.add(department, n)
		}
	}
	for i, t := range tallies {
		report[i].Agents, report[i].Departments, report[i].Models = t.agents.top(), t.departments.top(), t.models.top()
	}
}

// tally sums micro-dollars by name.
type tally map[string]int64

func (t *tally) add(name string, n int64) {
	if *t == nil {
		*t = tally{}
	}
	(*t)[name] += n
}

func (t tally) top() []Share {
	shares := make([]Share, 0, len(t))
	for name, n := range t {
		shares = append(shares, Share{name, money.USD(n)})
	}
	slices.SortFunc(shares, func(a, b Share) int { return cmp.Or(cmp.Compare(b.Spend, a.Spend), cmp.Compare(a.Name, b.Name)) })
	return shares[:min(len(shares), maxShares)]
}
