// Package alerts keeps what the office has to tell people about its agents,
// such as a tripped loop breaker, until someone dismisses it.
package alerts

import (
	"iter"
	"slices"
	"time"

	"github.com/officed/officed/internal/table"
	"github.com/officed/officed/ledger"
	"github.com/officed/officed/office/internal/timers"
	"github.com/officed/officed/office/people"
	"github.com/officed/officed/office/session"
)

// ID identifies an alert. Ids sort by age.
type ID string

// Kind says what an alert is about.
type Kind string

// The kinds of alert.
const (
	Breaker Kind = "breaker"
	Budget  Kind = "budget"
	// Backup is about the whole office, and has no agent.
	Backup Kind = "backup"
)

// topic fires when an alert is raised or dismissed.
const topic = "alerts"

// RaisedTimer is due as soon as an alert is raised, so that people are told.
const RaisedTimer timers.Kind = "alert.raised"

// Alert is one thing that needs a person's eye.
type Alert struct {
	ID    ID            `json:"id"`
	Kind  Kind          `json:"kind"`
	Agent people.ID     `json:"agent"`
	Run   session.RunID `json:"run,omitzero"`
	// Text says what happened and what to do. It holds no prompt text.
	Text      string    `json:"text"`
	Raised    time.Time `json:"raised"`
	Dismissed bool      `json:"dismissed,omitzero"`
}

var (
	alerts = table.New("alerts", func(a *Alert) ID { return a.ID })
	open   = alerts.Index("open", func(a *Alert) []string {
		if a.Dismissed {
			return nil
		}
		return slices.Compact(session.OwnerKeys(session.Everyone, a.Agent))
	})
	counts = alerts.Rollup("open", func(a *Alert) (table.Unit, []string) {
		if a.Dismissed {
			return "", nil
		}
		return table.Member(a.Agent), table.One()
	})
)

// Raise stores an alert. It sets the time, and returns the id.
func Raise(tx *session.Tx, a Alert) ID {
	a.ID, a.Raised = table.NewID[ID](), tx.Now()
	save(tx, &a, "alert.raised")
	timers.Set(tx, RaisedTimer, string(a.ID), a.Raised)
	return a.ID
}

// Dismiss takes an alert off everyone's list.
func Dismiss(tx *session.Tx, a *Alert) {
	if !a.Dismissed {
		a.Dismissed = true
		save(tx, a, "alert.dismissed")
	}
}

func save(tx *session.Tx, a *Alert, action string) {
	alerts.Put(tx.Store, a)
	tx.Store.Notify(topic)
	tx.Record(action, "alert:"+string(a.ID), struct {
		Kind  Kind   `json:"kind"`
		Agent string `json:"agent"`
	}{a.Kind, people.Handle(tx, a.Agent)})
}

// Get returns an alert.
func Get(r ledger.Reader, id ID) (*Alert, bool) { return alerts.Get(r, id) }

// Open yields the alerts about some agents that nobody has dismissed, newest first.
func Open(r ledger.Reader, agents []people.ID, after string) iter.Seq2[string, *Alert] {
	return open.ScanSubset(r, session.Owned("", agents, after, func(a *Alert) people.ID { return a.Agent }))
}

// Count returns how many alerts about some agents nobody has dismissed.
func Count(r ledger.Reader, agents []table.Unit) int { return int(counts.Sum(r, agents, table.Key())) }
