package outbox

import (
	"context"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/officed/officed/internal/table"
	"github.com/officed/officed/internal/text"
	"github.com/officed/officed/office/session"
)

const maxReason = 500

// backoff holds the wait behind each attempt that the server put off.
var backoff = []time.Duration{10 * time.Second, time.Minute, 5 * time.Minute, 30 * time.Minute, 2 * time.Hour}

// attempt is one try at a delivery.
type attempt struct {
	*Delivery
	account account
	message Message
}

// outcome is how an attempt ended. Queued means that it may be made again.
type outcome struct {
	status Status
	reason string
}

// Run sends what is queued, one message at a time, until ctx ends.
func (o *Outbox) Run(ctx context.Context) { o.store.Work(ctx, Topic, o.step) }

func (o *Outbox) step(ctx context.Context) (next time.Time, err error) {
	err = o.store.View(ctx, func(v *session.View) error {
		if d, ok := table.First(byDue.Scan(v, table.Under(""))); ok {
			next = d.Due
		}
		return nil
	})
	if err != nil || next.IsZero() || next.After(time.Now()) {
		return next, err
	}
	var a *attempt
	if err = o.store.Update(ctx, Topic, func(tx *session.Tx) error {
		a = o.claim(tx)
		return nil
	}); err != nil || a == nil {
		return next, err
	}
	out := o.send(ctx, a)
	return next, o.store.Update(context.WithoutCancel(ctx), Topic, func(tx *session.Tx) error {
		o.finish(tx, a.Delivery, out)
		return nil
	})
}

// claim records the intent to send the message that is due first, or settles
// it if it cannot be sent. There is one worker, so an intent that it finds is
// one whose outcome was lost.
func (o *Outbox) claim(tx *session.Tx) *attempt {
	d, ok := table.First(byDue.Scan(tx, table.Under("")))
	switch {
	case !ok || d.Due.After(tx.Now()):
		return nil
	case d.Sending:
		o.settle(tx, d, Uncertain, "The office stopped while it was sending this. It is not sent again.")
		return nil
	}
	d.Attempts++
	a := &attempt{Delivery: d}
	data, err := o.secrets.Get(tx, d.secret())
	if err == nil {
		err = json.Unmarshal([]byte(data), &a.message)
	}
	if err == nil {
		a.account, err = o.account(tx.View)
	}
	if err != nil {
		o.finish(tx, d, outcome{Queued, err.Error()})
		return nil
	}
	d.Sending = true
	save(tx, d)
	d.record(tx, "sending")
	return a
}

func (o *Outbox) finish(tx *session.Tx, d *Delivery, out outcome) {
	reason := text.Cut(out.reason, maxReason)
	switch {
	case out.status != Queued:
		o.settle(tx, d, out.status, reason)
	case d.Attempts > len(backoff):
		o.settle(tx, d, Failed, reason)
	default:
		d.Sending, d.Reason, d.Due = false, reason, tx.Now().Add(backoff[d.Attempts-1])
		save(tx, d)
		d.record(tx, "deferred")
	}
}
