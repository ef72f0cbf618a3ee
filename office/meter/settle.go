package meter

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/officed/officed/ledger"
	"github.com/officed/officed/office/budget"
	"github.com/officed/officed/office/money"
	"github.com/officed/officed/office/runs"
	"github.com/officed/officed/office/session"
)

// ending is how a request ended, as the ledger names it.
type ending string

const (
	// reported means that the reply was whole and gave its usage.
	reported ending = "reported"
	// declined means that the provider turned the request down or never got it.
	declined ending = "declined"
	// unreported and interrupted requests are charged their reservation.
	unreported  ending = "unreported"
	interrupted ending = "interrupted"
)

var mishaps = map[ending]string{unreported: "gave no usage", interrupted: "was cut short"}

// settle closes a reservation, and returns what its run is to be charged. used
// and cost count only for a request that is [reported].
func settle(tx *session.Tx, r *budget.Reservation, how ending, used tokens, cost money.USD) (runs.Usage, bool) {
	u := runs.Usage{Model: r.Model, Cost: cost, Tokens: used.total()}
	mishap, inFull := mishaps[how]
	if inFull {
		u.Cost, u.Tokens = r.Amount, r.Tokens
	}
	if !budget.Settle(tx, r, u.Cost) {
		return u, false
	}
	tx.Record("model.settled", "run:"+string(r.Run), struct {
		Request    string    `json:"request"`
		Ending     ending    `json:"ending"`
		Cost       money.USD `json:"cost_usd"`
		Input      int       `json:"input_tokens,omitzero"`
		Output     int       `json:"output_tokens,omitzero"`
		CacheRead  int       `json:"cache_read_tokens,omitzero"`
		CacheWrite int       `json:"cache_write_tokens,omitzero"`
	}{r.ID, how, u.Cost, used.input, used.output, used.cacheRead, used.cacheWrite + used.cacheWriteHour})
	if inFull && u.Cost > 0 {
		// A timeline that is full must not stop the charge.
		_ = runs.Note(tx, r.Run, runs.Event{
			Kind:    runs.EventBudget,
			Summary: fmt.Sprintf("A reply from %s %s, so it was charged the most that it could have cost: %s.", r.Model, mishap, u.Cost),
		})
	}
	return u, how != declined
}

// Forfeit implements [runs.Meter].
func (*Meter) Forfeit(tx *session.Tx, run runs.ID) (charges []runs.Usage) {
	for _, r := range budget.Open(tx, run) {
		u, _ := settle(tx, r, interrupted, tokens{}, 0)
		charges = append(charges, u)
	}
	return charges
}

// settleAgain is the pause between tries to settle, while the store is down.
const settleAgain = 250 * time.Millisecond

// close settles a ticket, and takes any further step in the same transaction. It
// outwaits a store that is down, since a caller that got an error in place of a
// reply would buy that reply again. If the caller leaves first, the reservation
// stands until its run ends.
func (c *call) close(t *ticket, how ending, used tokens, also func(*session.Tx)) error {
	for {
		err := c.tryToClose(t, how, used, also)
		if !errors.Is(err, ledger.ErrUnavailable) && !errors.Is(err, ledger.ErrUncertain) {
			return err
		}
		select {
		case <-c.left:
			return err
		case <-time.After(settleAgain):
		}
	}
}

func (c *call) tryToClose(t *ticket, how ending, used tokens, also func(*session.Tx)) error {
	used.regional = used.regional || t.regional
	return c.store.Update(context.Background(), part, func(tx *session.Tx) error {
		if u, charged := settle(tx, &t.Reservation, how, used, t.price.cost(used)); charged {
			runs.Charge(tx, c.run, u)
		}
		if also != nil {
			also(tx)
		}
		return nil
	})
}

// reply is a response's body. It is settled when it is read to its end or closed.
type reply struct {
	call   *call
	ticket *ticket
	body   io.ReadCloser
	// stall gives up on a provider that has gone quiet.
	stall   *time.Timer
	release func()

	mu      sync.Mutex
	scanner scanner // guarded by mu
	settled bool    // guarded by mu
}

func (r *reply) Read(p []byte) (int, error) {
	n, err := r.body.Read(p)
	r.stall.Reset(maxSilence)
	r.mu.Lock()
	r.scanner.scan(p[:n])
	whole := r.scanner.whole
	r.mu.Unlock()
	// A program may end its run as soon as it has the last event, so the charge comes first.
	if whole {
		if failed := r.settle(); failed != nil {
			return 0, failed
		}
	}
	if err != nil {
		if failed := r.Close(); failed != nil {
			return n, failed
		}
	}
	return n, err
}

// Close returns once the charge is durable.
func (r *reply) Close() error {
	_ = r.body.Close() // Nothing more is wanted of it.
	r.release()
	return r.settle()
}

func (r *reply) settle() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.settled {
		return nil
	}
	r.settled = true
	used, ok := r.scanner.tokens(r.call.dialect.api)
	switch {
	case ok:
		return r.call.close(r.ticket, reported, used, nil)
	case r.scanner.whole:
		return r.call.close(r.ticket, unreported, tokens{}, nil)
	}
	return r.call.close(r.ticket, interrupted, tokens{}, nil)
}
