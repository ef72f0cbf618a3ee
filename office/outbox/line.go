package outbox

import (
	"context"
	"time"

	"github.com/officed/officed/internal/table"
	"github.com/officed/officed/internal/text"
	"github.com/officed/officed/ledger"
	"github.com/officed/officed/office/secrets"
	"github.com/officed/officed/office/session"
)

// ID identifies the delivery of one message to one address. Ids sort by age.
type ID string

// Status is how far a delivery has come.
type Status string

// The statuses of a delivery. Accepted means that the server took the message,
// and Uncertain that it may have.
const (
	Queued    Status = "queued"
	Accepted  Status = "accepted"
	Failed    Status = "failed"
	Uncertain Status = "uncertain"
)

// Topic fires when any delivery changes.
const Topic = "outbox"

const (
	maxReason = 500
	// stopGrace is how long an attempt may go on once the office is stopping.
	stopGrace = 3 * time.Second
	// retention is how long a delivery is kept at least.
	retention = 30 * 24 * time.Hour
	// forgetBatch is the most old deliveries that a new one removes.
	forgetBatch = 8
)

// backoff holds the wait behind each attempt that may be made again.
var backoff = []time.Duration{10 * time.Second, time.Minute, 5 * time.Minute, 30 * time.Minute, 2 * time.Hour}

// Delivery is what became of a message.
type Delivery struct {
	ID ID `json:"id"`
	// Line is the name of the [Line] that carries it.
	Line   string `json:"line"`
	Status Status `json:"status"`
	// Reason says what went wrong in the last attempt.
	Reason   string    `json:"reason,omitzero"`
	Attempts int       `json:"attempts,omitzero"`
	Created  time.Time `json:"created"`
	// Due is the time of the next attempt.
	Due time.Time `json:"due,omitzero"`
	// Sending is the intent: an attempt has begun and has no outcome.
	Sending bool `json:"sending,omitzero"`
	// Held is set between [Hold] and [Release].
	Held bool `json:"held,omitzero"`
}

// Target names the delivery in the ledger.
func (d *Delivery) Target() string { return d.Line + ":" + string(d.ID) }

// secret is the name under which the message waits.
func (d *Delivery) secret() string { return "outbox/" + string(d.ID) }

var (
	deliveries = table.New("outbox", func(d *Delivery) ID { return d.ID })
	byDue      = deliveries.Index("due", func(d *Delivery) []string {
		if d.Status != Queued {
			return nil
		}
		return table.One(d.Line, table.Time(d.Due))
	})
	spent = deliveries.Index("spent", func(d *Delivery) []string {
		if d.Status == Queued || d.Held {
			return nil
		}
		return table.One()
	})
)

// Get returns a delivery.
func Get(r ledger.Reader, id ID) (*Delivery, bool) { return deliveries.Get(r, id) }

// Hold keeps a delivery's record, which is otherwise forgotten after 30 days,
// until [Release].
func Hold(tx *session.Tx, id ID) { setHeld(tx, id, true) }

// Release undoes [Hold].
func Release(tx *session.Tx, id ID) { setHeld(tx, id, false) }

func setHeld(tx *session.Tx, id ID, held bool) {
	if d, ok := Get(tx, id); ok {
		d.Held = held
		deliveries.Put(tx.Store, d)
	}
}

// forget removes the oldest deliveries that are past their retention. Each new
// one calls it, so they go faster than they come.
func forget(tx *session.Tx) {
	for _, d := range table.Take(spent.Scan(tx, table.Under("")), forgetBatch) {
		if tx.Now().Sub(d.Created) > retention {
			deliveries.Delete(tx.Store, d.ID)
		}
	}
}

// Outcome is how an attempt ended. [Queued] means that the message certainly
// did not arrive, and is worth another try.
type Outcome struct {
	Status Status
	Reason string
}

// Attempt sends a message, outside any transaction, in a bounded time.
type Attempt func(context.Context) Outcome

// Prepare reads what an attempt at a message needs. Its error counts as an
// attempt that may be made again.
type Prepare func(v *session.View, d *Delivery, message []byte) (Attempt, error)

// Line is one way out of the office, such as email. It carries one message at
// a time, and its name starts the actions of its entries.
type Line struct {
	name    string
	store   *session.Store
	secrets *secrets.Box
	prepare Prepare
}

// NewLine returns a line that sends nothing until [Line.Run].
func NewLine(name string, store *session.Store, box *secrets.Box, prepare Prepare) *Line {
	return &Line{name, store, box, prepare}
}

// Add queues a message. facts are the data of its entry.
func (l *Line) Add(tx *session.Tx, message []byte, facts any) ID {
	forget(tx)
	d := &Delivery{ID: table.NewID[ID](), Line: l.name, Status: Queued, Created: tx.Now(), Due: tx.Now()}
	l.secrets.Put(tx.Store, d.secret(), string(message))
	save(tx, d, string(Queued), facts)
	return d.ID
}

// Cancel fails a message that is waiting for an attempt, and leaves any other alone.
func (l *Line) Cancel(tx *session.Tx, id ID) {
	if d, ok := Get(tx, id); ok && d.Status == Queued && !d.Sending {
		l.finish(tx, d, Outcome{Failed, "It was cancelled before it was sent."})
	}
}

// Run sends what is queued until ctx ends.
func (l *Line) Run(ctx context.Context) { l.store.Work(ctx, Topic, l.step) }

func (l *Line) first(r ledger.Reader) (*Delivery, bool) { return byDue.Find(r, table.Key(l.name)) }

func (l *Line) step(working context.Context) (next time.Time, err error) {
	err = l.store.View(working, func(v *session.View) error {
		if d, ok := l.first(v); ok {
			next = d.Due
		}
		return nil
	})
	if err != nil || next.IsZero() || next.After(time.Now()) || working.Err() != nil {
		return next, err
	}
	lasting := context.WithoutCancel(working)
	var d *Delivery
	var attempt Attempt
	if err = l.store.Update(lasting, Topic, func(tx *session.Tx) error {
		d, attempt = l.claim(tx)
		return nil
	}); err != nil || attempt == nil {
		return next, err
	}
	ctx, cancel := context.WithCancel(lasting)
	defer cancel()
	defer context.AfterFunc(working, func() { time.AfterFunc(stopGrace, cancel) })()
	out := attempt(ctx)
	return next, l.store.Update(lasting, Topic, func(tx *session.Tx) error {
		if d, ok := Get(tx, d.ID); ok { // afresh, as it may have been released meanwhile
			l.finish(tx, d, out)
		}
		return nil
	})
}

// claim records the intent to send the message that is due first, unless it
// cannot be sent. A line has one worker, so an intent that it finds is one
// whose outcome was lost.
func (l *Line) claim(tx *session.Tx) (*Delivery, Attempt) {
	d, ok := l.first(tx)
	switch {
	case !ok || d.Due.After(tx.Now()):
		return nil, nil
	case d.Sending:
		l.finish(tx, d, Outcome{Uncertain, "The office stopped while it was sending this. It is not sent again."})
		return nil, nil
	}
	d.Attempts++
	var attempt Attempt
	message, err := l.secrets.Get(tx, d.secret())
	if err == nil {
		attempt, err = l.prepare(tx.View, d, []byte(message))
	}
	if err != nil {
		l.finish(tx, d, Outcome{Queued, err.Error()})
		return nil, nil
	}
	d.Sending = true
	save(tx, d, "sending", tried{d.Attempts})
	return d, attempt
}

// finish sets the next attempt, or gives a delivery its last status and erases
// its message.
func (l *Line) finish(tx *session.Tx, d *Delivery, out Outcome) {
	d.Status, d.Reason, d.Sending = out.Status, text.Cut(out.Reason, maxReason), false
	if d.Status == Queued && d.Attempts <= len(backoff) {
		d.Due = tx.Now().Add(backoff[d.Attempts-1])
		save(tx, d, "deferred", tried{d.Attempts})
		return
	}
	if d.Due = (time.Time{}); d.Status == Queued {
		d.Status = Failed
	}
	l.secrets.Delete(tx.Store, d.secret())
	save(tx, d, string(d.Status), tried{d.Attempts})
}

type tried struct {
	Attempts int `json:"attempts"`
}

func save(tx *session.Tx, d *Delivery, event string, facts any) {
	deliveries.Put(tx.Store, d)
	tx.Store.Notify(Topic)
	tx.Record(d.Line+"."+event, d.Target(), facts)
}
