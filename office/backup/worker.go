package backup

import (
	"context"
	"errors"
	"time"

	"github.com/officed/officed/office/alerts"
	"github.com/officed/officed/office/internal/timers"
	"github.com/officed/officed/office/session"
)

// lease is how long a command stays with a process that has gone silent.
const lease = time.Minute

// backoff holds the wait behind each attempt but the last.
var backoff = [MaxAttempts - 1]time.Duration{time.Minute, 10 * time.Minute}

var errOvertaken = errors.New("another process has taken the command over")

// Worker carries out the commands of one office, one at a time across all its processes.
type Worker struct {
	Source
	// Confined keeps backups in the office's own folder for them. Set it before [Worker.Run].
	Confined bool

	store    *session.Store
	rebuilds []func(context.Context) error
}

// New returns the worker of the office in a folder.
func New(store *session.Store, clock *timers.Clock, dir string) *Worker {
	clock.Handle(scheduleTimer, fire)
	return &Worker{Source: Source{store.Ledger, dir}, store: store}
}

// OnRepair adds a step to a repair. Call it before [Worker.Run].
func (w *Worker) OnRepair(rebuild func(context.Context) error) {
	w.rebuilds = append(w.rebuilds, rebuild)
}

// Run carries out commands until ctx ends.
func (w *Worker) Run(ctx context.Context) { w.store.Work(ctx, Topic, w.step) }

// first returns the command to attend to. None starts while another runs.
func first(v *session.View) (*Command, bool) {
	if c, ok := running(v); ok {
		return c, true
	}
	return findPending(v, func(*Command) bool { return true })
}

func (w *Worker) step(ctx context.Context) (next time.Time, err error) {
	err = w.store.View(ctx, func(v *session.View) error {
		if c, ok := first(v); ok {
			next = c.Due
		}
		return nil
	})
	if err != nil || next.IsZero() || next.After(time.Now()) {
		return next, err
	}
	var mine *Command
	err = w.store.Update(ctx, Topic, func(tx *session.Tx) error {
		switch c, ok := first(tx.View); {
		case !ok || c.Due.After(tx.Now()):
		case c.Status == Running: // and its process is gone
			c.fail(tx)
		default:
			c.Attempts, c.Started, c.Due = c.Attempts+1, tx.Now(), tx.Now().Add(lease)
			c.enter(tx, Running)
			mine = c
		}
		return nil
	})
	if err != nil || mine == nil {
		return next, err
	}
	return next, w.attend(ctx, mine)
}

// attend makes one attempt, and records how it went.
func (w *Worker) attend(ctx context.Context, c *Command) error {
	working, abandon := context.WithCancelCause(ctx)
	defer abandon(nil)
	stop := session.Renew(working, lease/4, func(ctx context.Context) {
		if err := w.note(ctx, c, func(*Command) {}); errors.Is(err, errOvertaken) {
			abandon(err)
		}
	})
	failure := w.carryOut(working, c)
	stop()
	if failure != nil && ctx.Err() == nil {
		w.store.Log.Error("a runtime command failed", "command", c.ID, "kind", c.Kind, "attempt", c.Attempts, "error", failure)
	}
	return w.own(context.WithoutCancel(ctx), c, func(tx *session.Tx, c *Command) {
		switch {
		case failure == nil:
			c.succeed(tx)
		case ctx.Err() != nil: // The office is stopping, which costs no attempt.
			c.Attempts, c.Due = c.Attempts-1, tx.Now()
			c.enter(tx, Queued)
		default:
			c.fail(tx)
		}
	})
}

// carryOut rebuilds nothing until a backup is stored.
func (w *Worker) carryOut(ctx context.Context, c *Command) (err error) {
	if !c.BackedUp {
		if err := w.shelve(ctx, c.Kind); err != nil {
			return err
		}
		if err := w.note(ctx, c, func(c *Command) { c.BackedUp = true }); err != nil {
			return err
		}
	}
	if c.Kind == Repair {
		for _, rebuild := range w.rebuilds {
			err = errors.Join(err, rebuild(ctx))
		}
	}
	return err
}

// own changes a command if the attempt that claimed it still has it.
func (w *Worker) own(ctx context.Context, claimed *Command, edit func(*session.Tx, *Command)) error {
	return w.store.Update(ctx, Topic, func(tx *session.Tx) error {
		c, ok := Get(tx, claimed.ID)
		if !ok || c.Status != Running || c.Attempts != claimed.Attempts {
			return errOvertaken
		}
		edit(tx, c)
		return nil
	})
}

// note renews the lease, with a change that needs no entry.
func (w *Worker) note(ctx context.Context, claimed *Command, edit func(*Command)) error {
	return w.own(ctx, claimed, func(tx *session.Tx, c *Command) {
		tx.Store.Bookkeeping()
		edit(c)
		c.Due = tx.Now().Add(lease)
		commands.Put(tx.Store, c)
	})
}

func (c *Command) succeed(tx *session.Tx) {
	if c.enter(tx, Succeeded); c.Kind == Repair {
		c.record(tx, "runtime.repaired")
	}
	if a, ok := alerts.Get(tx, load(tx).Alerts[c.Kind]); ok {
		alerts.Dismiss(tx, a)
	}
}

// fail ends an attempt. People are told once for a spell of failures, and again
// at each command that fails after they have dismissed that.
func (c *Command) fail(tx *session.Tx) {
	change(tx.Store, func(s *stored) {
		if !c.BackedUp {
			s.Failed = tx.Now()
		}
		if a, ok := alerts.Get(tx, s.Alerts[c.Kind]); c.Attempts == 1 && (!ok || a.Dismissed) {
			s.Alerts[c.Kind] = alerts.Raise(tx, alerts.Alert{Kind: alerts.Backup, Text: c.trouble() + " The daemon's log says why."})
		}
	})
	if c.Attempts == MaxAttempts {
		c.enter(tx, Failed)
		return
	}
	c.Due = tx.Now().Add(backoff[c.Attempts-1])
	c.enter(tx, Queued)
}

func (c *Command) trouble() string {
	switch {
	case c.Kind == Scheduled:
		return "The scheduled backup was not stored."
	case c.BackedUp:
		return "The repair could not rebuild everything."
	default:
		return "The backup before a repair was not stored, so nothing was repaired."
	}
}
