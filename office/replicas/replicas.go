// Package replicas keeps track of the processes that share an office.
//
// Each has a record, which it renews with a heartbeat. One that sees another
// miss several beats removes that record, and with it all that the other held.
// Beats are counted, not timed, so neither a wrong clock nor an outage of the
// database removes anyone. A process that finds its record gone goes on under a
// new id, and whatever it began under the old one can no longer write.
//
// On a store that is not shared there is no record and no heartbeat: the one
// process is present, and has every lease.
package replicas

import (
	"cmp"
	"context"
	"crypto/rand"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/officed/officed/internal/clock"
	"github.com/officed/officed/internal/table"
	"github.com/officed/officed/ledger"
)

const (
	// defaultHeartbeat is how often a replica renews its record.
	defaultHeartbeat = 2 * time.Second
	// mostMissed is how many beats in a row a replica may miss.
	mostMissed = 3
	// topic fires when a replica leaves, or gives up a lease.
	topic = "replicas"
)

// ID names one process, from when it joins until it leaves or is removed.
type ID string

// Replica is a process that has the office open.
type Replica struct {
	ID   ID    `json:"id"`
	Beat int64 `json:"beat"`
	// TakesRuns is false for a command, and for a daemon that is stopping.
	TakesRuns bool     `json:"takes_runs,omitzero"`
	Leases    []string `json:"leases,omitempty"`
}

var records = table.New("replicas", func(r *Replica) ID { return r.ID })

// Set is the replicas of an office, as one of them sees it.
type Set struct {
	ledger *ledger.Ledger
	log    *slog.Logger
	onGone func(*ledger.Tx, ID) error
	leave  func()

	mu   sync.Mutex // guards the rest
	self Replica
	// joined is whether the store is known to have had self's record.
	joined bool
	// leases holds, for each lease of self, what ends the work under it.
	leases map[string]context.CancelCauseFunc
	// turns orders the goroutines of this process that want one lease.
	turns map[string]chan struct{}
}

// New returns the set, which this process has not joined yet.
func New(l *ledger.Ledger, log *slog.Logger) *Set {
	return &Set{
		ledger: l, log: log, leave: func() {}, self: Replica{ID: ID(rand.Text())},
		leases: map[string]context.CancelCauseFunc{}, turns: map[string]chan struct{}{},
	}
}

// Self returns this process's present id.
func (s *Set) Self() ID {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.self.ID
}

// Present reports whether a replica has neither left nor been removed.
func (s *Set) Present(r ledger.Reader, id ID) bool {
	if !s.ledger.Shared() {
		return id == s.Self()
	}
	return records.Has(r, id)
}

// Others returns the replicas beside this one.
func (s *Set) Others(r ledger.Reader) []*Replica {
	if !s.ledger.Shared() {
		return nil
	}
	self := s.Self()
	return slices.DeleteFunc(table.All(records.Scan(r, table.Under(""))), func(other *Replica) bool { return other.ID == self })
}

// Join makes this process a replica until [Set.Leave]. A heartbeat of zero is
// the default. onGone runs in the transaction that removes another replica.
func (s *Set) Join(ctx context.Context, heartbeat time.Duration, onGone func(*ledger.Tx, ID) error) error {
	if !s.ledger.Shared() {
		return nil
	}
	s.onGone = onGone
	if err := s.renew(ctx, nil); err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	var beating sync.WaitGroup
	beating.Go(func() { s.keepBeating(ctx, cmp.Or(heartbeat, defaultHeartbeat)) })
	s.leave = sync.OnceFunc(func() {
		cancel()
		beating.Wait()
		// If this fails, the others remove the record.
		_ = s.ledger.Update(context.WithoutCancel(ctx), func(tx *ledger.Tx) error { return s.remove(tx, s.Self()) })
	})
	return nil
}

// Leave ends this process's membership.
func (s *Set) Leave() { s.leave() }

// TakeRuns tells the others whether to leave this replica its share of runs.
func (s *Set) TakeRuns(ctx context.Context, takes bool) {
	s.mu.Lock()
	s.self.TakesRuns = takes
	s.mu.Unlock()
	if s.ledger.Shared() {
		_ = s.renew(ctx, nil) // or else the next beat does
	}
}

// sighting is another replica's last beat, and how many of ours it has missed since.
type sighting struct {
	beat   int64
	missed int
}

func (s *Set) keepBeating(ctx context.Context, every time.Duration) {
	var seen map[ID]sighting
	for clock.Sleep(ctx, every) {
		now := map[ID]sighting{}
		err := s.renew(ctx, func(tx *ledger.Tx) error {
			for _, other := range s.Others(tx) {
				sight := sighting{beat: other.Beat}
				if last, ok := seen[other.ID]; ok && last.beat == other.Beat {
					sight.missed = last.missed + 1
				}
				if now[other.ID] = sight; sight.missed > mostMissed {
					s.evict(tx, other.ID)
				}
			}
			return nil
		})
		if seen = now; err != nil {
			seen = nil // what stopped this beat may have stopped theirs
		}
	}
}

func (s *Set) evict(tx *ledger.Tx, id ID) {
	if err := tx.Try(func() error { return s.remove(tx, id) }); err != nil {
		s.log.Error("a replica that is gone could not be removed", "replica", id, "error", err)
		return
	}
	tx.Append(ledger.Event{Actor: "system:office", Action: "replica.lost", Target: "replica:" + string(id)})
	tx.AfterCommit(func() { s.log.Warn("removed a replica that stopped answering", "replica", id) })
}

func (s *Set) remove(tx *ledger.Tx, id ID) error {
	tx.Bookkeeping()
	records.Delete(tx, id)
	tx.Notify(topic)
	return s.onGone(tx, id)
}

// renew stores this process's record as it is in memory, after any further step.
// So a change to it that a failed commit lost or kept is mended by the next beat.
func (s *Set) renew(ctx context.Context, step func(*ledger.Tx) error) error {
	unfenced := ledger.WithCondition(ctx, func(ledger.Reader) error { return nil })
	return s.ledger.Update(unfenced, func(tx *ledger.Tx) error {
		tx.Bookkeeping()
		stored := s.rejoin(tx)
		if step != nil {
			if err := step(tx); err != nil {
				return err
			}
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		s.self.Beat++
		s.self.Leases = slices.Sorted(maps.Keys(s.leases))
		if slices.ContainsFunc(stored.Leases, func(name string) bool { return s.leases[name] == nil }) {
			tx.Notify(topic)
		}
		records.Put(tx, &s.self)
		tx.AfterCommit(func() {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.joined = true
		})
		return nil
	})
}

// rejoin returns this process's stored record. If that was removed, it takes a new id.
func (s *Set) rejoin(tx *ledger.Tx) *Replica {
	s.mu.Lock()
	defer s.mu.Unlock()
	if stored, ok := records.Get(tx, s.self.ID); ok {
		return stored
	}
	if s.joined && tx.Err() == nil {
		s.log.Warn("this replica stalled and was removed, so its runs have failed; it joins again", "replica", s.self.ID)
		for _, end := range s.leases {
			end(errLapsed)
		}
		clear(s.leases)
		s.self.ID, s.joined = ID(rand.Text()), false
	}
	return new(Replica)
}
