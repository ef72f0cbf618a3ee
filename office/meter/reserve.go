package meter

import (
	"context"
	"errors"
	"fmt"
	"sort"
	"time"

	"github.com/officed/officed/internal/clock"
	"github.com/officed/officed/office/budget"
	"github.com/officed/officed/office/money"
	"github.com/officed/officed/office/runs"
	"github.com/officed/officed/office/secrets"
	"github.com/officed/officed/office/session"
)

// call is one request of a run, on its way through the meter.
type call struct {
	*Meter
	run      runs.ID
	provider string
	dialect  *dialect
	// path and query follow the provider's base_url.
	path, query string
	*request
	allowance *Allowance
	// left is closed when the caller no longer waits for an answer.
	left <-chan struct{}
}

// ticket lets a request be sent once.
type ticket struct {
	budget.Reservation
	price  Price
	output int
	base   string
	key    string
	// regional says that whatever is used at base is billed at [regionalPercent].
	regional bool
	// probe says that the provider's hold had run out, and was not yet lifted.
	probe bool
}

// verdict is what becomes of a request now. With no field set it waits for
// others' reservations to be settled.
type verdict struct {
	ticket *ticket
	// heldUntil is the end of a short hold on the provider.
	heldUntil time.Time
	// err ends the request, and sequel says how its run could go on.
	err    error
	sequel *sequel
	// short says that a smaller request might fit.
	short bool
}

func (v verdict) waits() bool { return v.ticket == nil && v.err == nil }

// reserve returns a ticket that is durable. It waits while only others'
// reservations, or a short hold, stand in the way.
func (c *call) reserve(ctx context.Context) (*ticket, error) {
	settled, stop := c.store.Ledger.Watch(budget.Topic)
	defer stop()
	for {
		var v verdict
		err := c.store.Update(ctx, part, func(tx *session.Tx) error {
			v = c.judge(tx.View)
			return c.enact(tx, v)
		})
		if err != nil || !v.waits() {
			c.allowance.Short = v.short
			return v.ticket, errors.Join(err, v.err)
		}
		// Those who wait look at snapshots, and leave the writer to those who work.
		for v.waits() {
			if err := v.wait(ctx, settled); err != nil {
				return nil, err
			}
			if err := c.store.View(ctx, func(view *session.View) error { v = c.judge(view); return nil }); err != nil {
				return nil, err
			}
		}
	}
}

func (v verdict) wait(ctx context.Context, settled <-chan struct{}) error {
	if !v.heldUntil.IsZero() {
		clock.Sleep(ctx, time.Until(v.heldUntil))
		return context.Cause(ctx)
	}
	select {
	case <-settled:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

var errRunEnded = runs.Stopped(runs.Killed, "The run has ended.")

func (c *call) judge(v *session.View) verdict {
	run, ok := runs.Get(v, c.run)
	if !ok || !run.Leased(v.Now()) {
		return verdict{err: errRunEnded}
	}
	agent, present := v.AgentByID(run.Agent)
	if !present {
		return verdict{err: errRunEnded}
	}
	open := budget.Open(v, c.run)
	if run.Turns+len(open) >= agent.Limits.Turns {
		return verdict{err: capped(run, agent.Limits.Turns, "turns")}
	}
	room := agent.Limits.Tokens - run.Tokens - c.prompt
	if room < c.least {
		return verdict{err: capped(run, agent.Limits.Tokens, "tokens"), short: true}
	}
	most := min(c.most, room)
	t, bound, stop := c.quote(v)
	if stop != nil {
		return verdict{err: asOf(run, stop)}
	}
	if until := HeldUntil(v, c.provider); until.Sub(v.Now()) > maxWait {
		failure := &Failure{Stop: runs.Stopped(runs.Failed, "%s", heldReason(c.provider, until)), Kind: Unavailable}
		return verdict{err: failure, sequel: &sequel{Run: c.run, Reason: failure.Reason}}
	} else if !until.IsZero() {
		return verdict{heldUntil: until}
	}
	budgets := budget.Of(v, agent)
	left := budgets.Left()
	if need := t.price.worst(bound, c.least); need > left {
		short, reason := budgets.Short(v, need)
		return verdict{err: asOf(run, &runs.Stop{Reason: reason}), sequel: &sequel{c.run, reason, &short}, short: true}
	}
	// The allowance is what the budgets can pay for once others have settled.
	t.output = c.least + sort.Search(most-c.least, func(n int) bool { return t.price.worst(bound, c.least+n+1) > left })
	for _, r := range open {
		room -= r.Tokens
	}
	if t.Amount, t.Tokens = t.price.worst(bound, t.output), c.prompt+t.output; t.Amount > budgets.Free() || t.output > room {
		return verdict{}
	}
	return verdict{ticket: t}
}

// asOf returns a stop as a refusal if the run has done nothing yet.
func asOf(run *runs.Run, stop *runs.Stop) *runs.Stop {
	if run.Turns == 0 {
		return runs.Stopped(runs.Refused, "%s", stop.Reason)
	}
	return runs.Stopped(runs.Killed, "%s", stop.Reason)
}

// capped is the stop of a run whose own limit has no room for a request.
func capped(run *runs.Run, limit int, key string) *runs.Stop {
	reason := fmt.Sprintf("The next model request could take the run past its limit of %d %s. Ask for less at once, or raise limits.%[2]s in the agent's file.", limit, key)
	return asOf(run, &runs.Stop{Reason: reason})
}

// quote fills in where the request goes and at what price.
func (c *call) quote(v *session.View) (t *ticket, bound ceiling, stop *runs.Stop) {
	provider, known := v.Policy.Office.Providers[c.provider]
	price, priced := PriceOf(&v.Policy.Office, c.provider, c.model)
	if !known || !priced {
		// The name came with the request, so it is not for all to read.
		return nil, bound, &runs.Stop{Reason: "The run asked for a model that has no price. Add its price under providers in office.yaml."}
	}
	if bound = c.ceiling; c.opaque {
		if bound.prompt = max(price.Context, price.window); bound.prompt == 0 {
			return nil, bound, &runs.Stop{Reason: "A request held more than text, which only the model's window bounds. Add context_tokens to the model's price in office.yaml."}
		}
	}
	key, err := c.secrets.Get(v, secretName(c.provider))
	switch {
	case errors.Is(err, secrets.ErrUnreadable):
		return nil, bound, &runs.Stop{Reason: fmt.Sprintf("The key for %s cannot be used: %v.", c.provider, err)}
	case !Keyed(v, c.provider):
		return nil, bound, noKey(c.provider)
	}
	t = &ticket{price: price, base: provider.BaseURL, key: key, regional: regionalHosts.MatchString(provider.BaseURL), probe: holds.Has(v, c.provider)}
	bound.regional = bound.regional || t.regional
	t.Run, t.Model = c.run, c.provider+"/"+c.model
	return t, bound, nil
}

// enact stores a verdict that was reached in the same transaction.
func (c *call) enact(tx *session.Tx, v verdict) error {
	if v.sequel != nil {
		tx.Store.Bookkeeping()
		sequels.Put(tx.Store, v.sequel)
	}
	t := v.ticket
	if t == nil {
		return nil
	}
	forgive(tx, c.run)
	run, _ := runs.Get(tx, c.run)
	agent, _ := tx.AgentByID(run.Agent)
	if err := budget.Reserve(tx, agent, &t.Reservation); err != nil {
		return err
	}
	tx.Record("model.reserved", run.Target(), struct {
		Request string    `json:"request"`
		Model   string    `json:"model"`
		Amount  money.USD `json:"reserved_usd"`
		Output  int       `json:"max_output_tokens"`
	}{t.ID, t.Model, t.Amount, t.output})
	return nil
}
