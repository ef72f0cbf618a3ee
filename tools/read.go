package tools

import (
	"context"
	"slices"
	"time"

	"github.com/officed/officed/ledger"
)

// view runs fn in a session on a snapshot.
func (e *engine[V, T]) view(ctx context.Context, r *Request, fn func(V) error) error {
	return e.ledger.View(ctx, func(reader ledger.Reader) error {
		return protect(func() error {
			v, err := e.authority.Reading(reader, r)
			if err != nil {
				return err
			}
			return fn(v)
		})
	})
}

func (e *engine[V, T]) list(r *Request, in *table) (shown []*tool, err error) {
	err = e.view(r.Context, r, func(v V) error {
		extras, err := e.extras(v, in, func(string) bool { return true })
		if err != nil {
			return err
		}
		for _, t := range slices.Concat(in.tools, extras) {
			if !t.offeredBy(r.Via) || r.Caller.ReadOnly && t.Kind != KindRead || !r.Caller.hasScope(t.Scope) {
				continue
			}
			show := t.usable(v)
			if e.table.Listed != nil {
				show = e.table.Listed(v, &t.Info, show)
			}
			if show {
				shown = append(shown, t)
			}
		}
		return nil
	})
	return shown, err
}

// authorize finds the call's target and checks the permission on it. It
// reports whether there is a target that a handler could act on.
func (h *handler[V, T]) authorize(c *call, v V) (found bool, refusal error) {
	var err error
	if h.find != nil {
		c.target, err = h.find(v, c.input())
	}
	if err != nil {
		c.target = Target{}
	}
	found, refusal = err == nil && !c.target.Absent && !c.target.Hidden, h.check(v, c.target, err)
	if found && refusal != nil && h.see != "" && h.see != h.permission {
		found = v.Permit(h.see, c.target.In) == nil
	}
	return found, refusal
}

func (e *engine[V, T]) read(c *call, h *handler[V, T]) error {
	if h.detached != nil {
		return e.readDetached(c, h)
	}
	var topic string
	var limit time.Duration
	err := c.inRoom(e.room.reads, func() (err error) {
		if topic, limit, err = e.readOnce(c, h); topic != "" && c.instead == nil {
			c.reply = nil // it will be read again, and takes no room while it waits
		}
		return err
	})
	if err != nil || topic == "" || c.instead != nil {
		return err
	}
	return e.await(c, h, topic, limit)
}

// readOnce checks and reads on one snapshot, and returns what to wait for.
func (e *engine[V, T]) readOnce(c *call, h *handler[V, T]) (topic string, limit time.Duration, err error) {
	err = e.view(c.lasting, &c.Request, func(v V) error {
		if _, err := h.authorize(c, v); err != nil {
			return err
		}
		if err := c.setResult(h.read(v, c.input())); err != nil || h.wait == nil {
			return err
		}
		if topic, limit = h.wait(v, c.input(), c.result.Value); limit <= 0 {
			topic = ""
		}
		return nil
	})
	return topic, limit, err
}

func (e *engine[V, T]) readDetached(c *call, h *handler[V, T]) error {
	var work func(context.Context) (any, error)
	err := e.view(c.lasting, &c.Request, func(v V) (err error) {
		if _, err = h.authorize(c, v); err == nil {
			work, err = h.detached(v, c.input())
		}
		return err
	})
	if err != nil {
		return err
	}
	c.turn.end()
	build := func() error { return c.setResult(work(c.Context)) }
	if t := c.tool; t.small || t.Outside || t.Uploads || t.Downloads {
		return build()
	}
	return c.inRoom(e.room.detached, func() error {
		if c.Context.Err() != nil {
			return errLeft
		}
		return build()
	})
}

// await reads again whenever the topic is notified. Each read follows the
// start of its watch, so no change can fall between the two.
func (e *engine[V, T]) await(c *call, h *handler[V, T], topic string, limit time.Duration) error {
	resume, ok := e.load.park(c.Caller.limitKey(), c.slots)
	if !ok {
		return errFull
	}
	defer resume()
	c.turn.end()
	timer := time.NewTimer(limit)
	defer timer.Stop()
	fired, unwatch := e.ledger.Watch(topic)
	defer func() { unwatch() }()
	for last := false; ; {
		if f := e.admit(c.lasting, c.Caller); f != nil {
			return f
		}
		next, _, err := e.readOnce(c, h)
		if err != nil || next == "" || last {
			return err
		}
		if next != topic {
			unwatch()
			topic = next
			fired, unwatch = e.ledger.Watch(topic)
			continue
		}
		select {
		case <-fired:
		case <-timer.C:
			last = true
		case <-e.life.draining.Done():
			last = true
		case <-c.Context.Done():
			return errLeft
		}
	}
}
