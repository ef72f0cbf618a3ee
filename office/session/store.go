package session

import (
	"context"
	"crypto/rand"
	"log/slog"
	"sync/atomic"

	"github.com/officed/officed/internal/table"
	"github.com/officed/officed/ledger"
	"github.com/officed/officed/office/egress"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/replicas"
	"github.com/officed/officed/office/secrets"
)

// Store opens sessions on an office's ledger.
type Store struct {
	Ledger *ledger.Ledger
	Log    *slog.Logger
	// Redactor knows the values of the office's secrets.
	Redactor *secrets.Redactor
	// Network is what the office may reach.
	Network *egress.Network
	// Replicas are the processes that have the office open.
	Replicas *replicas.Set
	// CatchUp, if set, begins each session, to refresh what other replicas may have outdated.
	CatchUp func(ledger.Reader)
	policy  func(ledger.Reader) *policy.Policy
	self    *workplace
	roster  atomic.Pointer[roster]
}

// workplace is what an office knows of itself beyond its policy.
type workplace struct {
	ID        string `json:"id"`
	CursorKey []byte `json:"cursor_key"`
}

const onlyKey = "self"

var workplaces = table.New("workplace", func(*workplace) string { return onlyKey })

// Open gives a new office its id. inForce returns the policy of a transaction.
func Open(ctx context.Context, l *ledger.Ledger, log *slog.Logger, inForce func(ledger.Reader) *policy.Policy) (*Store, error) {
	s := &Store{Ledger: l, Log: log, Redactor: new(secrets.Redactor), Replicas: replicas.New(l, log), policy: inForce}
	return s, l.Update(ctx, func(tx *ledger.Tx) error {
		if err := checkFormat(tx); err != nil {
			return err
		}
		var known bool
		if s.self, known = workplaces.Get(tx, onlyKey); !known {
			s.self = &workplace{ID: table.NewID[string](), CursorKey: []byte(rand.Text())}
			workplaces.Put(tx, s.self)
			tx.Append(ledger.Event{Actor: "system:office", Action: "office.created", Target: "office:" + s.self.ID})
		}
		return nil
	})
}

// ID identifies the office for good.
func (s *Store) ID() string { return s.self.ID }

// Replicas returns the processes that have the office open.
func (v *View) Replicas() *replicas.Set { return v.store.Replicas }

// System is the identity of a part of the office, such as "runs".
func System(part string) Identity { return Identity{Actor: "system:" + part} }

// Reading returns a session on a snapshot or transaction that is already open.
func (s *Store) Reading(ctx context.Context, r ledger.Reader, id Identity) *View {
	if s.CatchUp != nil {
		s.CatchUp(r)
	}
	return &View{Reader: r, Identity: id, Policy: s.policy(r), Context: ctx, store: s}
}

// Writing returns a session on a transaction that is already open.
func (s *Store) Writing(ctx context.Context, tx *ledger.Tx, id Identity) *Tx {
	return &Tx{View: s.Reading(ctx, tx, id), Store: tx}
}

// Loading returns the session of a transaction that puts p in force.
func (s *Store) Loading(tx *ledger.Tx, p *policy.Policy) *Tx {
	return &Tx{Store: tx, View: &View{Reader: tx, Identity: System("policy"), Policy: p, Context: context.Background(), store: s}}
}

// View runs fn on a snapshot, as the office itself.
func (s *Store) View(ctx context.Context, fn func(*View) error) error {
	return s.Ledger.View(ctx, func(r ledger.Reader) error { return fn(s.Reading(ctx, r, System("office"))) })
}

// Update runs fn in a transaction, as the named part of the office.
func (s *Store) Update(ctx context.Context, part string, fn func(*Tx) error) error {
	return s.Ledger.Update(ctx, func(tx *ledger.Tx) error { return fn(s.Writing(ctx, tx, System(part))) })
}
