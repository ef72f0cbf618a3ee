// Package timers runs stored deadlines, such as the end of a window. A timer
// fires once, in a transaction, also if its time came while the office was down.
package timers

import (
	"context"
	"time"

	"github.com/officed/officed/internal/table"
	"github.com/officed/officed/office/session"
)

// Kind names what a timer is for, such as "approval.expiry".
type Kind string

// Handler does what is due for the record with an id. It may set the timer
// again. If it fails, its writes are undone and it is tried a minute later.
type Handler func(tx *session.Tx, id string) error

type timer struct {
	Kind Kind      `json:"kind"`
	ID   string    `json:"id"`
	Due  time.Time `json:"due"`
}

const (
	topic      = "timers"
	batch      = 200
	retryDelay = time.Minute
)

var (
	timers = table.New("timers", func(t *timer) string { return table.Key(string(t.Kind), t.ID) })
	byDue  = timers.Index("due", func(t *timer) []string { return table.One(table.Time(t.Due)) })
)

// Set starts or moves the timer of a kind for a record.
func Set(tx *session.Tx, kind Kind, id string, due time.Time) {
	if due.IsZero() { // which the clock would take for no timer at all
		due = tx.Now()
	}
	timers.Put(tx.Store, &timer{kind, id, due})
	tx.Store.Notify(topic)
}

// Clear stops a timer, if it is set.
func Clear(tx *session.Tx, kind Kind, id string) {
	timers.Delete(tx.Store, table.Key(string(kind), id))
}

// Clock fires the timers of one office.
type Clock struct {
	store    *session.Store
	handlers map[Kind]Handler
}

// New returns a clock that does not run yet.
func New(store *session.Store) *Clock { return &Clock{store, map[Kind]Handler{}} }

// Handle says what timers of a kind do. Call it before [Clock.Run].
func (c *Clock) Handle(kind Kind, h Handler) { c.handlers[kind] = h }

// Run fires timers until ctx ends.
func (c *Clock) Run(ctx context.Context) { c.store.Work(ctx, topic, c.step) }

func (c *Clock) step(ctx context.Context) (next time.Time, err error) {
	err = c.store.View(ctx, func(v *session.View) error {
		if t, ok := table.First(byDue.Scan(v, table.Under(""))); ok {
			next = t.Due
		}
		return nil
	})
	if err != nil || next.IsZero() || next.After(time.Now()) {
		return next, err
	}
	return next, c.store.Update(ctx, topic, func(tx *session.Tx) error {
		tx.Store.Bookkeeping()
		for range batch {
			t, ok := table.First(byDue.Scan(tx, table.Under("")))
			if !ok || t.Due.After(tx.Now()) {
				break
			}
			c.fire(tx, t)
		}
		return nil
	})
}

func (c *Clock) fire(tx *session.Tx, t *timer) {
	Clear(tx, t.Kind, t.ID)
	if err := tx.Store.Try(func() error { return c.handlers[t.Kind](tx, t.ID) }); err != nil {
		c.store.Log.Error("a timer failed, and will be tried again", "kind", t.Kind, "id", t.ID, "error", err)
		Set(tx, t.Kind, t.ID, tx.Now().Add(retryDelay))
	}
}
