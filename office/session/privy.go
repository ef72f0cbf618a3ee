package session

import (
	"slices"

	"github.com/officed/officed/office/people"
	"github.com/officed/officed/office/policy"
)

// Behind returns the people whose act this is: the actor, or those who set its run off.
func (id *Identity) Behind() []people.ID {
	if id.IsHuman() {
		return []people.ID{id.Me.ID}
	}
	return id.Origin.People
}

// MayRepeat reports whether the actor may read a private record of its own, such
// as a mail, to which some accounts are privy. A run repeats what it reads, so
// each person behind it must be privy, or may read the agent's transcripts. With
// nobody behind it, it reads only what no person is privy to.
func (v *View) MayRepeat(privy ...people.ID) bool {
	switch {
	case v.Run == "":
		return true
	case len(v.Origin.People) == 0:
		return !slices.ContainsFunc(privy, func(id people.ID) bool {
			a, ok := people.Get(v, id)
			return ok && a.Kind == people.Human
		})
	}
	return !slices.ContainsFunc(v.Origin.People, func(id people.ID) bool {
		return !slices.Contains(privy, id) && !v.Oversees(id, v.MyID())
	})
}

// Oversees reports whether a person may read all that an agent does.
func (v *View) Oversees(person, agent people.ID) bool {
	return v.PersonCan(person, policy.RunTranscriptRead, v.TargetOf(agent))
}
