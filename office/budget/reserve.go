package budget

import (
	"errors"
	"fmt"

	"github.com/officed/officed/internal/table"
	"github.com/officed/officed/ledger"
	"github.com/officed/officed/office/alerts"
	"github.com/officed/officed/office/money"
	"github.com/officed/officed/office/people"
	"github.com/officed/officed/office/runs"
	"github.com/officed/officed/office/session"
)

// warnPercent is the share of a budget at which people are told.
const warnPercent = 80

// Reservation is the most that one model request can use.
type Reservation struct {
	Run    runs.ID   `json:"run"`
	Model  string    `json:"model"`
	Amount money.USD `json:"amount"`
	Tokens int       `json:"tokens"`

	// [Reserve] sets the rest.
	ID         string    `json:"id"`
	Day        string    `json:"day"`
	Agent      people.ID `json:"agent"`
	Department string    `json:"department"`
}

func (r *Reservation) key() string { return table.Key(string(r.Run), r.ID) }

var (
	reservations = table.New("budget.reservations", (*Reservation).key)
	// warned holds, by day and holder, the limit about which people were told.
	warned = table.NewCounter("budget.warned")
)

// errNoRoom means that a reservation exceeds [Standings.Free].
var errNoRoom = errors.New("a budget has no room for the reservation")

// Reserve sets money aside in each of an agent's budgets, or in none. The
// caller records it, and calls [Settle] before the run ends.
func Reserve(tx *session.Tx, agent session.Agent, r *Reservation) error {
	if r.Amount > Of(tx.View, agent).Free() {
		return errNoRoom
	}
	r.ID, r.Day, r.Agent, r.Department = table.NewID[string](), tx.Today(), agent.Account.ID, agent.Department
	for _, h := range holders(r.Agent, r.Department) {
		reserved.Add(tx.Store, h.key(r.Day), int64(r.Amount))
	}
	reservations.Put(tx.Store, r)
	return nil
}

// Open returns a run's reservations that are not settled.
func Open(r ledger.Reader, run runs.ID) []*Reservation {
	return table.All(reservations.Scan(r, table.Under(table.Key(string(run)))))
}

// Settle turns a reservation into what was really spent. It reports false, and
// changes nothing, if the reservation was settled before.
func Settle(tx *session.Tx, r *Reservation, cost money.USD) bool {
	if !reservations.Has(tx, r.key()) {
		return false
	}
	reservations.Delete(tx.Store, r.key())
	tx.Store.Notify(Topic)
	for _, h := range holders(r.Agent, r.Department) {
		reserved.Add(tx.Store, h.key(r.Day), -int64(r.Amount))
	}
	charge(tx, r, cost)
	return true
}

func charge(tx *session.Tx, r *Reservation, cost money.USD) {
	if cost <= 0 {
		return
	}
	for _, h := range holders(r.Agent, r.Department) {
		spend.Add(tx.Store, h.key(r.Day), int64(cost))
		if r.Run != "" {
			warn(tx, h, r)
		}
	}
	itemize(tx, r, cost)
}

// warn tells people that a budget is nearly spent: once a day, and once more
// for each raise.
func warn(tx *session.Tx, h Holder, r *Reservation) {
	s, ok := h.Standing(tx.View)
	if !ok || s.Spent*100 < s.Limit*warnPercent {
		return
	}
	key := h.key(tx.Today())
	last := money.USD(warned.Get(tx, key))
	if s.Limit <= last {
		return
	}
	warned.Add(tx.Store, key, int64(s.Limit-last))
	text := fmt.Sprintf("Today's budget of %s is at least %d%% spent: %s of %s. An approver can raise it.", h.phrase(tx.View), warnPercent, s.Spent, s.Limit)
	tx.Record("budget.warning", h.Entry(tx.View), struct {
		Run   runs.ID   `json:"run"`
		Spent money.USD `json:"spent_usd"`
		Limit money.USD `json:"limit_usd"`
	}{r.Run, s.Spent, s.Limit})
	alerts.Raise(tx, alerts.Alert{Kind: alerts.Budget, Agent: r.Agent, Run: r.Run, Text: text})
	// A timeline that is full must not stop the charge, and the alert says it all.
	_ = runs.Note(tx, r.Run, runs.Event{Kind: runs.EventBudget, Summary: text})
}
