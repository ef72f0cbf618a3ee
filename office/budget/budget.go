// Package budget keeps what agents have spent, and holds them to their daily
// budgets: their own, their department's and the office's.
//
// Money is reserved before it can be spent, and a reservation is made only
// where all three have room, so no budget is ever overspent. Spend stays with
// the day, agent and department of its reservation.
package budget

import (
	"maps"
	"slices"

	"github.com/officed/officed/internal/table"
	"github.com/officed/officed/office/money"
	"github.com/officed/officed/office/people"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/session"
	"github.com/officed/officed/perms"
)

// Topic fires when a budget may have gained room.
const Topic = "budget"

// Level says whose a budget is.
type Level string

// The levels of budget.
const (
	Agent      Level = "agent"
	Department Level = "department"
	Office     Level = "office"
)

// Holder names one budget.
type Holder struct {
	Level Level `json:"level"`
	// ID is an agent's account, a department's name, or empty for the office.
	ID string `json:"id,omitzero"`
}

// OfAgent names an agent's own budget.
func OfAgent(id people.ID) Holder { return Holder{Agent, string(id)} }

// holders returns the budgets on which an agent in a department draws.
func holders(agent people.ID, department string) []Holder {
	return []Holder{OfAgent(agent), {Department, department}, {Level: Office}}
}

func (h Holder) key(day string) string { return table.Key(day, string(h.Level), h.ID) }

// Name returns the slug of the agent or the name of the department, or "".
func (h Holder) Name(v *session.View) string {
	if h.Level == Agent {
		return people.Handle(v, people.ID(h.ID))
	}
	return h.ID
}

// Target is where a person needs a permission to act on the budget.
func (h Holder) Target(v *session.View) perms.Target {
	switch h.Level {
	case Agent:
		return v.TargetOf(people.ID(h.ID))
	case Department:
		return perms.At(policy.DepartmentScope(h.ID))
	default:
		return perms.At()
	}
}

// Entry names the holder in the ledger.
func (h Holder) Entry(v *session.View) string {
	if h.Level == Office {
		return "office:" + v.WorkplaceID()
	}
	return string(h.Level) + ":" + h.Name(v)
}

// phrase names the holder in a sentence.
func (h Holder) phrase(v *session.View) string {
	if h.Level == Office {
		return "the office"
	}
	return "the " + string(h.Level) + " " + h.Name(v)
}

// daily returns the budget that the policy sets, if it sets one.
func (h Holder) daily(v *session.View) (money.USD, bool) {
	switch h.Level {
	case Agent:
		if a, ok := v.AgentByID(people.ID(h.ID)); ok {
			return a.Budget, true
		}
		return 0, false
	case Department:
		daily, ok := v.Policy.Office.DepartmentBudgets[h.ID]
		return daily, ok
	default:
		return v.Policy.Office.Budget, true
	}
}

// These hold micro-dollars by day and holder.
var (
	spend    = table.NewCounter("budget.spend")
	reserved = table.NewCounter("budget.reserved")
	raised   = table.NewCounter("budget.raised")
)

// Standing is how one budget stands today.
type Standing struct {
	Holder
	// Daily is what the policy allows, and Limit is that with today's raises.
	Daily, Limit money.USD
	// Reserved is set aside for requests that are under way.
	Spent, Reserved money.USD
}

// left is what has not been spent. Reservations may yet use some of it.
func (s Standing) left() money.USD { return max(s.Limit-s.Spent, 0) }

// Standing returns how a budget stands today. A department may have none.
func (h Holder) Standing(v *session.View) (Standing, bool) {
	daily, ok := h.daily(v)
	if !ok {
		return Standing{}, false
	}
	key := h.key(v.Today())
	return Standing{
		Holder: h, Daily: daily, Limit: daily + money.USD(raised.Get(v, key)),
		Spent: money.USD(spend.Get(v, key)), Reserved: money.USD(reserved.Get(v, key)),
	}, true
}

// Standings are budgets that bind together.
type Standings []Standing

// Of returns the budgets that bind an agent, the narrowest first.
func Of(v *session.View, agent session.Agent) Standings {
	return standings(v, holders(agent.Account.ID, agent.Department))
}

// Shared returns the budgets of the office and of its departments.
func Shared(v *session.View) Standings {
	shared := []Holder{{Level: Office}}
	for _, name := range slices.Sorted(maps.Keys(v.Policy.Office.DepartmentBudgets)) {
		shared = append(shared, Holder{Department, name})
	}
	return standings(v, shared)
}

func standings(v *session.View, holders []Holder) (all Standings) {
	for _, h := range holders {
		if s, ok := h.Standing(v); ok {
			all = append(all, s)
		}
	}
	return all
}

// Left is the most that the agent could yet spend today.
func (all Standings) Left() money.USD {
	left := money.Max
	for _, s := range all {
		left = min(left, s.left())
	}
	return left
}

// Free is the most that the agent can reserve now.
func (all Standings) Free() money.USD {
	free := money.Max
	for _, s := range all {
		free = min(free, s.left()-s.Reserved)
	}
	return max(free, 0)
}

// SpentToday returns what an agent was charged on the office's current day.
func SpentToday(v *session.View, agent people.ID) money.USD {
	return money.USD(spend.Get(v, OfAgent(agent).key(v.Today())))
}
