package tasks

import (
	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/internal/table"
	"github.com/officed/officed/office/budget"
	"github.com/officed/officed/office/money"
	"github.com/officed/officed/office/session"
)

// Guardrail is the office's spend in a calendar month at which agents stop
// creating tasks.
type Guardrail struct {
	Ceiling *money.USD `json:"ceilingUsd,omitzero" doc:"Absent if there is no ceiling."`
	Spent   money.USD  `json:"spentUsd" doc:"What the whole workspace has spent this calendar month, in its time zone."`
	Reached bool       `json:"reached" doc:"Agents cannot create tasks now."`
}

type ceiling struct {
	Amount money.USD `json:"amount"`
}

const ceilingKey = "month"

var ceilings = table.New("tasks.guardrail", func(*ceiling) string { return ceilingKey })

// GuardrailOf returns how the guardrail stands. It checks no permission.
func GuardrailOf(v *session.View) Guardrail {
	g := Guardrail{Spent: budget.SpentThisMonth(v)}
	if c, ok := ceilings.Get(v, ceilingKey); ok {
		g.Ceiling, g.Reached = &c.Amount, g.Spent >= c.Amount
	}
	return g
}

// SetGuardrail sets the ceiling, or clears it if amount is nil. The caller
// checks the right to do so.
func SetGuardrail(tx *session.Tx, amount *money.USD) error {
	switch {
	case amount == nil:
		ceilings.Delete(tx.Store, ceilingKey)
	case *amount < 0:
		return fault.New(fault.Invalid, "ceilingUsd: must not be negative")
	default:
		ceilings.Put(tx.Store, &ceiling{*amount})
	}
	tx.Record("guardrail.set", "office:"+tx.WorkplaceID(), struct {
		Ceiling *money.USD `json:"ceiling_usd"`
	}{amount})
	return nil
}

func admit(v *session.View) error {
	if v.IsAgent() && ceilings.Has(v, ceilingKey) && GuardrailOf(v).Reached {
		return fault.New(fault.Limit, "this month's spend has reached the cost guardrail, so agents cannot create tasks").
			Advise("Go on with the tasks that exist. A person can still create one, and an admin can raise the ceiling.").Because("guardrail")
	}
	return nil
}
