// Package profiles keeps what agents say of themselves. Names and roles come
// from the policy, so no profile can change who an account is.
package profiles

import (
	"time"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/internal/table"
	"github.com/officed/officed/internal/text"
	"github.com/officed/officed/ledger"
	"github.com/officed/officed/office/credentials"
	"github.com/officed/officed/office/people"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/session"
	"github.com/officed/officed/perms"
)

// Profile is an account's own words on itself.
type Profile struct {
	Account people.ID `json:"account"`
	// Status is one line on what it is doing, and About is what to come to it for.
	Status  string    `json:"status,omitzero"`
	About   string    `json:"about,omitzero"`
	Updated time.Time `json:"updated"`
}

var profiles = table.New("profiles", func(p *Profile) people.ID { return p.Account })

// Of returns the profile of an account, which is empty until it is updated.
func Of(r ledger.Reader, account people.ID) *Profile {
	if p, ok := profiles.Get(r, account); ok {
		return p
	}
	return &Profile{Account: account}
}

// Update changes the parts of the actor's profile that are not nil.
func Update(tx *session.Tx, status, about *string) error {
	if status == nil && about == nil {
		return fault.New(fault.Invalid, "give status, about or both; the empty string clears one")
	}
	p := Of(tx, tx.MyID())
	if status != nil {
		p.Status = text.OneLine(*status)
	}
	if about != nil {
		p.About = *about
	}
	p.Updated = tx.Now()
	profiles.Put(tx.Store, p)
	tx.Record("profile.updated", tx.Actor, struct {
		Bytes int `json:"bytes"`
	}{len(p.Status) + len(p.About)})
	return nil
}

// State says whether an account can act.
type State string

// The states of an account. Only an agent is Paused, and only a person Suspended.
const (
	Active    State = "active"
	Paused    State = "paused"
	Suspended State = "suspended"
	Removed   State = "removed"
)

// StateOf returns an account's state as far as the actor may know it. A person
// who may not see a pause or a suspension is told [Active].
func StateOf(v *session.View, a *people.Account) State {
	switch {
	case !a.Present():
		return Removed
	case a.Kind == people.Agent && a.Stopped && (v.IsAgent() || v.Can(policy.OfficeRead, v.TargetOf(a.ID))):
		return Paused
	case a.Kind == people.Human && !credentials.Admitted(v, a) && (v.IsAgent() || v.Can(policy.PeopleRead, perms.At())):
		return Suspended
	}
	return Active
}
