// Package budget keeps what agents have spent.
package budget

import (
	"github.com/officed/officed/internal/table"
	"github.com/officed/officed/office/money"
	"github.com/officed/officed/office/people"
	"github.com/officed/officed/office/session"
)

// spend holds micro-dollars by day and agent.
var spend = table.NewCounter("budget.spend")

// SpentToday returns what an agent was charged on the office's current day.
func SpentToday(v *session.View, agent people.ID) money.USD {
	return money.USD(spend.Get(v, table.Key(v.Today(), "agent", string(agent))))
}
