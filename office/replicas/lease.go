package replicas

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/officed/officed/internal/clock"
	"github.com/officed/officed/ledger"
)

// retryDelay is the wait after the store has failed.
const retryDelay = time.Second

var (
	errLapsed = fmt.Errorf("%w: this replica stalled past its lease", ledger.ErrUnavailable)
	errTaken  = errors.New("another replica has the lease")
)

// Hold waits for a lease that one replica has at a time, and calls fn with it.
// If the replica is removed meanwhile, no Update under fn's context commits any
// more, and that context ends. On a store that is not shared, it only calls fn.
func (s *Set) Hold(ctx context.Context, name string, fn func(context.Context) error) error {
	if !s.ledger.Shared() {
		return fn(ctx)
	}
	turn := s.turn(name)
	select {
	case turn <- struct{}{}:
		defer func() { <-turn }()
	case <-ctx.Done():
		return ctx.Err()
	}
	held, end := context.WithCancelCause(ctx)
	defer end(nil)
	defer s.release(ctx, name)
	holder, err := s.acquire(ctx, name, end)
	if err != nil {
		return err
	}
	return fn(ledger.WithCondition(held, func(r ledger.Reader) error {
		if !records.Has(r, holder) {
			return errLapsed
		}
		return nil
	}))
}

// Lead runs work on one replica at a time, until ctx ends. Work returns when its
// own context ends, and is called again whenever the lease comes back.
func (s *Set) Lead(ctx context.Context, name string, work func(context.Context)) {
	for ctx.Err() == nil {
		err := s.Hold(ctx, name, func(held context.Context) error {
			work(held)
			<-held.Done()
			return nil
		})
		if err != nil {
			clock.Sleep(ctx, retryDelay)
		}
	}
}

func (s *Set) turn(name string) chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.turns[name] == nil {
		s.turns[name] = make(chan struct{}, 1)
	}
	return s.turns[name]
}

func (s *Set) acquire(ctx context.Context, name string, end context.CancelCauseFunc) (holder ID, _ error) {
	freed, stop := s.ledger.Watch(topic)
	defer stop()
	for {
		err := s.renew(ctx, func(tx *ledger.Tx) error {
			if slices.ContainsFunc(s.Others(tx), func(other *Replica) bool { return slices.Contains(other.Leases, name) }) {
				return errTaken
			}
			s.mu.Lock()
			defer s.mu.Unlock()
			holder, s.leases[name] = s.self.ID, end
			return nil
		})
		if !errors.Is(err, errTaken) {
			return holder, err
		}
		select {
		case <-ctx.Done():
			return "", ctx.Err()
		case <-freed:
		}
	}
}

func (s *Set) release(ctx context.Context, name string) {
	s.mu.Lock()
	_, had := s.leases[name]
	delete(s.leases, name)
	s.mu.Unlock()
	if had {
		_ = s.renew(context.WithoutCancel(ctx), nil) // or else the next beat does
	}
}
