package tools

import (
	"cmp"
	"context"
	"errors"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/ledger"
)

// try runs fn as a savepoint, which an error or a panic undoes.
func try(tx *ledger.Tx, fn func() error) error {
	return tx.Try(func() error { return protect(fn) })
}

// write runs a Write, or all three steps of an Effect.
func (e *engine[V, T]) write(c *call, h *handler[V, T]) (err error) {
	s := &Step[T]{Request: &c.Request, Info: &h.Info, call: c}
	s.handle = func(session T) (err error) {
		if h.effect != nil {
			s.act, err = h.effect(session, c.input())
			return err
		}
		return c.setResult(h.write(session, c.input()))
	}
	if e.table.Intercept != nil {
		if s.Arguments, err = c.canonical(); err != nil {
			return err
		}
	}
	var f *Error
	err = c.update(func(tx *ledger.Tx) error {
		f = e.explain(&c.Request, e.begin(tx, s, h))
		if f == nil && s.ran && h.effect != nil {
			tx.Append(c.intent())
		} else {
			tx.Append(c.entry(f))
		}
		return nil
	})
	switch {
	case err != nil:
		return err
	case f == nil && s.ran && h.effect != nil:
		c.accepted = true
		return e.finish(c, s)
	}
	c.recorded = true
	return orNil(f)
}

// begin checks the call and runs its first step. If that fails nothing stays
// in tx, except what an interceptor wrote to ask for approval.
func (e *engine[V, T]) begin(tx *ledger.Tx, s *Step[T], h *handler[V, T]) error {
	var deferred error
	err := try(tx, func() error {
		session, view, err := e.authority.Writing(tx, s.Request)
		if err != nil {
			return err
		}
		s.tx, s.session = tx, session
		s.found, s.Refusal = h.authorize(s.call, view)
		s.Target, s.refusal = s.call.target, s.Refusal
		if e.table.Intercept == nil {
			return s.Next()
		}
		switch err := e.table.Intercept(session, s); {
		case fault.Is(err, ApprovalRequired) && !s.ran:
			deferred = err
			return nil
		case err != nil:
			return err
		case s.ran == s.call.replayed:
			return errors.New("an interceptor that succeeds must call exactly one of Next and Replay")
		case s.ran && h.effect == nil:
			return s.settle(session, nil)
		}
		return nil
	})
	if err != nil {
		return err
	}
	return deferred
}

// finish acts outside the store, then records the outcome.
func (e *engine[V, T]) finish(c *call, s *Step[T]) error {
	c.turn.end()
	ctx, cancel := context.WithCancel(c.lasting)
	defer cancel()
	defer context.AfterFunc(e.life.aborted, cancel)()
	var last Finish[T, any]
	f := e.explainEffect(c, protect(func() (err error) {
		if last, err = s.act(ctx); last == nil && err == nil {
			return errors.New("the effect's Act returned neither a Finish nor an error")
		}
		return err
	}))
	c.Finishing = true
	err := e.ledger.Update(c.lasting, func(tx *ledger.Tx) error {
		if last == nil && s.finally == nil {
			tx.Append(c.entry(f))
			return nil
		}
		if err := try(tx, func() error { return e.lastStep(tx, s, last, &f) }); err != nil {
			f = e.explain(&c.Request, err).MaybeApplied()
		}
		tx.Append(c.entry(f))
		return nil
	})
	if err != nil {
		return e.explain(&c.Request, err).MaybeApplied()
	}
	c.recorded = true
	return orNil(f)
}

// lastStep runs an effect's Finish and the interceptor's Finally. It sets *f if
// the Finish is the first to fail.
func (e *engine[V, T]) lastStep(tx *ledger.Tx, s *Step[T], last Finish[T, any], f **Error) error {
	session, _, err := e.authority.Writing(tx, s.Request)
	if err != nil {
		return err
	}
	if last != nil {
		var deferred error
		err := try(tx, func() error {
			err := s.call.setResult(last(session))
			if s.postponed && fault.Is(err, ApprovalRequired) {
				deferred, err = err, nil
			}
			return err
		})
		if failed := e.explainEffect(s.call, cmp.Or(err, deferred)); *f == nil {
			*f = failed
		}
	}
	return s.settle(session, orNil(*f))
}

// explainEffect is explain for an error that follows the intent. Only the
// tool can know that nothing happened, and it says so with an [*Error].
func (d *door) explainEffect(c *call, err error) *Error {
	f := d.explain(&c.Request, err)
	if _, meant := errors.AsType[*Error](err); f == nil || meant {
		return f
	}
	return f.MaybeApplied()
}

func orNil(f *Error) error {
	if f == nil {
		return nil
	}
	return f
}
