// Package people keeps the accounts of humans and agents.
//
// The policy says who exists; an account gives each of them an id that records
// can belong to. An email or slug that leaves the policy and comes back is a
// new account, and inherits nothing.
package people

import (
	"iter"
	"time"

	"github.com/officed/officed/internal/table"
	"github.com/officed/officed/ledger"
)

// ID identifies an account for good.
type ID string

// Kind says what sort of being has an account.
type Kind string

// The kinds of account.
const (
	Human Kind = "human"
	Agent Kind = "agent"
)

// Account is one person's or agent's place in the office.
type Account struct {
	ID   ID   `json:"id"`
	Kind Kind `json:"kind"`
	// Handle is a person's email in lower case, or an agent's slug.
	Handle string `json:"handle"`
	Name   string `json:"name"`
	// Stopped is the emergency stop: a paused agent, or a suspended person.
	Stopped bool      `json:"stopped,omitzero"`
	Removed time.Time `json:"removed,omitzero"`
}

// Actor names the account as the ledger does, such as "agent:ada".
func (a *Account) Actor() string { return string(a.Kind) + ":" + a.Handle }

// Present reports whether the account is still in the policy.
func (a *Account) Present() bool { return a.Removed.IsZero() }

var (
	accounts = table.New("accounts", func(a *Account) ID { return a.ID })
	present  = accounts.Index("present", func(a *Account) []string {
		if !a.Present() {
			return nil
		}
		return table.One(string(a.Kind), a.Handle)
	})
	stopped = accounts.Index("stopped", func(a *Account) []string {
		if !a.Present() || !a.Stopped {
			return nil
		}
		return table.One(string(a.Kind))
	})
	departed = accounts.Index("departed", func(a *Account) []string {
		if a.Present() {
			return nil
		}
		return table.One(string(a.Kind), a.Handle)
	})
)

// Get returns an account, also one that was removed.
func Get(r ledger.Reader, id ID) (*Account, bool) { return accounts.Get(r, id) }

// Handle returns the email or slug of an account, or "" if there is none.
func Handle(r ledger.Reader, id ID) string {
	if a, ok := Get(r, id); ok {
		return a.Handle
	}
	return ""
}

// Find returns the present account with the given email or slug.
func Find(r ledger.Reader, kind Kind, handle string) (*Account, bool) {
	return present.Find(r, table.Key(string(kind), handle))
}

// FindID is [Find] for callers that need only the id, and is cheaper.
func FindID(r ledger.Reader, kind Kind, handle string) (ID, bool) {
	return table.First(present.Keys(r, table.Under(table.Key(string(kind), handle))))
}

// Departed reports whether an account with this email or slug was ever removed.
func Departed(r ledger.Reader, kind Kind, handle string) bool {
	_, ok := table.First(departed.Keys(r, table.Under(table.Key(string(kind), handle))))
	return ok
}

// List yields the present accounts behind a position: agents, then humans,
// each by handle. With a kind it yields only that kind.
func List(r ledger.Reader, kind Kind, after string) iter.Seq2[string, *Account] {
	prefix := ""
	if kind != "" {
		prefix = table.Key(string(kind))
	}
	return present.Scan(r, table.Under(prefix).From(after))
}

// Stopped yields the paused agents, or the suspended people.
func Stopped(r ledger.Reader, kind Kind) iter.Seq2[string, *Account] {
	return stopped.Scan(r, table.Under(table.Key(string(kind))))
}

// SetStopped sets or lifts an account's emergency stop. The caller checks the
// right to do so, and records it.
func SetStopped(tx *ledger.Tx, a *Account, stopped bool) {
	a.Stopped = stopped
	accounts.Put(tx, a)
}
