// Package session is what each rule of the office acts through: one actor, on
// one snapshot or transaction, under the policy in force there.
package session

import (
	"context"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/officed/officed/ledger"
	"github.com/officed/officed/office/egress"
	"github.com/officed/officed/office/people"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/perms"
)

// View reads the office as one actor.
type View struct {
	ledger.Reader
	Identity
	Policy *policy.Policy
	// Context ends when the caller leaves.
	Context  context.Context
	store    *Store
	declared *Declared
	// lastAgent spares a snapshot's handler from reading its target again.
	lastAgent Agent
}

// Network returns what the office may reach. It outlasts the view.
func (v *View) Network() *egress.Network { return v.store.Network }

// Identity says who acts, and on whose behalf.
type Identity struct {
	// Actor is the name in the ledger, such as "agent:ada" or "system:cli".
	Actor string
	// Me is the account whose rights apply. It is nil where the office itself
	// acts, or whoever holds its folder; both may do anything.
	Me *people.Account
	// Via tells an agent how a message came in, such as "office MCP".
	Via string
	// Credential is the id of the token in use, if any.
	Credential string
	// OSUser and For are set for local commands: the operating system's user,
	// and whom they act for.
	OSUser, For string
	// Run is set where an agent acts from within a run, and Thread is the
	// conversation that the run answers.
	Run    RunID
	Thread Thread
	Origin Origin
	// Lent reports whether an agent holds a capability beyond its template,
	// as it does while a window is open. It may be nil.
	Lent func(perms.Permission) bool
}

// RunID identifies a run.
type RunID string

// Thread is a conversation in which an agent can be woken. An agent that acts
// outside any run has the zero Thread.
type Thread struct {
	// Kind names the feature that owns the thread, such as "chat".
	Kind string `json:"kind"`
	ID   string `json:"id"`
}

// Origin is the place of an act in a chain of wakes.
type Origin struct {
	// People set the chain off.
	People []people.ID `json:"people,omitempty"`
	// Chain is the first run of the chain. It is empty for an act of a person.
	Chain RunID `json:"chain,omitzero"`
	// Depth is the number of runs between a person's act and this one.
	Depth int `json:"depth,omitzero"`
}

// MyID returns the id of [Identity.Me], or "" where the office itself acts.
func (id *Identity) MyID() people.ID {
	if id.Me == nil {
		return ""
	}
	return id.Me.ID
}

// IsAgent reports whether an agent acts.
func (id *Identity) IsAgent() bool { return id.Me != nil && id.Me.Kind == people.Agent }

// IsHuman reports whether a person's rights apply.
func (id *Identity) IsHuman() bool { return id.Me != nil && id.Me.Kind == people.Human }

// WorkplaceID identifies the office for good.
func (v *View) WorkplaceID() string { return v.store.self.ID }

// Today is the date in the office's time zone, by which budgets count.
func (v *View) Today() string { return v.Now().In(v.Policy.Office.Location).Format(time.DateOnly) }

// Tx changes the office as one actor.
type Tx struct {
	*View
	Store *ledger.Tx
}

// As returns a session on the same transaction for another actor.
func (tx *Tx) As(id Identity) *Tx {
	v := *tx.View
	v.Identity = id
	return &Tx{View: &v, Store: tx.Store}
}

// Record appends an entry in the actor's name. data is nil or a struct. It
// holds ids, decisions and sizes, never anyone's text.
func (tx *Tx) Record(action, target string, data any) {
	if tx.OSUser != "" {
		data = tx.withLocalUser(data)
	}
	tx.Store.Append(ledger.Event{Actor: tx.Actor, Action: action, Target: target, Data: data})
}

func (tx *Tx) withLocalUser(data any) any {
	local := struct {
		Rest   jsontext.Value `json:",embed"`
		OSUser string         `json:"os_user"`
		For    string         `json:"for,omitzero"`
	}{OSUser: tx.OSUser, For: tx.For}
	if data != nil {
		var err error
		if local.Rest, err = json.Marshal(data); err != nil {
			tx.Fail(err)
		}
	}
	return local
}
