package session

import (
	"strings"

	"github.com/officed/officed/office/people"
)

// Named returns the present account with an id, an email or a slug, which may
// be written as a mention. It checks no permission.
func (v *View) Named(name string) (*people.Account, bool) {
	name = strings.ToLower(strings.TrimPrefix(strings.TrimSpace(name), "@"))
	if a, ok := people.Get(v, people.ID(name)); ok {
		return a, a.Present()
	}
	return v.Account(name)
}
