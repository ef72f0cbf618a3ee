package proposals

import (
	"errors"

	"github.com/officed/officed/office/session"
)

// Check returns why the actor could not propose a change now, or else the slug
// or email that it is about. It files nothing.
func Check(v *session.View, c Change) (subject string, err error) {
	d, _, err := prepare(v, c)
	return d.subject, err
}

// ChangesNothing reports whether a change was refused because the policy is
// already as it asks.
func ChangesNothing(err error) bool { return errors.Is(err, errNothing) }
