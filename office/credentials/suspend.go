package credentials

import (
	"slices"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/office/people"
	"github.com/officed/officed/office/session"
	"github.com/officed/officed/perms"
)

// Outranks returns an error unless the actor holds, office-wide, each
// permission that a person does. Nobody takes away what they could not grant.
func Outranks(v *session.View, other *people.Account) error {
	if other.Kind != people.Human {
		return nil
	}
	for _, ability := range v.Policy.Access.Abilities(other.Handle, v.Now()) {
		if !v.Can(ability.Permission, perms.At()) {
			return fault.New(fault.Forbidden, "%s holds %s, so acting on their account takes that permission office-wide", other.Handle, ability.Permission)
		}
	}
	return nil
}

// Suspend stops all of a person's credentials until [Reinstate], whatever
// state the policy's files are in.
func Suspend(tx *session.Tx, person *people.Account) error {
	if err := Outranks(tx.View, person); err != nil {
		return err
	}
	if person.Stopped {
		return fault.New(fault.Conflict, "%s is already suspended", person.Handle)
	}
	people.SetStopped(tx.Store, person, true)
	if !slices.ContainsFunc(tx.Policy.Owners(), func(email string) bool {
		owner, ok := tx.Account(email)
		return ok && !owner.Stopped
	}) {
		return fault.New(fault.Conflict, "%s is the last owner", person.Handle).Advise("Make someone else an owner first.")
	}
	tx.Record("person.suspended", person.Actor(), nil)
	return nil
}

// Reinstate lifts a suspension.
func Reinstate(tx *session.Tx, person *people.Account) error {
	if err := Outranks(tx.View, person); err != nil {
		return err
	}
	if !person.Stopped {
		return fault.New(fault.Conflict, "%s is not suspended", person.Handle)
	}
	people.SetStopped(tx.Store, person, false)
	tx.Record("person.reinstated", person.Actor(), nil)
	return nil
}
