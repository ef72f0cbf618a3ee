// Package notifications tells an agent outside any run that something waits
// for it.
//
// A notification points at a subject, such as a chat, and holds none of its
// text. Each event takes the next position of its account, and brings the one
// notification of its subject to that position, unread. Only [Acknowledge]
// makes one read, and only as far as the position that the agent has seen.
package notifications

import (
	"iter"
	"time"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/internal/table"
	"github.com/officed/officed/ledger"
	"github.com/officed/officed/office/people"
	"github.com/officed/officed/office/runs"
	"github.com/officed/officed/office/session"
)

// maxKept bounds the notifications of one account. Past it the oldest read one
// goes, or else the oldest unread one.
const maxKept = 10_000

// ID identifies a notification.
type ID string

// State says whether a notification's latest event was acknowledged.
type State string

// The states of a notification.
const (
	Unread State = "unread"
	Read   State = "read"
)

// Notification is the latest event of one subject.
type Notification struct {
	ID      ID        `json:"id"`
	Account people.ID `json:"account"`
	State   State     `json:"state"`
	// Position is that of the latest event, counted from 1 for each account.
	Position uint64         `json:"position"`
	Cause    runs.Cause     `json:"cause"`
	Thread   session.Thread `json:"thread,omitzero"`
	Updated  time.Time      `json:"updated"`
}

// Subject is the id of what the notification is about: the thread of a
// message, or else the cause itself, such as an approval.
func (n *Notification) Subject() string {
	if n.Cause.Kind == n.Thread.Kind {
		return n.Thread.ID
	}
	return n.Cause.Ref
}

func (n *Notification) subjectKey() string {
	return table.Key(string(n.Account), n.Cause.Kind, n.Subject())
}

// Status sums up an account's notifications.
type Status struct {
	Account people.ID `json:"account"`
	// Position is that of the latest event.
	Position uint64 `json:"position"`
	Unread   int    `json:"unread"`
	Kept     int    `json:"kept"`
	// Dropped counts those that went unread to stay within maxKept.
	Dropped int `json:"dropped,omitzero"`
}

var (
	statuses      = table.New("notifications.status", func(s *Status) people.ID { return s.Account })
	notifications = table.New("notifications", func(n *Notification) ID { return n.ID })
	bySubject     = notifications.Index("subject", func(n *Notification) []string { return []string{n.subjectKey()} })
	byPosition    = notifications.Index("position", func(n *Notification) []string {
		return table.One(string(n.Account), string(n.State), table.Number(n.Position))
	})
)

// Topic fires when an account gets an event.
func Topic(account people.ID) string { return "notifications/" + string(account) }

// Get returns a notification.
func Get(r ledger.Reader, id ID) (*Notification, bool) { return notifications.Get(r, id) }

// StatusOf returns the status of an account.
func StatusOf(r ledger.Reader, account people.ID) *Status {
	if s, ok := statuses.Get(r, account); ok {
		return s
	}
	return &Status{Account: account}
}

// List yields an account's notifications in some states that follow a
// position, oldest first, behind the place where an earlier scan stopped.
func List(r ledger.Reader, account people.ID, position uint64, resume string, states ...State) iter.Seq2[string, *Notification] {
	shelves := make([]string, len(states))
	for i, state := range states {
		shelves[i] = table.Key(string(account), string(state))
	}
	return byPosition.Scan(r, table.Under(shelves...).From(max(resume, table.Number(position+1))))
}

// Notify records an event for the agent of a wake. It is for [runs.Runs.OnExternal].
func Notify(tx *session.Tx, w runs.Wake) {
	s := StatusOf(tx, w.Agent.Account.ID)
	s.Position++
	n := &Notification{Account: s.Account, State: Unread, Position: s.Position, Cause: w.Cause, Thread: w.Thread, Updated: tx.Now()}
	old, known := bySubject.Find(tx, n.subjectKey())
	if known {
		n.ID = old.ID
	} else {
		n.ID = table.NewID[ID]()
		s.makeRoom(tx)
		s.Kept++
	}
	if !known || old.State == Read {
		s.Unread++
	}
	notifications.Put(tx.Store, n)
	statuses.Put(tx.Store, s)
	tx.Store.Notify(Topic(s.Account))
}

func (s *Status) makeRoom(tx *session.Tx) {
	if s.Kept < maxKept {
		return
	}
	state := Read
	if s.Unread == s.Kept {
		state = Unread
		s.Unread--
		s.Dropped++
	}
	if oldest, ok := table.First(List(tx, s.Account, 0, "", state)); ok {
		notifications.Delete(tx.Store, oldest.ID)
		s.Kept--
	}
}

// Acknowledge makes the actor's notifications read as far as a position: just
// one, or all if only is nil. One with a later event stays unread. It returns
// how many it changed.
func Acknowledge(tx *session.Tx, only *Notification, through uint64) (int, error) {
	s := StatusOf(tx, tx.MyID())
	if through > s.Position {
		return 0, fault.New(fault.Invalid, "through: your latest event is at %d, so you cannot have seen a later one", s.Position).
			Advise("Pass the through of a notification or a page, unchanged.")
	}
	var seen []*Notification
	if only == nil {
		for _, n := range List(tx, s.Account, 0, "", Unread) {
			if n.Position > through {
				break
			}
			seen = append(seen, n)
		}
	} else if only.Account == s.Account && only.State == Unread && only.Position <= through {
		seen = append(seen, only)
	}
	if len(seen) == 0 {
		return 0, nil
	}
	for _, n := range seen {
		n.State = Read
		notifications.Put(tx.Store, n)
	}
	s.Unread -= len(seen)
	statuses.Put(tx.Store, s)
	tx.Record("notifications.read", tx.Actor, struct {
		Through uint64 `json:"through"`
		Count   int    `json:"count"`
	}{through, len(seen)})
	return len(seen), nil
}
