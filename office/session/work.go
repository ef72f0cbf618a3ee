package session

import (
	"context"
	"time"
)

// retryDelay is how long background work waits after a failure.
const retryDelay = time.Second

// Work does a background job until ctx ends, with no polling. It calls step
// at once, then whenever the topic fires or the time that step returned comes.
// The zero time waits for the topic alone. A step that fails is tried again.
func (s *Store) Work(ctx context.Context, topic string, step func(context.Context) (next time.Time, err error)) {
	fired, stop := s.Ledger.Watch(topic)
	defer stop()
	var failing bool
	for {
		next, err := step(ctx)
		if err != nil {
			if !failing && ctx.Err() == nil {
				s.Log.Error("background work failed, and will be tried again each second", "work", topic, "error", err)
			}
			next = time.Now().Add(retryDelay)
		}
		failing = err != nil
		var due <-chan time.Time
		if !next.IsZero() {
			due = time.After(time.Until(next))
		}
		select {
		case <-ctx.Done():
			return
		case <-fired:
		case <-due:
		}
	}
}
